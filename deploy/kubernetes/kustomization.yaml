# kubectl apply -k deploy/kubernetes, after making the Secret as docs/operating.md shows.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stowplan
resources:
  - namespace.yaml
  - stowplan.yaml
  - postgres.yaml # leave out, and set DATABASE_URL below, to use a database of your own
  - redis.yaml
images:
  - name: stowplan
    newName: registry.example.com/stowplan # where you pushed the image built from the Dockerfile
    newTag: 0.1.0
configMapGenerator:
  - name: stowplan
    literals:
      - DATABASE_URL=postgresql://stowplan@postgres/stowplan # the password is PGPASSWORD in the Secret
      - STOWPLAN_URL=http://localhost:8000 # right for kubectl port-forward; behind an Ingress, its https:// address

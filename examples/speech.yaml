# A new image for a Deployment of the demo's cluster training-east, as in docs/tutorial.md.
apiVersion: apps/v1
kind: Deployment
metadata: {name: speech, namespace: serving}
spec:
  replicas: 4
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app: speech}
  template:
    metadata:
      labels: {app: speech}
    spec:
      priorityClassName: serving
      nodeSelector: {pool: l40s-inference}
      tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
      - name: main
        image: registry.example.com/serving:2.5
        resources:
          requests: {cpu: "12", memory: 96Gi}
          limits: {nvidia.com/gpu: "2"}

# docs/operating.md has the steps.

image:
  repository: stowplan # where you pushed the image built from the Dockerfile
  tag: "" # by default, the chart's appVersion
  pullSecrets: [] # names of Secrets

# The address that people use. This one is right for kubectl port-forward.
url: http://localhost:8000

# Any other setting that is no secret, such as STOWPLAN_OIDC_ISSUER or HTTPS_PROXY.
settings: {}

# A Secret with STOWPLAN_SECRET_KEY and, for the bundled servers, PGPASSWORD and REDIS_PASSWORD. Without one, the chart
# makes its own, and keeps it when it is uninstalled. Argo CD and `helm template` cannot read that back: give them one.
existingSecret: ""
# More Secrets whose keys are settings, such as STOWPLAN_OIDC_CLIENT_SECRET.
extraSecrets: []

server:
  enabled: true # false installs only the reader's role or the collector, for a Stowplan that runs elsewhere
  nodeSelector: {}
  tolerations: []
  # For mounted kubeconfigs, or a private authority.
  volumes: []
  volumeMounts: []
  serviceAccountAnnotations: {}
web:
  replicas: 1
  resources:
    requests: {cpu: 250m, memory: 512Mi}
worker:
  replicas: 2
  resources:
    requests: {cpu: "1", memory: 2Gi}
beat:
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 256Mi}

postgres:
  enabled: true
  image: postgres:17
  storage: 20Gi
  storageClass: ""
  resources:
    requests: {cpu: 250m, memory: 512Mi}
  # With `enabled: false`: the Secret that holds your own database's address, and its key.
  urlSecret: {name: "", key: DATABASE_URL}

redis:
  enabled: true
  image: redis:7.2
  resources:
    requests: {cpu: 50m, memory: 64Mi}
  urlSecret: {name: "", key: REDIS_URL}

ingress:
  enabled: false # for the host of `url`
  className: ""
  annotations: {} # raise the controller's limit on a body here, for uploads
  tlsSecret: ""

# Lets Stowplan's service account list what it reads in this cluster.
reader:
  enabled: false
  kubeletConfig: false # NOT read-only: `get` on nodes/proxy also lets its holder run commands in any container

collector:
  enabled: false
  cluster: "" # this cluster's name in Stowplan
  server: "" # by default, an https:// `url`, or else the Service
  tokenSecret: stowplan-collector # in the collector's namespace, with a collector's token under `token`
  namespace: stowplan-collector
  createNamespace: true
  nodeSelector: {kubernetes.io/os: linux}
  # What the kubelet's --config and --config-dir name. This is kubeadm's; on EKS it is the Directory /etc/kubernetes/kubelet.
  kubeletFiles:
    - {path: /var/lib/kubelet/config.yaml, type: File}

monitoring:
  serviceMonitor: false # this and the alerts need the Prometheus operator
  tokenSecret: stowplan-metrics # with a viewer's token under `token`
  alerts: false
  labels: {} # those by which your Prometheus selects both
  dashboard: false # a ConfigMap for Grafana's sidecar

# Names such as `web` and `postgres`, without the release's, as the files under deploy/ have them. The reader's roles
# then also go to the account `stowplan-reader`, whose token a server elsewhere can use.
plainNames: false

apiVersion: apps/v1
kind: Deployment
metadata: {name: transcribe, namespace: ml}
spec:
  replicas: 8
  selector:
    matchLabels: {app: transcribe}
  template:
    metadata:
      labels: {app: transcribe}
    spec:
      containers:
      - name: server
        image: registry.example.com/transcribe:1.2
        resources:
          requests: {cpu: "4"}
          limits: {nvidia.com/gpu: 1}

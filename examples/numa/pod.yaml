apiVersion: v1
kind: Pod
metadata: {name: du}
spec:
  containers:
  - name: main
    image: example.com/du:1
    resources:
      limits: {cpu: "4", memory: 2Gi}

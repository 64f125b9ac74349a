# Six workers, each with a GPU and a NIC on the same PCIe root.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpu-and-nic}
spec:
  spec:
    devices:
      requests:
      - {name: gpu, exactly: {deviceClassName: gpu.nvidia.com}}
      - {name: nic, exactly: {deviceClassName: dra.net}}
      constraints:
      - matchAttribute: resource.kubernetes.io/pcieRoot
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 6
  template:
    spec:
      restartPolicy: Never
      resourceClaims: [{name: devices, resourceClaimTemplateName: gpu-and-nic}]
      containers:
      - name: worker
        image: example.com/trainer:1
        resources:
          requests: {cpu: "8", memory: 64Gi}
          claims: [{name: devices}]

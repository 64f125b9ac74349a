apiVersion: v1
kind: Node
metadata: {name: du-01}
status:
  capacity: {cpu: "8", memory: 32Gi, pods: "110"}
  allocatable: {cpu: "6", memory: 31Gi, pods: "110"}
  nodeInfo: {kubeletVersion: v1.34.3}

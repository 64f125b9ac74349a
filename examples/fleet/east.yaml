# A made-up cluster of one node.
apiVersion: v1
kind: Node
metadata: {name: east-01}
status:
  allocatable: {cpu: "96", memory: 256Gi, pods: "110", nvidia.com/gpu: "8"}
  nodeInfo: {kubeletVersion: v1.34.3}
---
apiVersion: v1
kind: Pod
metadata: {name: chat-0, namespace: ml}
spec:
  nodeName: east-01
  containers:
  - name: server
    resources:
      requests: {nvidia.com/gpu: "5"}
      limits: {nvidia.com/gpu: "5"}
status: {phase: Running}

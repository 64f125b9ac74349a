# A made-up cluster of one node.
apiVersion: v1
kind: Node
metadata: {name: west-01}
status:
  allocatable: {cpu: "64", memory: 256Gi, pods: "110", nvidia.com/gpu: "8"}
  nodeInfo: {kubeletVersion: v1.34.3}

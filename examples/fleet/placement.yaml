apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: transcribe, namespace: ml}
spec:
  numberOfClusters: 1
  predicates:
  - requiredClusterSelector:
      labelSelector:
        matchLabels: {gpu: l4}
  prioritizerPolicy:
    configurations:
    - scoreCoordinate: {builtIn: ResourceAllocatableCPU}
      weight: 3

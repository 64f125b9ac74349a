# A made-up hub: three clusters in one set, and one Placement that has chosen east.
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: east
  labels: {cluster.open-cluster-management.io/clusterset: serving, gpu: l4}
spec: {hubAcceptsClient: true}
status: {allocatable: {cpu: "96"}, capacity: {cpu: "96"}}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: west
  labels: {cluster.open-cluster-management.io/clusterset: serving, gpu: l4}
spec: {hubAcceptsClient: true}
status: {allocatable: {cpu: "64"}, capacity: {cpu: "64"}}
---
apiVersion: cluster.open-cluster-management.io/v1
kind: ManagedCluster
metadata:
  name: south
  labels: {cluster.open-cluster-management.io/clusterset: serving, gpu: l4}
spec:
  hubAcceptsClient: true
  taints:
  - {key: maintenance, effect: NoSelect, timeAdded: "2026-03-01T08:00:00Z"}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSet
metadata: {name: serving}
---
apiVersion: cluster.open-cluster-management.io/v1beta2
kind: ManagedClusterSetBinding
metadata: {name: serving, namespace: ml}
spec: {clusterSet: serving}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: Placement
metadata: {name: chat, namespace: ml}
spec: {numberOfClusters: 1}
---
apiVersion: cluster.open-cluster-management.io/v1beta1
kind: PlacementDecision
metadata:
  name: chat-decision-1
  namespace: ml
  labels: {cluster.open-cluster-management.io/placement: chat}
status:
  decisions: [{clusterName: east, reason: ""}]

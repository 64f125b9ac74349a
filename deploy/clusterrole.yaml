# Written by `python -m tests.support.derived`.
# What a live import needs: `list`, and nothing else, on the kinds that Stowplan reads. No Secrets, and only
# two ConfigMaps by name. A rule for a kind that the cluster does not serve does no harm.
# The namespace `stowplan` must exist.
---
# Source: stowplan/templates/reader.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stowplan-reader
  namespace: "stowplan"
---
# Source: stowplan/templates/reader.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "stowplan-reader"
rules:
- apiGroups:
  - ""
  resources:
  - nodes
  - pods
  - namespaces
  - services
  - limitranges
  - resourcequotas
  - persistentvolumes
  - persistentvolumeclaims
  - replicationcontrollers
  verbs:
  - list
- apiGroups:
  - apps
  resources:
  - deployments
  - replicasets
  - statefulsets
  - daemonsets
  - controllerrevisions
  verbs:
  - list
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - list
- apiGroups:
  - batch
  resources:
  - jobs
  - cronjobs
  verbs:
  - list
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - list
- apiGroups:
  - node.k8s.io
  resources:
  - runtimeclasses
  verbs:
  - list
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceslices
  - deviceclasses
  - devicetaintrules
  - resourceclaims
  - resourceclaimtemplates
  - resourceclasses
  - resourceclassparameters
  - resourceclaimparameters
  verbs:
  - list
- apiGroups:
  - scheduling.k8s.io
  resources:
  - priorityclasses
  - podgroups
  - workloads
  verbs:
  - list
- apiGroups:
  - storage.k8s.io
  resources:
  - storageclasses
  - csinodes
  - csidrivers
  - csistoragecapacities
  - volumeattachments
  verbs:
  - list
- apiGroups:
  - topology.node.k8s.io
  resources:
  - noderesourcetopologies
  verbs:
  - list
- apiGroups:
  - argoproj.io
  resources:
  - rollouts
  verbs:
  - list
- apiGroups:
  - batch.volcano.sh
  resources:
  - jobs
  verbs:
  - list
- apiGroups:
  - cluster.open-cluster-management.io
  resources:
  - managedclusters
  - managedclustersets
  - managedclustersetbindings
  - placements
  - placementdecisions
  - addonplacementscores
  verbs:
  - list
- apiGroups:
  - instancetype.kubevirt.io
  resources:
  - virtualmachineinstancetypes
  - virtualmachineclusterinstancetypes
  verbs:
  - list
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets
  verbs:
  - list
- apiGroups:
  - k8s.cni.cncf.io
  resources:
  - network-attachment-definitions
  verbs:
  - list
- apiGroups:
  - karpenter.sh
  resources:
  - nodepools
  verbs:
  - list
- apiGroups:
  - kubeflow.org
  resources:
  - pytorchjobs
  - mpijobs
  - tfjobs
  - xgboostjobs
  - paddlejobs
  - jaxjobs
  verbs:
  - list
- apiGroups:
  - kubevirt.io
  resources:
  - virtualmachines
  - virtualmachineinstances
  verbs:
  - list
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - clusterqueues
  - localqueues
  - cohorts
  - resourceflavors
  - topologies
  - workloads
  - workloadpriorityclasses
  - admissionchecks
  verbs:
  - list
- apiGroups:
  - leaderworkerset.x-k8s.io
  resources:
  - leaderworkersets
  verbs:
  - list
- apiGroups:
  - performance.openshift.io
  resources:
  - performanceprofiles
  verbs:
  - list
- apiGroups:
  - ray.io
  resources:
  - rayclusters
  - rayjobs
  - rayservices
  verbs:
  - list
- apiGroups:
  - resource.nvidia.com
  resources:
  - computedomains
  verbs:
  - list
- apiGroups:
  - serving.knative.dev
  resources:
  - services
  - configurations
  - revisions
  verbs:
  - list
- apiGroups:
  - serving.kserve.io
  resources:
  - inferenceservices
  - servingruntimes
  - clusterservingruntimes
  verbs:
  - list
- apiGroups:
  - trainer.kubeflow.org
  resources:
  - trainjobs
  - trainingruntimes
  - clustertrainingruntimes
  verbs:
  - list
- apiGroups:
  - ""
  resources:
  - configmaps
  resourceNames:
  - kueue-manager-config
  - cluster-autoscaler-status
  verbs:
  - list
---
# Source: stowplan/templates/reader.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "stowplan-reader"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "stowplan-reader"}
subjects:
- {kind: ServiceAccount, name: stowplan-reader, namespace: "stowplan"}
- {kind: ServiceAccount, name: stowplan, namespace: "stowplan"}

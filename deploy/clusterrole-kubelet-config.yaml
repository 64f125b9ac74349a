# Written by `python -m tests.support.derived`.
# Optional: lets a live import read each kubelet's CPU, memory and topology manager settings from /configz.
#
# This is NOT a read-only permission. `get` on nodes/proxy opens the whole kubelet API, through which the holder
# can run commands in any container. Stowplan asks only for /configz, but a leaked token could do more.
# The node collector (collector.yaml) reads the same settings without it.
---
# Source: stowplan/templates/reader-kubelet-config.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "stowplan-kubelet-config"
rules:
- {apiGroups: [""], resources: [nodes/proxy], verbs: [get]}
---
# Source: stowplan/templates/reader-kubelet-config.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "stowplan-kubelet-config"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "stowplan-kubelet-config"}
subjects:
- {kind: ServiceAccount, name: stowplan-reader, namespace: "stowplan"}
- {kind: ServiceAccount, name: stowplan, namespace: "stowplan"}

{{- if .Values.reader.enabled }}
{{- $account := include "stowplan.name" . }}
{{- $role := printf "%s:%s:reader" .Release.Namespace $account }}
{{- if not .Values.server.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
---
{{- end }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role | quote }}
rules:
{{ .Files.Get "files/reader-rules.yaml" | trim }}
{{- if .Values.reader.kubeletConfig }}
- {apiGroups: [""], resources: [nodes/proxy], verbs: [get]}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role | quote }}}
subjects:
- {kind: ServiceAccount, name: {{ $account }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}

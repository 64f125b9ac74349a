{{- if and .Values.reader.enabled .Values.reader.kubeletConfig }}
{{ include "stowplan.clusterRole" (list . "kubelet-config" `- {apiGroups: [""], resources: [nodes/proxy], verbs: [get]}`) }}
{{- end }}

{{- if .Values.reader.enabled }}
{{- if .Values.plainNames }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stowplan-reader
  namespace: {{ .Release.Namespace | quote }}
---
{{- else if not .Values.server.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "stowplan.name" . }}
---
{{- end }}
{{ include "stowplan.clusterRole" (list . "reader" (.Files.Get "files/reader-rules.yaml")) }}
{{- end }}

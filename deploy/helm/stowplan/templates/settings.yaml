{{- if .Values.server.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "stowplan.name" . }}
data:
  STOWPLAN_URL: {{ .Values.url | quote }}
  {{- if .Values.postgres.enabled }}
  DATABASE_URL: postgresql://stowplan@{{ include "stowplan.prefix" . }}postgres/stowplan
  {{- end }}
  {{- range $name, $value := .Values.settings }}
  {{ $name | quote }}: {{ kindIs "slice" $value | ternary (join "," $value) $value | quote }}
  {{- end }}
{{- end }}

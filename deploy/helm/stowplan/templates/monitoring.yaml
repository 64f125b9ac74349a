{{- $name := include "stowplan.name" . }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  labels: {{ toJson .Values.monitoring.labels }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "stowplan.labels" (list . "web") | nindent 6 }}
  endpoints:
    - port: http
      interval: 60s
      scrapeTimeout: 30s
      honorLabels: true # `cluster` is the cluster described, not the one that Stowplan runs in
      authorization:
        credentials: {name: {{ .Values.monitoring.tokenSecret | quote }}, key: token}
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  labels: {{ toJson .Values.monitoring.labels }}
spec: {{- .Files.Get "files/alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  labels: {grafana_dashboard: "1"}
data:
  stowplan.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}

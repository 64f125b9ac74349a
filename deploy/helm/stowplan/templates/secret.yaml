{{- if and .Values.server.enabled (not .Values.existingSecret) }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "stowplan.name" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "stowplan.name" . }}
  annotations:
    helm.sh/resource-policy: keep # like the database's volume, which is unreadable without it
immutable: true # so that a second rendering is refused, and does not replace the key
data:
  {{- range list "STOWPLAN_SECRET_KEY" "PGPASSWORD" "REDIS_PASSWORD" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 64 | b64enc) | quote }}
  {{- end }}
{{- end }}

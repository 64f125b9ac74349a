{{- if and .Values.server.enabled .Values.redis.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "stowplan.prefix" . }}redis
spec:
  selector: {{- include "stowplan.labels" (list . "redis") | nindent 4 }}
  ports:
    - {name: redis, port: 6379}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "stowplan.prefix" . }}redis
spec:
  selector:
    matchLabels: {{- include "stowplan.labels" (list . "redis") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stowplan.labels" (list . "redis") | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      {{- include "stowplan.placement" . }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: {{ .Values.redis.image | quote }}
          args: [redis-server, --save, "", --requirepass, "$(REDIS_PASSWORD)"] # nothing in it needs to last
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ include "stowplan.secret" . | quote }}, key: REDIS_PASSWORD}
          readinessProbe:
            tcpSocket: {port: 6379}
          resources: {{ toJson .Values.redis.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
{{- end }}

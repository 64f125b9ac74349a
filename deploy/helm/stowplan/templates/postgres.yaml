{{- if and .Values.server.enabled .Values.postgres.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "stowplan.prefix" . }}postgres
spec:
  clusterIP: None
  selector: {{- include "stowplan.labels" (list . "postgres") | nindent 4 }}
  ports:
    - {name: postgres, port: 5432}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "stowplan.prefix" . }}postgres
spec:
  serviceName: {{ include "stowplan.prefix" . }}postgres
  selector:
    matchLabels: {{- include "stowplan.labels" (list . "postgres") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stowplan.labels" (list . "postgres") | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      {{- include "stowplan.placement" . }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: {{ .Values.postgres.image | quote }}
          env:
            - {name: POSTGRES_USER, value: stowplan}
            - {name: PGDATA, value: /var/lib/postgresql/data/stowplan}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: {{ include "stowplan.secret" . | quote }}, key: PGPASSWORD}
          readinessProbe:
            exec: {command: [pg_isready, --host, 127.0.0.1, --username, stowplan]}
          resources: {{ toJson .Values.postgres.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.postgres.storageClass }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.postgres.storage }}}
{{- end }}

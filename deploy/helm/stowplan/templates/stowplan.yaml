{{- if .Values.server.enabled }}
{{- $name := include "stowplan.name" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }} # can read nothing until the reader's role is bound to it
  {{- with .Values.server.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "stowplan.labels" (list . "web") | nindent 4 }}
spec:
  selector: {{- include "stowplan.labels" (list . "web") | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
{{- range $part := list "web" "worker" "beat" }}
{{- $own := get $.Values $part }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "stowplan.prefix" $ }}{{ $part }}
spec:
  replicas: {{ $own.replicas }}
  selector:
    matchLabels: {{- include "stowplan.labels" (list $ $part) | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stowplan.labels" (list $ $part) | nindent 8 }}
      annotations:
        checksum/settings: {{ list $.Values.url $.Values.settings | toJson | sha256sum | quote }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      {{- include "stowplan.placement" $ }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: {{ $part }}
          image: {{ include "stowplan.image" $ | quote }}
          args: [serve, --only, {{ $part }}{{ if eq $part "web" }}, --host, 0.0.0.0{{ end }}]
          envFrom:
            - configMapRef: {name: {{ $name }}}
            {{- range prepend $.Values.extraSecrets (include "stowplan.secret" $) }}
            - secretRef: {name: {{ . | quote }}}
            {{- end }}
          env:
            {{- if $.Values.redis.enabled }}
            - {name: REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@{{ include "stowplan.prefix" $ }}redis:6379/0"}
            {{- else }}
            {{- include "stowplan.urlFrom" (dict "variable" "REDIS_URL" "part" "redis" "secret" $.Values.redis.urlSecret) }}
            {{- end }}
            {{- if not $.Values.postgres.enabled }}
            {{- include "stowplan.urlFrom" (dict "variable" "DATABASE_URL" "part" "postgres" "secret" $.Values.postgres.urlSecret) }}
            {{- end }}
            # Without the key, each pod would make one of its own and lose it.
            - name: STOWPLAN_SECRET_KEY
              valueFrom:
                secretKeyRef: {name: {{ include "stowplan.secret" $ | quote }}, key: STOWPLAN_SECRET_KEY}
          # The container restarts its own processes, so it has no liveness probe.
          {{- if eq $part "web" }}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 6
          ports:
            - {name: http, containerPort: 8000}
          {{- else }}
          readinessProbe:
            exec: {command: [stowplan, manage, ping]}
            periodSeconds: 60
            timeoutSeconds: 20
          {{- end }}
          resources: {{ toJson $own.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /data, subPath: data}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
            {{- range $.Values.server.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: scratch, emptyDir: {}}
        {{- range $.Values.server.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
{{- end }}

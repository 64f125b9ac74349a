{{- define "stowplan.name" -}}
{{ contains "stowplan" .Release.Name | ternary .Release.Name (print .Release.Name "-stowplan") | trunc 40 | trimSuffix "-" }}
{{- end }}

{{- define "stowplan.prefix" -}}
{{ if not .Values.plainNames }}{{ include "stowplan.name" . }}-{{ end }}
{{- end }}

{{- define "stowplan.secret" -}}
{{ .Values.existingSecret | default (include "stowplan.name" .) }}
{{- end }}

{{- define "stowplan.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* The labels that select a part's pods. Takes the root and the part's name. */}}
{{- define "stowplan.labels" -}}
{{- $root := first . }}{{ $part := last . -}}
{{- if has $part (list "web" "worker" "beat") -}}
app.kubernetes.io/name: stowplan
app.kubernetes.io/component: {{ $part }}
{{- else -}}
app.kubernetes.io/name: {{ $part }}
{{- end }}
{{- if not $root.Values.plainNames }}
app.kubernetes.io/instance: {{ $root.Release.Name | quote }}
{{- end }}
{{- end }}

{{- define "stowplan.pullSecrets" -}}
{{- with .Values.image.pullSecrets }}
      imagePullSecrets:
      {{- range . }}
        - name: {{ . | quote }}
      {{- end }}
{{- end }}
{{- end }}

{{/* Where the server's pods run, and how their images are pulled. */}}
{{- define "stowplan.placement" -}}
{{- include "stowplan.pullSecrets" . }}
{{- with .Values.server.nodeSelector }}
      nodeSelector: {{ toJson . }}
{{- end }}
{{- with .Values.server.tolerations }}
      tolerations: {{ toJson . }}
{{- end }}
{{- end }}

{{/* A variable from a Secret that must hold it: without DATABASE_URL each pod would use a SQLite file of its own. */}}
{{- define "stowplan.urlFrom" }}
            - name: {{ .variable }}
              valueFrom:
                secretKeyRef:
                  name: {{ required (printf "With %s.enabled=false, set %s.urlSecret.name" .part .part) .secret.name | quote }}
                  key: {{ .secret.key | quote }}
{{- end }}

{{/* A ClusterRole and its binding. Takes the root, the end of the role's name, and its rules. */}}
{{- define "stowplan.clusterRole" -}}
{{- $root := first . }}{{ $account := include "stowplan.name" $root }}
{{- $plain := $root.Values.plainNames }}
{{- $role := $plain | ternary (print "stowplan-" (index . 1)) (printf "%s:%s:%s" $root.Release.Namespace $account (index . 1)) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role | quote }}
rules:
{{ last . | trim }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $role | quote }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $role | quote }}}
subjects:
{{- range $plain | ternary (list "stowplan-reader" $account) (list $account) }}
- {kind: ServiceAccount, name: {{ . }}, namespace: {{ $root.Release.Namespace | quote }}}
{{- end }}
{{- end }}

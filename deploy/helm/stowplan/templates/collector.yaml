{{- if .Values.collector.enabled }}
{{- $own := .Values.collector }}
{{- $service := printf "http://%s.%s.svc:8000" (include "stowplan.name" .) .Release.Namespace }}
{{- $server := $own.server | default (hasPrefix "https://" .Values.url | ternary .Values.url (.Values.server.enabled | ternary $service "")) }}
{{- if $own.createNamespace }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $own.namespace | quote }}
  labels:
    # Every lower level forbids hostPath volumes, read-only ones too.
    pod-security.kubernetes.io/enforce: privileged
---
{{- end }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "stowplan.name" . }}-collector
  namespace: {{ $own.namespace | quote }}
spec:
  selector:
    matchLabels: {{- include "stowplan.labels" (list . "stowplan-collector") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stowplan.labels" (list . "stowplan-collector") | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- include "stowplan.pullSecrets" . }}
      nodeSelector: {{ toJson $own.nodeSelector }}
      tolerations:
      - operator: Exists
      containers:
      - name: collector
        image: {{ include "stowplan.image" . | quote }}
        command: [stowplan, collect]
        args:
        - --socket=/host/pod-resources/kubelet.sock
        - --sysfs=/host/sys
        - --root=/host
        - --token-file=/token/token
        - --every=300
        env:
        - {name: STOWPLAN_SERVER, value: {{ required "Set collector.server to Stowplan's address" $server | quote }}}
        - {name: STOWPLAN_CLUSTER, value: {{ required "Set collector.cluster to this cluster's name in Stowplan" $own.cluster | quote }}}
        - name: NODE_NAME
          valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
        resources:
          # Not Guaranteed, so that it is never given pinned CPUs or memory itself.
          requests: {cpu: 10m, memory: 64Mi}
          limits: {memory: 256Mi}
        securityContext:
          runAsUser: 0  # the socket belongs to root
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
          seccompProfile: {type: RuntimeDefault}
        volumeMounts:
        - {name: pod-resources, mountPath: /host/pod-resources, readOnly: true}
        - {name: system, mountPath: /host/sys/devices/system, readOnly: true}
        - {name: processes, mountPath: /host/proc, readOnly: true}
        {{- range $number, $file := $own.kubeletFiles }}
        - {name: kubelet-config-{{ $number }}, mountPath: {{ print "/host" $file.path | quote }}, readOnly: true}
        {{- end }}
        - {name: token, mountPath: /token, readOnly: true}
      volumes:
      # The folder, not the socket: a kubelet that restarts makes a new one.
      - name: pod-resources
        hostPath: {path: /var/lib/kubelet/pod-resources, type: Directory}
      - name: system
        hostPath: {path: /sys/devices/system, type: Directory}
      # For the kubelet's flags, which name its files and override them.
      - name: processes
        hostPath: {path: /proc, type: Directory}
      # Mount what the kubelet's --config and --config-dir name, at the same path under /host.
      # On EKS that is the folder /etc/kubernetes/kubelet, with `type: Directory`. The log names what is missing.
      {{- range $number, $file := $own.kubeletFiles }}
      - name: kubelet-config-{{ $number }}
        hostPath: {{ toJson $file }}
      {{- end }}
      - name: token
        secret: {secretName: {{ $own.tokenSecret | quote }}}
{{- end }}

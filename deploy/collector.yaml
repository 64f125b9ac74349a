# Written by `python -m tests.support.derived`.
# Reads each node's NUMA topology and what its kubelet has handed out, and pushes it to Stowplan.
# It has no access to the API server, and every mount is read-only. See docs/topology.md.
#
# In a copy, set the image, STOWPLAN_SERVER and STOWPLAN_CLUSTER. Apply it, then store a collector token:
#   kubectl -n stowplan-collector create secret generic stowplan-collector --from-file=token=token.txt
---
# Source: stowplan/templates/collector.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: "stowplan-collector"
  labels:
    # Every lower level forbids hostPath volumes, read-only ones too.
    pod-security.kubernetes.io/enforce: privileged
---
# Source: stowplan/templates/collector.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: stowplan-collector
  namespace: "stowplan-collector"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: stowplan-collector
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stowplan-collector
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector: {"kubernetes.io/os":"linux"}
      tolerations:
      - operator: Exists
      containers:
      - name: collector
        image: "stowplan:0.1.0"
        command: [stowplan, collect]
        args:
        - --socket=/host/pod-resources/kubelet.sock
        - --sysfs=/host/sys
        - --root=/host
        - --token-file=/token/token
        - --every=300
        env:
        - {name: STOWPLAN_SERVER, value: "https://stowplan.example.com"}
        - {name: STOWPLAN_CLUSTER, value: "my-cluster"}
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
        - {name: kubelet-config-0, mountPath: "/host/var/lib/kubelet/config.yaml", readOnly: true}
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
      - name: kubelet-config-0
        hostPath: {"path":"/var/lib/kubelet/config.yaml","type":"File"}
      - name: token
        secret: {secretName: "stowplan-collector"}

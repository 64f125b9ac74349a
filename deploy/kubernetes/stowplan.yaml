# Written by `python -m tests.support.derived`.
---
# Source: stowplan/templates/stowplan.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stowplan # can read nothing until the reader's role is bound to it
---
# Source: stowplan/templates/stowplan.yaml
apiVersion: v1
kind: Service
metadata:
  name: stowplan
  labels:
    app.kubernetes.io/name: stowplan
    app.kubernetes.io/component: web
spec:
  selector:
    app.kubernetes.io/name: stowplan
    app.kubernetes.io/component: web
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# Source: stowplan/templates/stowplan.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: stowplan
      app.kubernetes.io/component: web
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stowplan
        app.kubernetes.io/component: web
      annotations:
        checksum/settings: "dc0c58667eea5c0f1373ec17b123c6c052ab29a8fcfcc862cb9cddd5f4b0b268"
    spec:
      serviceAccountName: stowplan
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: web
          image: "stowplan:0.1.0"
          args: [serve, --only, web, --host, 0.0.0.0]
          envFrom:
            - configMapRef: {name: stowplan}
            - secretRef: {name: "stowplan"}
          env:
            - {name: REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@redis:6379/0"}
            # Without the key, each pod would make one of its own and lose it.
            - name: STOWPLAN_SECRET_KEY
              valueFrom:
                secretKeyRef: {name: "stowplan", key: STOWPLAN_SECRET_KEY}
          # The container restarts its own processes, so it has no liveness probe.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 6
          ports:
            - {name: http, containerPort: 8000}
          resources: {"requests":{"cpu":"250m","memory":"512Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /data, subPath: data}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
---
# Source: stowplan/templates/stowplan.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: stowplan
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stowplan
        app.kubernetes.io/component: worker
      annotations:
        checksum/settings: "dc0c58667eea5c0f1373ec17b123c6c052ab29a8fcfcc862cb9cddd5f4b0b268"
    spec:
      serviceAccountName: stowplan
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: "stowplan:0.1.0"
          args: [serve, --only, worker]
          envFrom:
            - configMapRef: {name: stowplan}
            - secretRef: {name: "stowplan"}
          env:
            - {name: REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@redis:6379/0"}
            # Without the key, each pod would make one of its own and lose it.
            - name: STOWPLAN_SECRET_KEY
              valueFrom:
                secretKeyRef: {name: "stowplan", key: STOWPLAN_SECRET_KEY}
          # The container restarts its own processes, so it has no liveness probe.
          readinessProbe:
            exec: {command: [stowplan, manage, ping]}
            periodSeconds: 60
            timeoutSeconds: 20
          resources: {"requests":{"cpu":"1","memory":"2Gi"}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /data, subPath: data}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
      volumes:
        - {name: scratch, emptyDir: {}}
---
# Source: stowplan/templates/stowplan.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: beat
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: stowplan
      app.kubernetes.io/component: beat
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stowplan
        app.kubernetes.io/component: beat
      annotations:
        checksum/settings: "dc0c58667eea5c0f1373ec17b123c6c052ab29a8fcfcc862cb9cddd5f4b0b268"
    spec:
      serviceAccountName: stowplan
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: beat
          image: "stowplan:0.1.0"
          args: [serve, --only, beat]
          envFrom:
            - configMapRef: {name: stowplan}
            - secretRef: {name: "stowplan"}
          env:
            - {name: REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@redis:6379/0"}
            # Without the key, each pod would make one of its own and lose it.
            - name: STOWPLAN_SECRET_KEY
              valueFrom:
                secretKeyRef: {name: "stowplan", key: STOWPLAN_SECRET_KEY}
          # The container restarts its own processes, so it has no liveness probe.
          readinessProbe:
            exec: {command: [stowplan, manage, ping]}
            periodSeconds: 60
            timeoutSeconds: 20
          resources: {"requests":{"cpu":"50m","memory":"256Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: scratch, mountPath: /data, subPath: data}
            - {name: scratch, mountPath: /tmp, subPath: tmp}
      volumes:
        - {name: scratch, emptyDir: {}}

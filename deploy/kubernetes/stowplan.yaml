# The web server, the workers and beat. Each container restarts its own processes, so none has a liveness probe.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stowplan # can read nothing until deploy/clusterrole.yaml is applied
---
apiVersion: v1
kind: Service
metadata:
  name: stowplan
spec:
  selector: { app.kubernetes.io/name: stowplan, app.kubernetes.io/component: web }
  ports:
    - { name: http, port: 8000, targetPort: http }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: stowplan, app.kubernetes.io/component: web }
  template:
    metadata:
      labels: { app.kubernetes.io/name: stowplan, app.kubernetes.io/component: web }
    spec:
      serviceAccountName: stowplan
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: web
          image: stowplan
          args: [serve, --only, web, --host, 0.0.0.0]
          envFrom:
            - configMapRef: { name: stowplan }
            - secretRef: { name: stowplan }
          env:
            - { name: REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@redis:6379/0" }
          ports:
            - { name: http, containerPort: 8000 }
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 6
          resources:
            requests: { cpu: 250m, memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: scratch, mountPath: /data, subPath: data }
            - { name: scratch, mountPath: /tmp, subPath: tmp }
      volumes:
        - { name: scratch, emptyDir: {} }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: stowplan, app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: stowplan, app.kubernetes.io/component: worker }
    spec:
      serviceAccountName: stowplan
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: stowplan
          args: [serve, --only, worker]
          envFrom:
            - configMapRef: { name: stowplan }
            - secretRef: { name: stowplan }
          env:
            - { name: REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@redis:6379/0" }
          resources:
            requests: { cpu: "1", memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: scratch, mountPath: /data, subPath: data }
            - { name: scratch, mountPath: /tmp, subPath: tmp }
      volumes:
        - { name: scratch, emptyDir: {} }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: beat
spec:
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: stowplan, app.kubernetes.io/component: beat }
  template:
    metadata:
      labels: { app.kubernetes.io/name: stowplan, app.kubernetes.io/component: beat }
    spec:
      serviceAccountName: stowplan
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: beat
          image: stowplan
          args: [serve, --only, beat]
          envFrom:
            - configMapRef: { name: stowplan }
            - secretRef: { name: stowplan }
          env:
            - { name: REDIS_URL, value: "redis://:$(REDIS_PASSWORD)@redis:6379/0" }
          resources:
            requests: { cpu: 50m, memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: scratch, mountPath: /data, subPath: data }
            - { name: scratch, mountPath: /tmp, subPath: tmp }
      volumes:
        - { name: scratch, emptyDir: {} }

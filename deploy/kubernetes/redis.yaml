# Written by `python -m tests.support.derived`.
---
# Source: stowplan/templates/redis.yaml
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector:
    app.kubernetes.io/name: redis
  ports:
    - {name: redis, port: 6379}
---
# Source: stowplan/templates/redis.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: redis
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: redis
  template:
    metadata:
      labels:
        app.kubernetes.io/name: redis
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: "redis:7.2"
          args: [redis-server, --save, "", --requirepass, "$(REDIS_PASSWORD)"] # nothing in it needs to last
          env:
            - name: REDIS_PASSWORD
              valueFrom:
                secretKeyRef: {name: "stowplan", key: REDIS_PASSWORD}
          readinessProbe:
            tcpSocket: {port: 6379}
          resources: {"requests":{"cpu":"50m","memory":"64Mi"}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}

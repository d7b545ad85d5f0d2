# Only a cache: it keeps nothing on disk and has no replica, and the workers go on without it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: redis
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: redis}
    spec:
      containers:
        - name: redis
          image: redis:8.8.0-alpine
          # The password goes in by standard input, since the node's other users can read a command line.
          command:
            - sh
            - -c
            - |
              exec redis-server - "$@" <<END
              requirepass "$(sed 's/["\\]/\\&/g' /secrets/passwords/redis)"
              END
            - redis-server
          args: [--port, "6379", --bind, 0.0.0.0, --maxmemory, 512mb, --maxmemory-policy, allkeys-lru, --save, ""]
          ports:
            - {name: redis, containerPort: 6379}
          livenessProbe:
            tcpSocket: {port: redis}
          readinessProbe:
            tcpSocket: {port: redis}
          resources:
            requests: {cpu: 100m, memory: 640Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: passwords, mountPath: /secrets/passwords, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: passwords
          secret:
            secretName: passwords
            items: [{key: redis, path: redis}]
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: {app.kubernetes.io/name: redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: redis
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: redis}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: worker}
      ports:
        - port: 6379

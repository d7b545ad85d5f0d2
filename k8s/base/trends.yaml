apiVersion: apps/v1
kind: Deployment
metadata:
  name: trends
spec:
  # Only one process can hold the DuckDB file.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: trends}
  template:
    metadata:
      labels: {app.kubernetes.io/name: trends}
    spec:
      terminationGracePeriodSeconds: 60
      containers:
        - name: trends
          image: opinionstream-worker:0.1.0
          args: [dashboard, --host=0.0.0.0, --port=8050]
          envFrom:
            - configMapRef: {name: kafka-settings}
            - configMapRef: {name: trends-settings}
            - secretRef: {name: trends-secrets, optional: true}
          ports:
            - {name: http, containerPort: 8050}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe: # not tied to Kafka: the pages are still of use while it is away
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: data, mountPath: /data}
            - {name: files, mountPath: /etc/opinionstream, readOnly: true}
            - {name: passwords, mountPath: /secrets/passwords, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: data
          persistentVolumeClaim: {claimName: trends}
        - name: files
          configMap: {name: files, optional: true}
        - name: passwords
          secret:
            secretName: passwords
            items: [{key: dashboard, path: dashboard}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: trends
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: trends
spec:
  selector: {app.kubernetes.io/name: trends}
  ports:
    - {name: http, port: 8050, targetPort: http}
---
# `kubectl port-forward` needs no rule. For an ingress controller, put this label on its namespace.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: trends
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: trends}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {opinionstream-dashboard: allowed}
      ports:
        - port: 8050

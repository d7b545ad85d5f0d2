apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  # No `replicas`: `kubectl scale` or an autoscaler sets it, and `kubectl apply` leaves it alone.
  progressDeadlineSeconds: 2400 # the first workers restart until Triton's image has been pulled
  selector:
    matchLabels: {app.kubernetes.io/name: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: worker}
    spec:
      terminationGracePeriodSeconds: 30 # a worker drains and commits within 10 s
      containers:
        - name: worker
          image: opinionstream-worker:0.1.0
          args: [run, --host=0.0.0.0, --port=8080]
          envFrom:
            - configMapRef: {name: kafka-settings}
            - configMapRef: {name: worker-settings}
            - secretRef: {name: worker-secrets, optional: true}
          ports:
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          livenessProbe: # fails on a stuck loop, never because a service is away
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: files, mountPath: /etc/opinionstream, readOnly: true}
            - {name: passwords, mountPath: /secrets/passwords, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - name: files
          configMap: {name: files, optional: true}
        - name: passwords
          secret:
            secretName: passwords
            items: [{key: redis, path: redis}]
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: worker}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow # workers are not ready while a service is away; that must not block a drain
  selector:
    matchLabels: {app.kubernetes.io/name: worker}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: triton
spec:
  # An old pod serves until a new one is ready, which takes a spare GPU. If you have none, swap the two numbers.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  minReadySeconds: 90 # workers look for new replicas once a minute, and DNS may cache for 30 s
  progressDeadlineSeconds: 1800 # NVIDIA's image takes minutes to pull
  selector:
    matchLabels: {app.kubernetes.io/name: triton}
  template:
    metadata:
      labels: {app.kubernetes.io/name: triton}
    spec:
      terminationGracePeriodSeconds: 45
      containers:
        - name: triton
          image: opinionstream-triton:0.1.0 # holds the models, so its tag is their version
          args: [tritonserver, --model-repository=/models, --exit-timeout-secs=30]
          env:
            - {name: HOME, value: /tmp}
          ports:
            - {name: http, containerPort: 8000}
            - {name: grpc, containerPort: 8001}
            - {name: metrics, containerPort: 8002}
          startupProbe:
            httpGet: {path: /v2/models/opinions/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /v2/health/ready, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 8Gi, nvidia.com/gpu: 1}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
---
apiVersion: v1
kind: Service
metadata:
  name: triton
spec:
  # Headless: a gRPC channel to one virtual address would stick to one pod. The name gives every ready pod's address,
  # and the workers take them in turn.
  clusterIP: None
  selector: {app.kubernetes.io/name: triton}
  ports:
    - {name: grpc, port: 8001, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: triton
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: triton}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: triton
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: triton}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: worker}
      ports:
        - port: 8001

apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: opinionstream
spec:
  selector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [worker, triton]}
  podMetricsEndpoints:
    - port: metrics
      interval: 30s
      relabelings: # the jobs opinionstream-worker and opinionstream-triton
        - sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_name]
          targetLabel: job
          replacement: opinionstream-$1
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: prometheus
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/name, operator: In, values: [worker, triton]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring} # yours: where Prometheus runs
      ports:
        - port: 8080
        - port: 8002

# For the Prometheus Operator, and for Grafana's sidecar. Any overlay can list this folder among its resources.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: opinionstream

resources:
  - scraping.yaml
  - alerts.yaml

labels:
  - pairs:
      release: kube-prometheus-stack # yours: what your Prometheus selects its monitors and rules by

configMapGenerator:
  - name: grafana-dashboard
    files: [opinionstream.json=grafana.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}

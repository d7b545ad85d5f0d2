# Workers, Triton on a GPU, Redis and the trends service. docs/deployment.md says what to set.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: opinionstream

resources:
  - namespace.yaml
  - worker.yaml
  - triton.yaml
  - redis.yaml
  - trends.yaml
  - network-policies.yaml

patches:
  - path: restricted.yaml
    target: {kind: Deployment}

labels:
  - pairs: {app.kubernetes.io/part-of: opinionstream}
    includeTemplates: true

# Any option of docs/configuration.md can go here. A change restarts the pods that read it.
configMapGenerator:
  - name: kafka-settings # for the workers and the trends service
    literals:
      - OPINIONSTREAM_BROKERS=kafka:9092
      - OPINIONSTREAM_OUTPUT_PREFIX=opinions
  - name: worker-settings
    literals:
      - OPINIONSTREAM_TOPICS=reviews,tweets
      - OPINIONSTREAM_GROUP=opinionstream
      - OPINIONSTREAM_TRITON=triton:8001
      - OPINIONSTREAM_REDIS=redis://redis:6379
      - OPINIONSTREAM_REDIS_PASSWORD_FILE=/secrets/passwords/redis
  - name: trends-settings
    literals:
      - OPINIONSTREAM_STORE=/data/trends.duckdb
      - OPINIONSTREAM_TOKEN_FILE=/secrets/passwords/dashboard

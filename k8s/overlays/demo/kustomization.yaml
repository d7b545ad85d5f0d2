# Needs no GPU and no Kafka of yours: the CPU overlay, a one-node broker, and a job that sends the bundled sample.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: opinionstream

resources:
  - ../cpu
  - kafka.yaml
  - sample.yaml

labels:
  - pairs: {app.kubernetes.io/part-of: opinionstream}
    includeTemplates: true

configMapGenerator:
  - name: broker
    envs: [broker.env]

patches: # to fit a laptop's cluster
  - target: {kind: Deployment, name: worker}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 500m}
  - target: {kind: Deployment, name: trends}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests, value: {cpu: 100m, memory: 256Mi}}
  - target: {kind: PersistentVolumeClaim, name: trends}
    patch: |
      - {op: replace, path: /spec/resources/requests/storage, value: 1Gi}

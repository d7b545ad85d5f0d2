# Your own Kafka with TLS and SCRAM, secrets, autoscaling by KEDA, and monitoring by the Prometheus Operator.
# Change the lines marked "yours", and create the two secrets of docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: opinionstream

resources:
  - ../../base
  - ../../monitoring
  - autoscaling.yaml

images:
  - name: opinionstream-worker
    newName: registry.example.com/opinionstream-worker # yours
    newTag: 0.1.0
  - name: opinionstream-triton
    newName: registry.example.com/opinionstream-triton # yours
    newTag: 0.1.0

configMapGenerator:
  - name: kafka-settings
    behavior: merge
    literals:
      - OPINIONSTREAM_BROKERS=kafka.example.com:9093 # yours: a full name, as KEDA calls from another namespace
      - OPINIONSTREAM_KAFKA_SASL=SCRAM-SHA-512 # with another, change `sasl` in autoscaling.yaml too
      - OPINIONSTREAM_KAFKA_PASSWORD_FILE=/secrets/kafka/password
      - OPINIONSTREAM_KAFKA_CA=/secrets/kafka/ca.crt
  - name: worker-settings
    behavior: merge
    literals:
      - OPINIONSTREAM_TOPICS=reviews,tweets # yours

patches:
  - path: kafka-secret.yaml
    target: {kind: Deployment, name: worker|trends}

replacements: # KEDA watches the same brokers and group as the workers
  - source: {kind: ConfigMap, name: kafka-settings, fieldPath: data.OPINIONSTREAM_BROKERS}
    targets:
      - select: {kind: ScaledObject, name: worker}
        fieldPaths: [spec.triggers.0.metadata.bootstrapServers]
  - source: {kind: ConfigMap, name: worker-settings, fieldPath: data.OPINIONSTREAM_GROUP}
    targets:
      - select: {kind: ScaledObject, name: worker}
        fieldPaths: [spec.triggers.0.metadata.consumerGroup]

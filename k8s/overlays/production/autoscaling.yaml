apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef: {name: worker}
  minReplicaCount: 2
  maxReplicaCount: 6 # yours: the partitions of the largest input topic, since further workers would sit idle
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: # each change rebalances the group, so make few
        scaleUp: {stabilizationWindowSeconds: 60}
        scaleDown: {stabilizationWindowSeconds: 600}
  triggers:
    - type: kafka
      metadata: # with no `topic`, the lag of all the group's topics
        bootstrapServers: filled-in-by-kustomization
        consumerGroup: filled-in-by-kustomization
        lagThreshold: "10000" # messages for each worker
        offsetResetPolicy: earliest
        version: 2.1.0 # of the protocol: KEDA's default is 1.0, and Kafka 4 promises nothing below 2.1
        sasl: scram_sha512
        tls: enable
      authenticationRef: {name: kafka}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: kafka
spec:
  secretTargetRef:
    - {parameter: username, name: kafka, key: username}
    - {parameter: password, name: kafka, key: password}
    - {parameter: ca, name: kafka, key: ca.crt}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: triton
spec:
  scaleTargetRef: {name: triton}
  minReplicaCount: 1 # yours: with 1, analysis pauses while its node is drained
  maxReplicaCount: 4 # yours: one GPU each
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: # a new replica takes minutes to arrive, so add one and see
        scaleUp:
          stabilizationWindowSeconds: 120
          policies:
            - {type: Pods, value: 1, periodSeconds: 300}
        scaleDown: {stabilizationWindowSeconds: 900}
  triggers:
    - type: prometheus
      metricType: Value # the query gives a mean already; do not divide it by the replicas
      metadata:
        serverAddress: http://prometheus-operated.monitoring:9090 # yours
        ignoreNullValues: "false" # or a Prometheus that does not scrape Triton would read as no load
        threshold: "100" # milliseconds that a request waits for the encoder
        query: >-
          sum(rate(nv_inference_queue_duration_us{namespace="opinionstream", model="encoder"}[2m])) / 1000
          / clamp_min(sum(rate(nv_inference_request_success{namespace="opinionstream", model="encoder"}[2m])), 0.01)

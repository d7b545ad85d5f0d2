# Without the Prometheus Operator: what stands under `spec` is an ordinary rule file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: opinionstream
spec:
  groups:
    - name: opinionstream
      rules:
        - alert: OpinionstreamNoWorkers
          expr: absent(up{job="opinionstream-worker"} == 1)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No worker answers, so nothing is analysed. The last line of a stopped worker's log says why.

        - alert: OpinionstreamServiceAway
          expr: min by (namespace, service) (opinionstream_service_up) == 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: Workers are waiting for {{ $labels.service }}. `opinionstream check` says what to fix.

        - alert: OpinionstreamStalled
          expr: >-
            sum by (namespace, topic) (opinionstream_consumer_lag) > 0
            unless sum by (namespace, topic) (rate(opinionstream_records_total[5m])) > 0
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: Messages wait on {{ $labels.topic }} and none is committed. Read the workers' logs.

        - alert: OpinionstreamFallingBehind
          expr: >-
            sum by (namespace) (opinionstream_consumer_lag)
            > 900 * (sum by (namespace) (rate(opinionstream_records_total[10m])) > 0)
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: The backlog is over 15 minutes of work. Add workers or Triton replicas.

        - alert: OpinionstreamDeadLetters
          expr: >-
            sum by (namespace, topic) (rate(opinionstream_records_total{outcome="dead_letter"}[15m]))
            / sum by (namespace, topic) (rate(opinionstream_records_total[15m])) > 0.01
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: Over 1% of {{ $labels.topic }} is unreadable. `opinionstream dead-letters` gives the reasons.

        - alert: OpinionstreamRebalancing
          expr: max by (namespace) (increase(opinionstream_assignments_total[15m])) > 15
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: The group rebalances more than once a minute. Look for a worker that restarts or lacks CPU.

        - alert: OpinionstreamCacheFailing
          expr: sum by (namespace) (rate(opinionstream_cache_failures_total[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Calls to Redis fail. Events are the same, but the models do more work.

        - alert: OpinionstreamMixedModels
          expr: count by (namespace) (count by (namespace, model) (opinionstream_model_info)) > 1
          for: 1h
          labels: {severity: warning}
          annotations:
            summary: Workers report different model versions. A rollout is stuck, or their nodes differ in precision.

        - record: opinionstream:label_share:1h
          expr: >-
            sum by (namespace, task, label) (increase(opinionstream_labels_total[1h]))
            / ignoring (label) group_left ()
            (sum by (namespace, task) (increase(opinionstream_labels_total[1h])) > 1000)

        - alert: OpinionstreamLabelDrift
          expr: >-
            max by (namespace, task)
            (abs(opinionstream:label_share:1h - avg_over_time(opinionstream:label_share:1h[1d] offset 3h))) > 0.15
          for: 1h
          labels: {severity: info}
          annotations:
            summary: A share of the {{ $labels.task }} labels has moved 15 points in a day. The input or the model changed.

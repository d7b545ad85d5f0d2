# For `promtool test rules`.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: a healthy deployment, with a short outage and an idle topic, raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="opinionstream-worker", pod="a"}', values: 1x300}
      - {series: 'up{job="opinionstream-worker", pod="b"}', values: 0x300}
      - {series: 'opinionstream_service_up{service="inference"}', values: 1x294 0 0 0 0 0 1}
      - {series: 'opinionstream_consumer_lag{topic="reviews", partition="0"}', values: 500x300}
      - {series: 'opinionstream_consumer_lag{topic="tweets", partition="0"}', values: 0x300}
      - {series: 'opinionstream_records_total{topic="reviews", outcome="analyzed"}', values: 0+6000x300}
      - {series: 'opinionstream_records_total{topic="reviews", outcome="dead_letter"}', values: 0+6x300}
      - {series: 'opinionstream_records_total{topic="tweets", outcome="analyzed"}', values: 0x300}
      - {series: 'opinionstream_records_total{topic="tweets", outcome="dead_letter"}', values: 0x300}
      - {series: opinionstream_assignments_total, values: 1x280 2 3 4x18}
      - {series: opinionstream_cache_failures_total, values: 0x290 9x10}
      - {series: 'opinionstream_model_info{model="old", pod="a"}', values: 1x300}
      - {series: 'opinionstream_model_info{model="new", pod="b"}', values: _x280 1x20}
      - {series: 'opinionstream_labels_total{task="aspect", label="positive"}', values: 0+60x300}
      - {series: 'opinionstream_labels_total{task="aspect", label="negative"}', values: 0+40x300}
      # So few labels that a swing means nothing.
      - {series: 'opinionstream_labels_total{task="polarity", label="positive"}', values: 0+1x150 150x150}
      - {series: 'opinionstream_labels_total{task="polarity", label="negative"}', values: 0x150 0+1x150}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[5h])', eval_time: 5h, exp_samples: []}

  - name: no worker answers
    interval: 1m
    input_series:
      - {series: 'up{job="opinionstream-worker"}', values: 1 0x10}
    promql_expr_test:
      - expr: &firing count by (alertname, service, topic, task) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="OpinionstreamNoWorkers"}', value: 1}]

  - name: Triton is away, so nothing is committed
    interval: 1m
    input_series:
      - &up {series: 'up{job="opinionstream-worker"}', values: 1x400}
      - {series: 'opinionstream_service_up{service="inference"}', values: 0x60}
      - {series: 'opinionstream_service_up{service="kafka"}', values: 1x60}
      - {series: 'opinionstream_consumer_lag{topic="reviews", partition="0"}', values: 0+100x60}
      - {series: 'opinionstream_records_total{topic="reviews", outcome="analyzed"}', values: 7x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="OpinionstreamServiceAway", service="inference"}', value: 1}
          - {labels: '{alertname="OpinionstreamStalled", topic="reviews"}', value: 1}

  - name: twenty minutes of backlog, with dead letters
    interval: 1m
    input_series:
      - *up
      - {series: 'opinionstream_consumer_lag{topic="reviews", partition="0"}', values: 120000x60}
      - {series: 'opinionstream_records_total{topic="reviews", outcome="analyzed"}', values: 0+5880x60}
      - {series: 'opinionstream_records_total{topic="reviews", outcome="dead_letter"}', values: 0+120x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 1h
        exp_samples:
          - {labels: '{alertname="OpinionstreamFallingBehind"}', value: 1}
          - {labels: '{alertname="OpinionstreamDeadLetters", topic="reviews"}', value: 1}

  - name: a stuck rollout, with a restarting worker and no Redis
    interval: 1m
    input_series:
      - *up
      - {series: opinionstream_assignments_total, values: 0+2x70}
      - {series: opinionstream_cache_failures_total, values: 0+5x70}
      - {series: 'opinionstream_model_info{model="old", pod="a"}', values: 1x70}
      - {series: 'opinionstream_model_info{model="new", pod="b"}', values: 1x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="OpinionstreamRebalancing"}', value: 1}
          - {labels: '{alertname="OpinionstreamCacheFailing"}', value: 1}
          - {labels: '{alertname="OpinionstreamMixedModels"}', value: 1}

  - name: negative aspects go from 40% to 70%
    interval: 1m
    input_series:
      - *up
      - {series: 'opinionstream_labels_total{task="aspect", label="positive"}', values: 0+60x240 14430+30x120}
      - {series: 'opinionstream_labels_total{task="aspect", label="negative"}', values: 0+40x240 9670+70x120}
    promql_expr_test:
      - expr: *firing
        eval_time: 6h
        exp_samples: [{labels: '{alertname="OpinionstreamLabelDrift", task="aspect"}', value: 1}]

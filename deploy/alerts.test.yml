# promtool test rules deploy/alerts.test.yml
rule_files: [alerts.yml]
tests:
  # Ten quiet minutes, and then everything goes wrong.
  - interval: 1m
    input_series:
      - { series: sayso_oldest_pending_seconds, values: 3000+60x30 }
      - { series: sayso_failing_deliveries, values: 0 1 1 0x7 1x20 }
      - { series: 'sayso_audit_events_total{event="delivery_failed"}', values: 0x10 1x20 }
      - { series: sayso_failing_notices, values: 0 1 0x8 1x20 }
      - { series: sayso_database_up, values: 1 0 1x8 0x20 }
    promql_expr_test:
      - expr: count(count_over_time(ALERTS{alertstate="firing"}[10m]))
        eval_time: 10m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - { labels: '{alertname="SaysoRequestWaiting"}', value: 1 }
          - { labels: '{alertname="SaysoDeliveriesFailing"}', value: 1 }
          - { labels: '{alertname="SaysoDeliveryGivenUp"}', value: 1 }
          - { labels: '{alertname="SaysoNoticesFailing"}', value: 1 }
          - { labels: '{alertname="SaysoDatabaseDown"}', value: 1 }

# Prometheus alert rules. Every replica reports the same gauges, hence `max`.
groups:
  - name: sayso
    rules:
      - alert: SaysoRequestWaiting
        expr: max(sayso_oldest_pending_seconds) > 3600
        labels: { severity: warning }
        annotations:
          summary: A request has waited over an hour. `sayso requests --status pending` lists it.
      - alert: SaysoDeliveriesFailing
        expr: max(sayso_failing_deliveries) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: An agent is not taking its callbacks. `sayso deliveries --status pending` says why.
      - alert: SaysoDeliveryGivenUp
        expr: sum(increase(sayso_audit_events_total{event="delivery_failed"}[30m])) > 0
        labels: { severity: critical }
        annotations:
          summary: A callback failed for good or is unknown, so its agent may be stranded. See `sayso deliveries`.
      - alert: SaysoNoticesFailing
        expr: max(sayso_failing_notices) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: People are not being told of a waiting request. `sayso doctor` tries each channel.
      - alert: SaysoDatabaseDown
        expr: min(sayso_database_up) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: A replica cannot write to the database, so it accepts and decides nothing.
      - alert: SaysoRecordsUnreadable
        expr: max(sayso_unreadable_records) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A stored request or job cannot be read, and was set aside. The log names it.
      - alert: SaysoStreamBehind
        expr: min_over_time(sayso_unstreamed_rows[10m]) > 1000
        labels: { severity: warning }
        annotations:
          summary: The collector is not taking the audit stream. The log says why.

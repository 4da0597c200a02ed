# Every process reads the queue's gauges from the same table, hence max; counters are per process, hence sum.
groups:
  - name: goldless
    rules:
      - alert: GoldlessProcessDown
        # A target is recognized by the metrics that it has served, or by its job's name if it has never responded.
        expr: >-
          up == 0 and on (job, instance) last_over_time(goldless_database_up[1d])
          or up{job=~".*goldless.*"} == 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not responding to scrapes. Check its log."

      - alert: GoldlessAbsent
        expr: absent(goldless_database_up)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No goldless process is being scraped. Check the service, then Prometheus's targets.

      - alert: GoldlessApiAbsent
        expr: absent(goldless_api_up) and on () goldless_database_up
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Workers are being scraped, but no API is. Check the API's log, then Prometheus's targets.

      - alert: GoldlessDatabaseDown
        expr: min(goldless_database_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The job table cannot be read, so new jobs get 503. Check the database and its disk.

      - alert: GoldlessNoWorkers
        expr: max(goldless_queue_oldest_seconds) > 120 and max(goldless_jobs_running) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Jobs are queued and none is running. Start a worker, or check that workers reach the queue.

      - alert: GoldlessQueueSlow
        expr: >-
          max by (lane) (goldless_queue_oldest_seconds{lane="quick"}) > 60
          or max by (lane) (goldless_queue_oldest_seconds{lane="long"}) > 1800
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The oldest job in the {{ $labels.lane }} queue exceeds its wait threshold. Add workers.

      - alert: GoldlessQueueFull
        expr: sum(increase(goldless_http_requests_total{status="429"}[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Jobs are being rejected with HTTP 429. Add workers, or raise GOLDLESS_MAX_QUEUE.

      - alert: GoldlessServerErrors
        expr: >-
          sum(rate(goldless_http_requests_total{status=~"5..", route=~"/v1/.*"}[5m]))
          / sum(rate(goldless_http_requests_total{route=~"/v1/.*"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of API requests return 5xx. Check the API's log.

      - alert: GoldlessJobsFailing
        # A series appears with its first job, which increase() would miss, so a new series counts with its whole value.
        expr: >-
          (
            sum(
              (goldless_jobs_total{status="failed"} unless goldless_jobs_total offset 30m)
              or increase(goldless_jobs_total{status="failed"}[30m])
            ) > 2
          )
          / sum((goldless_jobs_total unless goldless_jobs_total offset 30m) or increase(goldless_jobs_total[30m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 10% of jobs fail. Each gives its reason in GET /v1/jobs?status=failed.

      - alert: GoldlessJobsRetried
        expr: sum(increase(goldless_job_retries_total[30m])) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over 10 attempts were retried in 30 minutes. Check for workers killed by the OOM killer.

      - alert: GoldlessVerdictsUnusable
        expr: >-
          sum(increase(goldless_verdicts_total{usable="false"}[1h])) / sum(increase(goldless_verdicts_total[1h])) > 0.5
          and sum(increase(goldless_verdicts_total[1h])) > 20
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Most results are unusable. A client's data may have changed; the dashboard shows the findings.

      - alert: GoldlessWebhookAbandoned
        # The series appears with the first webhook abandoned, which increase() alone would miss.
        expr: >-
          sum(
            increase(goldless_webhooks_total{outcome="abandoned"}[1h]) > 0
            or goldless_webhooks_total{outcome="abandoned"} unless goldless_webhooks_total offset 1h
          )
        labels: {severity: warning}
        annotations:
          summary: Webhook retries were exhausted, so a client may not know that its job ended. Check the receiver.

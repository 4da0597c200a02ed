# promtool test rules alerts.test.yml. Each case lists every alert that fires, so it also shows that no other does.
rule_files: [alerts.yml]

tests:
  - name: a busy, healthy service
    interval: 1m
    input_series:
      - {series: 'up{job="goldless"}', values: 1x120}
      - {series: 'goldless_database_up', values: 1x120}
      - {series: 'goldless_api_up', values: 1x120}
      - {series: 'goldless_queue_oldest_seconds{lane="long"}', values: 900x120}
      - {series: 'goldless_jobs_running{lane="long"}', values: 2x120}
      - {series: 'goldless_jobs_total{status="succeeded"}', values: 0+100x120}
      - {series: 'goldless_jobs_total{status="failed"}', values: 0+5x120}
      - {series: 'goldless_http_requests_total{route="/v1/jobs", status="202"}', values: 0+1000x120}
      - {series: 'goldless_http_requests_total{route="/v1/jobs", status="503"}', values: 0+5x120}
      - {series: 'goldless_http_requests_total{route="/readyz", status="503"}', values: 0+100x120}
      - {series: 'goldless_verdicts_total{usable="true"}', values: 0+70x120}
      - {series: 'goldless_verdicts_total{usable="false"}', values: 0+30x120}
      - {series: 'goldless_webhooks_total{outcome="abandoned"}', values: 3x120}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []

  - name: one failure under low traffic
    interval: 1m
    input_series:
      - {series: 'goldless_database_up', values: 1x120}
      - {series: 'goldless_api_up', values: 1x120}
      - {series: 'goldless_jobs_total{status="failed"}', values: 0x20 1x40}
      - {series: 'goldless_verdicts_total{usable="false"}', values: 0x20 1x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: []

  - name: a process stops responding
    interval: 1m
    input_series:
      - {series: 'goldless_database_up', values: 1x120}
      - {series: 'goldless_api_up', values: 1x120}
      - {series: 'up{job="goldless"}', values: 1 1 0x10}
      - {series: 'up{job="other"}', values: 0x12}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="GoldlessProcessDown"}', value: 1}]

  - name: nothing is scraped
    interval: 1m
    input_series:
      - {series: 'goldless_database_up', values: 1 1 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="GoldlessAbsent"}', value: 1}]

  - name: one process cannot reach the database
    interval: 1m
    input_series:
      - {series: 'goldless_api_up', values: 1x120}
      - {series: 'goldless_database_up{instance="a"}', values: 1x12}
      - {series: 'goldless_database_up{instance="b"}', values: 1 1 0x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="GoldlessDatabaseDown"}', value: 1}]

  - name: jobs are queued and none runs
    interval: 1m
    input_series:
      - {series: 'goldless_database_up', values: 1x120}
      - {series: 'goldless_api_up', values: 1x120}
      - {series: 'goldless_queue_oldest_seconds{lane="long"}', values: 0+60x12}
      - {series: 'goldless_jobs_running{lane="long"}', values: 0x12}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="GoldlessNoWorkers"}', value: 1}]

  - name: jobs wait in the quick queue for minutes
    interval: 1m
    input_series:
      - {series: 'goldless_database_up', values: 1x120}
      - {series: 'goldless_api_up', values: 1x120}
      - {series: 'goldless_queue_oldest_seconds{lane="quick"}', values: 90x20}
      - {series: 'goldless_jobs_running{lane="quick"}', values: 3x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="GoldlessQueueSlow"}', value: 1}]

  - name: a full queue rejects jobs
    interval: 1m
    input_series:
      - {series: 'goldless_database_up', values: 1x120}
      - {series: 'goldless_api_up', values: 1x120}
      - {series: 'goldless_http_requests_total{route="/v1/jobs", status="429"}', values: 0+1x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="GoldlessQueueFull"}', value: 1}]

  - name: requests fail
    interval: 1m
    input_series:
      - {series: 'goldless_database_up', values: 1x120}
      - {series: 'goldless_api_up', values: 1x120}
      - {series: 'goldless_http_requests_total{route="/v1/jobs", status="202"}', values: 0+95x20}
      - {series: 'goldless_http_requests_total{route="/v1/jobs", status="503"}', values: 0+5x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{alertname="GoldlessServerErrors"}', value: 1}]

  - name: jobs fail
    interval: 1m
    input_series:
      - {series: 'goldless_database_up', values: 1x120}
      - {series: 'goldless_api_up', values: 1x120}
      - {series: 'goldless_jobs_total{status="succeeded"}', values: 0+4x40}
      - {series: 'goldless_jobs_total{status="failed"}', values: 0+1x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{alertname="GoldlessJobsFailing"}', value: 1}]

  - name: workers crash repeatedly
    interval: 1m
    input_series:
      - {series: 'goldless_database_up', values: 1x120}
      - {series: 'goldless_api_up', values: 1x120}
      - {series: 'goldless_job_retries_total', values: 0+1x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{alertname="GoldlessJobsRetried"}', value: 1}]

  - name: most results are unusable
    interval: 1m
    input_series:
      - {series: 'goldless_database_up', values: 1x120}
      - {series: 'goldless_api_up', values: 1x120}
      - {series: 'goldless_verdicts_total{usable="true"}', values: 0+1x70}
      - {series: 'goldless_verdicts_total{usable="false"}', values: 0+2x70}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 60m
        exp_samples: [{labels: '{alertname="GoldlessVerdictsUnusable"}', value: 1}]

  - name: the first webhook is abandoned
    interval: 1m
    input_series:
      - {series: 'goldless_database_up', values: 1x120}
      - {series: 'goldless_api_up', values: 1x120}
      - {series: 'goldless_webhooks_total{outcome="abandoned"}', values: _x70 1x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: '{alertname="GoldlessWebhookAbandoned"}', value: 1}]

  - name: another webhook is abandoned
    interval: 1m
    input_series:
      - {series: 'goldless_database_up', values: 1x120}
      - {series: 'goldless_api_up', values: 1x120}
      - {series: 'goldless_webhooks_total{outcome="abandoned"}', values: 1x70 2x20}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples: [{labels: '{alertname="GoldlessWebhookAbandoned"}', value: 1}]

  - name: the API is down and a worker is up
    interval: 1m
    input_series:
      - {series: 'goldless_database_up{instance="worker"}', values: 1x120}
      - {series: 'goldless_database_up{instance="api"}', values: 1 1 stale}
      - {series: 'goldless_api_up{instance="api"}', values: 1 1 stale}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="GoldlessApiAbsent"}', value: 1}]

  - name: a process stops responding in a scrape job of another name
    interval: 1m
    input_series:
      - {series: 'goldless_database_up', values: 1x120}
      - {series: 'goldless_api_up', values: 1x120}
      - {series: 'goldless_database_up{job="pods", instance="a"}', values: 1 1 stale}
      - {series: 'up{job="pods", instance="a"}', values: 1 1 0x20}
      - {series: 'up{job="pods", instance="unrelated"}', values: 0x22}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{alertname="GoldlessProcessDown"}', value: 1}]

  - name: each failure is the first of its series
    interval: 1m
    input_series:
      - {series: 'goldless_database_up', values: 1x120}
      - {series: 'goldless_api_up', values: 1x120}
      - {series: 'goldless_jobs_total{status="succeeded"}', values: 500x120}
      - {series: 'goldless_jobs_total{status="failed", analysis="fit"}', values: _x60 1x60}
      - {series: 'goldless_jobs_total{status="failed", analysis="compare"}', values: _x60 1x60}
      - {series: 'goldless_jobs_total{status="failed", analysis="plan"}', values: _x60 1x60}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples: [{labels: '{alertname="GoldlessJobsFailing"}', value: 1}]

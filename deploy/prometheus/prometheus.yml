global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: goldless
    # Compose's DNS gives one address for each replica. Each counts its own jobs, so each must be scraped.
    dns_sd_configs:
      - names: [api, worker]
        type: A
        port: 8000

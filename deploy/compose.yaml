# See docs/deployment.md. Every port is published on loopback only; put a TLS proxy in front of the API.
name: goldless

x-goldless: &goldless
  image: goldless:0.1.0
  pull_policy: never
  build: ..
  init: true
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres: {condition: service_healthy}

x-database: &database
  GOLDLESS_DATABASE_URL: postgresql://goldless@postgres/goldless
  PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in deploy/.env}

services:
  api:
    <<: *goldless
    command: [serve]
    environment:
      <<: *database
      GOLDLESS_WORKERS: "0"
    ports: ["127.0.0.1:8000:8000"]
    stop_grace_period: 20s

  worker:
    <<: *goldless
    command: [worker]
    environment:
      <<: *database
      GOLDLESS_WORKERS: "2"
      GOLDLESS_DRAIN_SECONDS: "60"
      GOLDLESS_METRICS_HOST: 0.0.0.0
      # The port that the image's HEALTHCHECK requests; a worker's metrics server responds on any path.
      GOLDLESS_METRICS_PORT: "8000"
    deploy: {replicas: 2}
    stop_grace_period: 75s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: goldless
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in deploy/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=goldless]
      interval: 5s
      retries: 12

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?Set GRAFANA_PASSWORD in deploy/.env}
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/goldless.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/goldless.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/goldless.json:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

volumes:
  postgres:
  prometheus:
  grafana:

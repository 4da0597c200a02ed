apiVersion: 1
providers:
  - name: goldless
    type: file
    options:
      path: /etc/grafana/dashboards

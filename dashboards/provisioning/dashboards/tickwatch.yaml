apiVersion: 1
providers:
  - name: tickwatch
    folder: tickwatch
    type: file
    options:
      # Copy the three JSON files here.
      path: /var/lib/grafana/dashboards/tickwatch

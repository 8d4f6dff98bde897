apiVersion: 1
datasources:
  - name: Prometheus (tickwatch)
    uid: tickwatch-prometheus
    type: prometheus
    access: proxy
    url: http://prometheus:9090
    jsonData:
      # Grafana sizes its rate windows by this, so it must be the scrape interval.
      timeInterval: 30s

# Not needed if Grafana already has a Prometheus data source that scrapes tickwatch.
apiVersion: 1
datasources:
  - name: Prometheus (tickwatch)
    uid: tickwatch-prometheus
    type: prometheus
    access: proxy
    url: http://127.0.0.1:9090
    jsonData:
      # Grafana sizes its rate windows by this, so it must be the scrape interval.
      timeInterval: 30s

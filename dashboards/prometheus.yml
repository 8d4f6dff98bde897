# Merge this into your Prometheus config. Paths are relative to that file.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - tickwatch.rules.yml

scrape_configs:
  # The rules find tickwatch by this name. Give a second, separate tickwatch its own, such as tickwatch-staging.
  - job_name: tickwatch
    # The file holds a token with the `read` scope. Leave this out if tickwatch has no tokens.
    authorization:
      type: Bearer
      credentials_file: tickwatch.token
    static_configs:
      # List every replica, not a load balancer in front of them.
      - targets: ["127.0.0.1:9630"]

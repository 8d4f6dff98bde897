global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [tickwatch.rules.yml]

scrape_configs:
  - job_name: tickwatch
    authorization: {credentials_file: /run/secrets/read_token}
    static_configs:
      - targets: ["tickwatch:9630"]

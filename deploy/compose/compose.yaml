# It takes four secrets from `.env`, which docs/install.md shows how to make.
name: tickwatch

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  tickwatch:
    <<: *service
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    read_only: true
    mem_limit: 1g
    tmpfs: [/tmp]
    ports: ["127.0.0.1:9630:9630"]
    environment:
      TICKWATCH_INGEST_TOKEN: ${TICKWATCH_INGEST_TOKEN:?set it in .env}
      TICKWATCH_READ_TOKEN: ${TICKWATCH_READ_TOKEN:?set it in .env}
      TICKWATCH_ADMIN_TOKEN: ${TICKWATCH_ADMIN_TOKEN:?set it in .env}
      TICKWATCH_EXTERNAL_URL: ${TICKWATCH_EXTERNAL_URL:-}
    volumes:
      # The folder, since a mounted file does not follow an editor that saves by renaming.
      - ../config:/etc/tickwatch:ro
      - tickwatch:/var/lib/tickwatch

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=31d
    ports: ["127.0.0.1:9090:9090"]
    secrets: [read_token]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../../alerts/tickwatch.rules.yml:/etc/prometheus/tickwatch.rules.yml:ro
      - prometheus:/prometheus

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/tickwatch/fleet.json
    volumes:
      - ./datasource.yaml:/etc/grafana/provisioning/datasources/tickwatch.yaml:ro
      - ../../dashboards/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../../dashboards:/var/lib/grafana/dashboards/tickwatch:ro
      - grafana:/var/lib/grafana

secrets:
  read_token: {environment: TICKWATCH_READ_TOKEN}

volumes:
  tickwatch:
  prometheus:
  grafana:

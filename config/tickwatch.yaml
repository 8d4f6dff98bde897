# yaml-language-server: $schema=schema.json
# An example that runs as it is:  tickwatch serve --config config/tickwatch.yaml
# docs/configuration.md has every key. Any value can hold ${VAR}, ${VAR:-default} or ${file:PATH}.

listen: 127.0.0.1:9630
database: sqlite://tickwatch.db
retention: 30d

# Listening beyond loopback needs tokens. Make each with `openssl rand -hex 24`.
# tokens:
#   - {token: "${INGEST_TOKEN}", scope: ingest}
#   - {token: "${READ_TOKEN}", scope: read}
#   - {token: "${ADMIN_TOKEN}", scope: admin}

# Settings for every job. Without a zone, this machine's applies.
defaults:
  timezone: UTC

jobs:
  # Report with:  curl http://127.0.0.1:9630/ping/heartbeat
  # It is missed 15 seconds after the last ping.
  - name: heartbeat
    every: 10s
    grace: 5s

  - name: backup
    cron: "30 3 * * *"
    timeout: 2h
    owner: platform

  - name: settlement
    cron: "0 0 2 * * ?"
    dialect: spring
    timezone: Asia/Shanghai
    owner: payments
    pool: scheduling
    expect: {processed: {min: 1}}

# Jobs that share threads. A miss then names the job that held them.
pools:
  - {name: scheduling, size: 1}

# Events can come from a log instead of by HTTP.
# logs:
#   - {name: app, path: /var/log/app/events*.log, format: events}

# With no receivers, alerts show in the pages, the log, the API and the metrics.
# receivers:
#   - name: ops
#     email: {smtp: "smtp://localhost:1025", from: tickwatch@example.com, to: [ops@example.com]}
#   - name: hook
#     webhook: {url: "http://127.0.0.1:8000/alerts"}

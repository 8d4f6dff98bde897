defaults: {timezone: Europe/Berlin}
pools:
  - {name: scheduling, size: 1, for: 20s}
jobs:
  - {name: settlement, cron: "0 0 2 * * ?", dialect: spring, timezone: Asia/Shanghai, owner: payments, description: "Settles the day's card payments."}
  - {name: database-backup, cron: "30 3 * * *", owner: platform}
  - {name: issue-coupons, cron: "0 0 9 * * ? *", owner: growth}
  - {name: search-index, cron: "0 15 */4 * * ?", dialect: xxl-job, owner: search}
  - {name: extract-orders, cron: "0 4 * * *", owner: data, labels: {tier: gold}}
  - {name: load-warehouse, cron: "0 5 * * *", owner: data, depends_on: extract-orders, expect: {rows: {min: 1}}}
  - {name: 库存对账, cron: "0 30 1 * * ?", dialect: spring, timezone: Asia/Shanghai, owner: 仓储}
  - {name: renew-certificates, cron: "Mon *-*-* 06:00", dialect: systemd, owner: platform}
  - {name: clean-sessions, cron: "20 * * * *", owner: platform}
  - {name: exchange-rates, cron: "*/15 * * * *", owner: payments}
  # These register their own schedules, as they are too frequent to have a month of history.
  - {name: sales-report, pool: scheduling, owner: finance}
  - {name: reconcile, pool: scheduling, owner: finance, grace: 30s}
  - {name: send-invoices, owner: payments, runbook: "Check the mail relay first."}
  - {name: sync-inventory, grace: 10s, owner: 仓储}

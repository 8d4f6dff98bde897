retention: ${RETENTION}
defaults: {timezone: UTC}
jobs:
  - {name: aged, cron: "0 12 20 1 *", grace: 1m}
  - {name: creeping, slow_factor: 100}
  - {name: gone, cron: "0,2,5 2 * * 1", grace: 1m, owner: payments, labels: {tier: gold}, runbook: Call the bank}
  - {name: hiccup, cron: "0-2 2 * * 1", grace: 2m}
  - {name: never, cron: "0 2 * * 1", grace: 1m}
  - {name: locked-out, cron: "0 2 * * 1", grace: 1m}
  - {name: overrun, cron: "0,3 2 * * 1", grace: 1m}
  - {name: steady, concurrency: allow}
  - {name: slow, concurrency: allow}
  - {name: hog, pool: workers}
  - {name: starved, cron: "0 2 * * 1", grace: 2m, pool: workers}
  - {name: dead-1, cron: "3 2 * * 1", grace: 1m}
  - {name: dead-2, cron: "3 2 * * 1", grace: 1m}
  - {name: dead-3, cron: "3 2 * * 1", grace: 1m}
  - {name: everywhere, cron: "0 2 * * 1", grace: 1m, hosts: [web-1, web-2]}
  - {name: stuck, timeout: 1m}
  - {name: twice, cron: "0 2 * * 1"}
  - {name: short-of-shards, cron: "0 2 * * 1"}
  - {name: uneven, cron: "0 2 * * 1"}
  - {name: wrong-zone, cron: "0 10 * * 0", timezone: Asia/Shanghai, grace: 1m}
  - {name: wrong-dialect, cron: "0 0 2 ? * 1", dialect: quartz, grace: 1m}
  - {name: empty, expect: {rows: {min: 1}}}
  - {name: hasty, min_duration: 1m}
  - {name: after-failed, depends_on: [broken]}
  - {name: after-missed, depends_on: [never]}
  - {name: after-running, depends_on: [long]}
  - {name: long, cron: "0 2 * * 1", grace: 1m}
  - {name: only-starts, reports_end: false}
  - {name: retrying, retries: 2}
  - {name: tolerant, cron: "0 2 * * 1", grace: 1m, misses: 3}
pools:
  - {name: workers, size: 1}
sources:
  - {name: shop, interval: 500ms, actuator: {url: "${STAND_IN}/shop", host: shop-1}}
  - {name: billing, interval: 500ms, actuator: {url: "${STAND_IN}/billing", host: billing-1, application: billing}}
receivers:
  - {name: chat, group_wait: 0s, remind: 0s, webhook: {url: "${STAND_IN}/chat"}}
  - {name: pager, group_wait: 0s, remind: 0s, match: [{job: [broken]}], webhook: {url: "${STAND_IN}/pager"}}
  - {name: ticket, group_wait: 0s, remind: 0s, match: [{job: [in-the-inbox]}], webhook: {url: "${STAND_IN}/ticket"}}
logs:
  - {name: app, path: app.log}
  - {name: old, path: old.log}

defaults: {timezone: UTC}
jobs:
  - {name: steady, concurrency: allow}
logs:
  - {name: app, path: app.log}
receivers:
  - {name: hook, group_wait: 0s, webhook: {url: "http://127.0.0.1:9"}}

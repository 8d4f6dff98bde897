# Replicas of one tickwatch must share a `job` label, and that label must contain "tickwatch".
groups:
  # tickwatch has judged these already, so they need no `for`, and the severity is its own.
  # Looking back two minutes keeps an alert open across a restart or a failed scrape.
  - name: tickwatch-jobs
    rules:
      - alert: TickwatchMissed
        expr: max by (job, kind, severity, job_name, host) (last_over_time(tickwatch_alert_firing{kind="missed"}[2m]))
        annotations:
          summary: "{{ $labels.job_name }} missed a run{{ with $labels.host }} on {{ . }}{{ end }}"
          runbook: docs/runbook.md#missed

      - alert: TickwatchSlow
        expr: max by (job, kind, severity, job_name, host) (last_over_time(tickwatch_alert_firing{kind="slow"}[2m]))
        annotations:
          summary: "{{ $labels.job_name }} is slow{{ with $labels.host }} on {{ . }}{{ end }}"
          runbook: docs/runbook.md#slow

      - alert: TickwatchFailing
        expr: max by (job, kind, severity, job_name, host) (last_over_time(tickwatch_alert_firing{kind="failing"}[2m]))
        annotations:
          summary: "{{ $labels.job_name }} is failing{{ with $labels.host }} on {{ . }}{{ end }}"
          runbook: docs/runbook.md#failing

      - alert: TickwatchClockSkew
        expr: max by (job, kind, severity, host, job_name) (last_over_time(tickwatch_alert_firing{kind="clock_skew"}[2m]))
        annotations:
          summary: "The clock of {{ or $labels.host $labels.job_name }} is wrong"
          runbook: docs/runbook.md#clock_skew

      - alert: TickwatchPoolSaturated
        expr: max by (job, kind, severity, pool, host) (last_over_time(tickwatch_alert_firing{kind="pool_saturated"}[2m]))
        annotations:
          summary: "Work waits for a thread of pool {{ $labels.pool }}{{ with $labels.host }} on {{ . }}{{ end }}"
          runbook: docs/runbook.md#pool_saturated

      - alert: TickwatchStuck
        expr: max by (job, kind, severity, job_name, host) (last_over_time(tickwatch_alert_firing{kind="stuck"}[2m]))
        annotations:
          summary: "{{ $labels.job_name }} has a run past its timeout{{ with $labels.host }} on {{ . }}{{ end }}"
          runbook: docs/runbook.md#stuck

      - alert: TickwatchOverlap
        expr: max by (job, kind, severity, job_name, host) (last_over_time(tickwatch_alert_firing{kind="overlap"}[2m]))
        annotations:
          summary: "{{ $labels.job_name }} has overlapping runs{{ with $labels.host }} on {{ . }}{{ end }}"
          runbook: docs/runbook.md#overlap

      - alert: TickwatchDuplicate
        expr: max by (job, kind, severity, job_name, host) (last_over_time(tickwatch_alert_firing{kind="duplicate"}[2m]))
        annotations:
          summary: "{{ $labels.job_name }} ran on two hosts for one fire time{{ with $labels.host }} on {{ . }}{{ end }}"
          runbook: docs/runbook.md#duplicate

      - alert: TickwatchShardMissing
        expr: max by (job, kind, severity, job_name, host) (last_over_time(tickwatch_alert_firing{kind="shard_missing"}[2m]))
        annotations:
          summary: "{{ $labels.job_name }} has shards that did not start{{ with $labels.host }} on {{ . }}{{ end }}"
          runbook: docs/runbook.md#shard_missing

      - alert: TickwatchShardSkew
        expr: max by (job, kind, severity, job_name, host) (last_over_time(tickwatch_alert_firing{kind="shard_skew"}[2m]))
        annotations:
          summary: "{{ $labels.job_name }} has one shard far slower than the rest{{ with $labels.host }} on {{ . }}{{ end }}"
          runbook: docs/runbook.md#shard_skew

      - alert: TickwatchWrongSchedule
        expr: max by (job, kind, severity, job_name, host) (last_over_time(tickwatch_alert_firing{kind="wrong_schedule"}[2m]))
        annotations:
          summary: "{{ $labels.job_name }} runs on another schedule than its own{{ with $labels.host }} on {{ . }}{{ end }}"
          runbook: docs/runbook.md#wrong_schedule

      - alert: TickwatchSlowing
        expr: max by (job, kind, severity, job_name, host) (last_over_time(tickwatch_alert_firing{kind="slowing"}[2m]))
        annotations:
          summary: "{{ $labels.job_name }} has been getting slower{{ with $labels.host }} on {{ . }}{{ end }}"
          runbook: docs/runbook.md#slowing

      - alert: TickwatchBadResult
        expr: max by (job, kind, severity, job_name, host) (last_over_time(tickwatch_alert_firing{kind="bad_result"}[2m]))
        annotations:
          summary: "{{ $labels.job_name }} succeeded with a bad result{{ with $labels.host }} on {{ . }}{{ end }}"
          runbook: docs/runbook.md#bad_result

      - alert: TickwatchUpstreamFailed
        expr: max by (job, kind, severity, job_name, host) (last_over_time(tickwatch_alert_firing{kind="upstream_failed"}[2m]))
        annotations:
          summary: "{{ $labels.job_name }} started without a successful upstream run{{ with $labels.host }} on {{ . }}{{ end }}"
          runbook: docs/runbook.md#upstream_failed

      - alert: TickwatchHostSilent
        expr: max by (job, kind, severity, host) (last_over_time(tickwatch_alert_firing{kind="host_silent"}[2m]))
        annotations:
          summary: "Host {{ $labels.host }} has gone silent"
          runbook: docs/runbook.md#host_silent

      - alert: TickwatchSourceDown
        expr: max by (job, kind, severity, source) (last_over_time(tickwatch_alert_firing{kind="source_down"}[2m]))
        annotations:
          summary: "Source {{ $labels.source }} cannot be read"
          runbook: docs/runbook.md#source_down

      # tickwatch's own alert resolves before a scrape can see it, so this counts jobs whose unobserved total rose.
      # increase() would miss the rise: the series begins at its first gap, and has no samples during one.
      - alert: TickwatchMonitorGap
        expr: |
          count by (job) (
            max by (job, job_name) (tickwatch_unobserved_runs_total)
            > (
              max by (job, job_name) (last_over_time(tickwatch_unobserved_runs_total[1d] offset 15m))
              or 0 * max by (job, job_name) (tickwatch_unobserved_runs_total)
                and on (job) last_over_time(tickwatch_jobs[1d] offset 15m)
            )
          )
        labels: {kind: monitor_gap, severity: warning}
        annotations:
          summary: "Fire times of {{ $value }} job(s) passed unobserved"
          runbook: docs/runbook.md#monitor_gap

      # Any kind that has no rule of its own in this file.
      - alert: TickwatchAlert
        expr: |
          max by (job, kind, severity, job_name, host, pool, source, receiver) (last_over_time(tickwatch_alert_firing{
            kind!~"missed|slow|failing|clock_skew|pool_saturated|stuck|overlap|duplicate",
            kind!~"shard_missing|shard_skew|wrong_schedule|slowing|bad_result|upstream_failed",
            kind!~"host_silent|source_down|monitor_gap|delivery_failing|store_down"
          }[2m]))
        annotations:
          summary: "{{ or $labels.job_name $labels.pool $labels.source $labels.receiver $labels.host $labels.job }}: {{ $labels.kind }}"
          runbook: "docs/runbook.md#{{ $labels.kind }}"

  # What tickwatch cannot be trusted to report through its own receivers.
  - name: tickwatch-health
    rules:
      - alert: TickwatchAbsent
        expr: absent(up{job=~".*tickwatch.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus has no tickwatch to scrape

      - alert: TickwatchDown
        expr: max by (job) (up{job=~".*tickwatch.*"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.job }} can be scraped"

      - alert: TickwatchReplicaDown
        expr: up{job=~".*tickwatch.*"} == 0 and on (job) up{job=~".*tickwatch.*"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Replica {{ $labels.instance }} cannot be scraped"

      - alert: TickwatchNoLeader
        expr: max by (job) (tickwatch_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.job }} is judging jobs or delivering"

      - alert: TickwatchSeveralLeaders
        expr: sum by (job) (tickwatch_leader) > 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} replicas of {{ $labels.job }} lead: check that they share one database"

      - alert: TickwatchStoreDown
        expr: tickwatch_store_up == 0
        for: 1m
        labels: {severity: critical, kind: store_down}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its database, and refuses events"

      - alert: TickwatchBadConfig
        expr: tickwatch_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has an invalid config file, and would not start again"

      # Attempts are summed, as each process counts its own. Failures are sought over 15 minutes because
      # a receiver that refuses the credentials is tried only every 10.
      - alert: TickwatchDeliveryFailing
        expr: |
          max by (job, receiver) (tickwatch_outbox_notices) > 0
          and sum by (job, receiver) (increase(tickwatch_delivery_attempts_total{result="failure"}[15m])) > 0
          unless sum by (job, receiver) (increase(tickwatch_delivery_attempts_total{result="success"}[5m])) > 0
        for: 5m
        labels: {kind: delivery_failing, severity: critical}
        annotations:
          summary: "Notices cannot be delivered to {{ $labels.receiver }}"

      # The second half is for a new process that dropped some before its first scrape.
      - alert: TickwatchNoticesDropped
        expr: |
          sum by (job, receiver) (
            increase(tickwatch_notices_dropped_total[1h]) > 0
            or (tickwatch_notices_dropped_total > 0 unless last_over_time(tickwatch_notices_dropped_total[1d] offset 1h))
          )
        labels: {severity: critical}
        annotations:
          summary: "Notices for {{ $labels.receiver }} were given up on"

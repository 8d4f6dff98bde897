rule_files: [tickwatch.rules.yml]
evaluation_interval: 1m

tests:
  - name: each kind fires its own rule, or else the catch-all
    interval: 1m
    input_series:
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="missed", severity="critical", job_name="backup"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="slow", severity="warning", job_name="backup"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="failing", severity="critical", job_name="backup", host="app-1"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="clock_skew", severity="warning", host="app-1"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="pool_saturated", severity="warning", pool="workers", host="app-1"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="stuck", severity="critical", job_name="backup"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="overlap", severity="warning", job_name="backup"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="duplicate", severity="warning", job_name="backup"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="shard_missing", severity="critical", job_name="backup"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="shard_skew", severity="warning", job_name="backup"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="wrong_schedule", severity="warning", job_name="backup"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="slowing", severity="warning", job_name="backup"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="bad_result", severity="warning", job_name="backup"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="upstream_failed", severity="warning", job_name="backup"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="host_silent", severity="critical", host="app-1"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="source_down", severity="critical", source="app"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="delivery_failing", severity="critical", receiver="ops"}
        values: 1 1
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="slow_new_kind", severity="warning", job_name="backup"}
        values: 1 1
    alert_rule_test:
      - eval_time: 1m
        alertname: TickwatchAlert
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: slow_new_kind, severity: warning, job_name: backup}
            exp_annotations: {summary: "backup: slow_new_kind", runbook: "docs/runbook.md#slow_new_kind"}
      - eval_time: 1m
        alertname: TickwatchMissed
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: missed, severity: critical, job_name: backup}
            exp_annotations: {summary: backup missed a run, runbook: "docs/runbook.md#missed"}
      - eval_time: 1m
        alertname: TickwatchSlow
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: slow, severity: warning, job_name: backup}
            exp_annotations: {summary: backup is slow, runbook: "docs/runbook.md#slow"}
      - eval_time: 1m
        alertname: TickwatchFailing
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: failing, severity: critical, job_name: backup, host: app-1}
            exp_annotations: {summary: backup is failing on app-1, runbook: "docs/runbook.md#failing"}
      - eval_time: 1m
        alertname: TickwatchClockSkew
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: clock_skew, severity: warning, host: app-1}
            exp_annotations: {summary: The clock of app-1 is wrong, runbook: "docs/runbook.md#clock_skew"}
      - eval_time: 1m
        alertname: TickwatchPoolSaturated
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: pool_saturated, severity: warning, pool: workers, host: app-1}
            exp_annotations: {summary: Work waits for a thread of pool workers on app-1, runbook: "docs/runbook.md#pool_saturated"}
      - eval_time: 1m
        alertname: TickwatchStuck
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: stuck, severity: critical, job_name: backup}
            exp_annotations: {summary: backup has a run past its timeout, runbook: "docs/runbook.md#stuck"}
      - eval_time: 1m
        alertname: TickwatchOverlap
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: overlap, severity: warning, job_name: backup}
            exp_annotations: {summary: backup has overlapping runs, runbook: "docs/runbook.md#overlap"}
      - eval_time: 1m
        alertname: TickwatchDuplicate
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: duplicate, severity: warning, job_name: backup}
            exp_annotations: {summary: backup ran on two hosts for one fire time, runbook: "docs/runbook.md#duplicate"}
      - eval_time: 1m
        alertname: TickwatchShardMissing
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: shard_missing, severity: critical, job_name: backup}
            exp_annotations: {summary: backup has shards that did not start, runbook: "docs/runbook.md#shard_missing"}
      - eval_time: 1m
        alertname: TickwatchShardSkew
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: shard_skew, severity: warning, job_name: backup}
            exp_annotations: {summary: backup has one shard far slower than the rest, runbook: "docs/runbook.md#shard_skew"}
      - eval_time: 1m
        alertname: TickwatchWrongSchedule
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: wrong_schedule, severity: warning, job_name: backup}
            exp_annotations: {summary: backup runs on another schedule than its own, runbook: "docs/runbook.md#wrong_schedule"}
      - eval_time: 1m
        alertname: TickwatchSlowing
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: slowing, severity: warning, job_name: backup}
            exp_annotations: {summary: backup has been getting slower, runbook: "docs/runbook.md#slowing"}
      - eval_time: 1m
        alertname: TickwatchBadResult
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: bad_result, severity: warning, job_name: backup}
            exp_annotations: {summary: backup succeeded with a bad result, runbook: "docs/runbook.md#bad_result"}
      - eval_time: 1m
        alertname: TickwatchUpstreamFailed
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: upstream_failed, severity: warning, job_name: backup}
            exp_annotations: {summary: backup started without a successful upstream run, runbook: "docs/runbook.md#upstream_failed"}
      - eval_time: 1m
        alertname: TickwatchHostSilent
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: host_silent, severity: critical, host: app-1}
            exp_annotations: {summary: Host app-1 has gone silent, runbook: "docs/runbook.md#host_silent"}
      - eval_time: 1m
        alertname: TickwatchSourceDown
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: source_down, severity: critical, source: app}
            exp_annotations: {summary: Source app cannot be read, runbook: "docs/runbook.md#source_down"}

  - name: replicas give one alert, which outlasts a failed scrape and then resolves
    interval: 1m
    input_series:
      - series: tickwatch_alert_firing{job="tickwatch", instance="a", kind="missed", severity="critical", job_name="backup"}
        values: 1 1 1 stale 1 stale
      - series: tickwatch_alert_firing{job="tickwatch", instance="b", kind="missed", severity="critical", job_name="backup"}
        values: 1 1 1 stale 1 stale
    alert_rule_test:
      - &missed
        eval_time: 1m
        alertname: TickwatchMissed
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: missed, severity: critical, job_name: backup}
            exp_annotations: {summary: backup missed a run, runbook: "docs/runbook.md#missed"}
      - {<<: *missed, eval_time: 3m}
      - {eval_time: 7m, alertname: TickwatchMissed}

  - name: a gap counts first and later rises, but not an old total on a new replica
    interval: 1m
    input_series:
      - {series: 'tickwatch_jobs{job="tickwatch", instance="a"}', values: 3x29 stale _x59}
      - {series: 'tickwatch_jobs{job="tickwatch", instance="b"}', values: _x90 3x30}
      - {series: 'tickwatch_unobserved_runs_total{job="tickwatch", instance="a", job_name="again"}', values: 2x29 stale}
      - {series: 'tickwatch_unobserved_runs_total{job="tickwatch", instance="b", job_name="again"}', values: _x90 3x30}
      - {series: 'tickwatch_unobserved_runs_total{job="tickwatch", instance="c", job_name="again"}', values: _x90 3x30}
      - {series: 'tickwatch_unobserved_runs_total{job="tickwatch", instance="b", job_name="first"}', values: _x90 1x30}
      - {series: 'tickwatch_unobserved_runs_total{job="tickwatch", instance="a", job_name="old"}', values: 5x29 stale}
      - {series: 'tickwatch_unobserved_runs_total{job="tickwatch", instance="b", job_name="old"}', values: _x90 5x30}
    alert_rule_test:
      - {eval_time: 5m, alertname: TickwatchMonitorGap}
      - {eval_time: 25m, alertname: TickwatchMonitorGap}
      - eval_time: 91m
        alertname: TickwatchMonitorGap
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: monitor_gap, severity: warning}
            exp_annotations: {summary: Fire times of 2 job(s) passed unobserved, runbook: "docs/runbook.md#monitor_gap"}
      - {eval_time: 106m, alertname: TickwatchMonitorGap}

  - name: one replica goes down, then both, then the targets are removed
    interval: 1m
    input_series:
      - {series: 'up{job="tickwatch", instance="a"}', values: 0x19 stale}
      - {series: 'up{job="tickwatch", instance="b"}', values: 1x9 0x9 stale}
      - {series: 'up{job="node", instance="c"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 9m, alertname: TickwatchDown}
      - eval_time: 9m
        alertname: TickwatchReplicaDown
        exp_alerts:
          - exp_labels: {job: tickwatch, instance: a, severity: warning}
            exp_annotations: {summary: Replica a cannot be scraped}
      - {eval_time: 19m, alertname: TickwatchReplicaDown}
      - {eval_time: 19m, alertname: TickwatchAbsent}
      - eval_time: 12m
        alertname: TickwatchDown
        exp_alerts:
          - exp_labels: {job: tickwatch, severity: critical}
            exp_annotations: {summary: No replica of tickwatch can be scraped}
      - eval_time: 25m
        alertname: TickwatchAbsent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Prometheus has no tickwatch to scrape}

  - name: a handover is quiet, but no leader and two leaders are not
    interval: 1m
    input_series:
      - {series: 'tickwatch_leader{job="tickwatch", instance="a"}', values: 1x4 0x14 1x9}
      - {series: 'tickwatch_leader{job="tickwatch", instance="b"}', values: 0x5 1x3 0x9 1x9}
    alert_rule_test:
      - {eval_time: 5m, alertname: TickwatchNoLeader}
      - {eval_time: 9m, alertname: TickwatchNoLeader}
      - {eval_time: 9m, alertname: TickwatchSeveralLeaders}
      - eval_time: 12m
        alertname: TickwatchNoLeader
        exp_alerts:
          - exp_labels: {job: tickwatch, severity: critical}
            exp_annotations: {summary: No replica of tickwatch is judging jobs or delivering}
      - eval_time: 25m
        alertname: TickwatchSeveralLeaders
        exp_alerts:
          - exp_labels: {job: tickwatch, severity: warning}
            exp_annotations: {summary: "2 replicas of tickwatch lead: check that they share one database"}

  - name: a healthy replica hides neither a lost store nor a bad config
    interval: 1m
    input_series:
      - {series: 'tickwatch_store_up{job="tickwatch", instance="a"}', values: 1x9}
      - {series: 'tickwatch_store_up{job="tickwatch", instance="b"}', values: 0x9}
      - {series: 'tickwatch_config_last_reload_successful{job="tickwatch", instance="a"}', values: 0x9}
      - {series: 'tickwatch_config_last_reload_successful{job="tickwatch", instance="b"}', values: 1x9}
    alert_rule_test:
      - eval_time: 1m
        alertname: TickwatchStoreDown
        exp_alerts:
          - exp_labels: {job: tickwatch, instance: b, severity: critical, kind: store_down}
            exp_annotations: {summary: "b cannot write to its database, and refuses events"}
      - {eval_time: 4m, alertname: TickwatchBadConfig}
      - eval_time: 5m
        alertname: TickwatchBadConfig
        exp_alerts:
          - exp_labels: {job: tickwatch, instance: a, severity: warning}
            exp_annotations: {summary: "a has an invalid config file, and would not start again"}

  - name: a receiver tried every ten minutes fails without a break, and a flaky or patient one does not
    interval: 1m
    input_series:
      - {series: 'tickwatch_outbox_notices{job="tickwatch", instance="a", receiver="denied"}', values: 0 1x28 0x5}
      - {series: 'tickwatch_outbox_notices{job="tickwatch", instance="b", receiver="denied"}', values: 0 1x28 0x5}
      - series: tickwatch_delivery_attempts_total{job="tickwatch", instance="a", receiver="denied", result="failure"}
        values: 0 1x9 2x9 3x14
      - series: tickwatch_delivery_attempts_total{job="tickwatch", instance="b", receiver="denied", result="failure"}
        values: 0x35
      - {series: 'tickwatch_outbox_notices{job="tickwatch", instance="a", receiver="flaky"}', values: 1x35}
      - series: tickwatch_delivery_attempts_total{job="tickwatch", instance="a", receiver="flaky", result="failure"}
        values: 0+1x35
      - series: tickwatch_delivery_attempts_total{job="tickwatch", instance="a", receiver="flaky", result="success"}
        values: 0+1x35
      - {series: 'tickwatch_outbox_notices{job="tickwatch", instance="a", receiver="patient"}', values: 1x35}
    alert_rule_test:
      - {eval_time: 5m, alertname: TickwatchDeliveryFailing}
      - &denied
        eval_time: 6m
        alertname: TickwatchDeliveryFailing
        exp_alerts:
          - exp_labels: {job: tickwatch, kind: delivery_failing, receiver: denied, severity: critical}
            exp_annotations: {summary: Notices cannot be delivered to denied}
      - {<<: *denied, eval_time: 20m}
      - {<<: *denied, eval_time: 22m}
      - {eval_time: 30m, alertname: TickwatchDeliveryFailing}

  - name: dropped notices show for an hour, even those from before a first scrape
    interval: 1m
    input_series:
      - {series: 'tickwatch_notices_dropped_total{job="tickwatch", instance="a", receiver="ops"}', values: 0x69 2x200}
      - {series: 'tickwatch_notices_dropped_total{job="tickwatch", instance="b", receiver="ops"}', values: _x150 1x120}
    alert_rule_test:
      - {eval_time: 69m, alertname: TickwatchNoticesDropped}
      - &dropped
        eval_time: 70m
        alertname: TickwatchNoticesDropped
        exp_alerts:
          - exp_labels: {job: tickwatch, receiver: ops, severity: critical}
            exp_annotations: {summary: Notices for ops were given up on}
      - {eval_time: 140m, alertname: TickwatchNoticesDropped}
      - {<<: *dropped, eval_time: 151m}
      - {eval_time: 215m, alertname: TickwatchNoticesDropped}

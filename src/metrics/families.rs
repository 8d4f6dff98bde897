//! Every metric. A test keeps the table in `docs/metrics.md` in step with this one.

use prometheus::proto::MetricType::{COUNTER, GAUGE, SUMMARY};

use super::figures::{Figures, JobFigures, PoolFigures, QUANTILES};
use super::{Family, Series};
use crate::model::{Kind, Name, Status};
use crate::monitor::{Deliveries, SourceStatus};
use crate::time::{Span, Timestamp};

const JOB: &[&str] = &["job_name"];
const POOL: &[&str] = &["pool", "host"];

fn jobs(series: &mut Series, value: fn(&JobFigures) -> Option<f64>) {
    series.jobs.iter().for_each(|job| series.add(&[&job.name], value(job)));
}

fn pools(all: &Figures, series: &mut Series, value: fn(&PoolFigures) -> Option<u32>) {
    series
        .part_of(&all.pools)
        .iter()
        .for_each(|site| series.add(&[&site.pool, &site.host], value(site).map(f64::from)));
}

fn sources(all: &Figures, series: &mut Series, value: fn(&SourceStatus) -> u64) {
    all.config.plan.sources.iter().for_each(|name| series.add(&[name], all.sources.get(name).map_or(0, value) as f64));
}

fn receivers(all: &Figures, series: &mut Series, result: &str, value: fn(&Deliveries) -> u64) {
    all.config
        .receivers
        .iter()
        .for_each(|each| series.add(&[&each.name, result], all.deliveries.get(&each.name).map_or(0, value) as f64));
}

fn text(name: &Option<Name>) -> &str {
    name.as_deref().unwrap_or_default()
}

macro_rules! families {
    ($($name:literal, $kind:ident, $labels:expr, $help:literal, $fill:expr;)*) => {
        pub static FAMILIES: &[Family] =
            &[$(Family { name: concat!("tickwatch_", $name), kind: $kind, labels: $labels, help: $help, fill: $fill }),*];
    };
}

families! {
    "alert_firing", GAUGE, &["kind", "severity", "job_name", "host", "pool", "source", "receiver"], "1 for each open alert.",
    |all, series| for (subject, kind, severity) in series.part_of(&all.alerts) {
        let about = [&subject.job, &subject.host, &subject.pool, &subject.source, &subject.receiver].map(text);
        series.add(&[kind.into(), severity.into(), about[0], about[1], about[2], about[3], about[4]], 1.0);
    };

    "job_info", GAUGE, &["job_name", "schedule", "timezone", "owner", "pool"], "1 for each job. One without a schedule has no schedule label.",
    |_, series| for job in series.jobs {
        series.add(&[&job.name, &job.schedule, job.zone.name(), text(&job.rules.owner), text(&job.rules.pool)], 1.0);
    };
    "runs_total", COUNTER, &["job_name", "status"], "Runs that are over. Statuses other than success and failure appear with their first run.",
    |_, series| for job in series.jobs {
        for (status, count) in Status::FINAL.into_iter().zip(job.runs).filter(|(status, count)| status.worked() || *count > 0) {
            series.add(&[&job.name, status.into()], count as f64);
        }
    };
    "expected_runs_total", COUNTER, JOB, "Fire times that were owed, counted when they are judged.",
    |_, series| jobs(series, |job| Some(job.expected as f64));
    "missed_runs_total", COUNTER, JOB, "Fire times with no run by their deadline.",
    |_, series| jobs(series, |job| Some(job.missed as f64));
    "unobserved_runs_total", COUNTER, JOB, "Fire times that passed while tickwatch could not see. Appears with the first.",
    |_, series| jobs(series, |job| (job.unobserved > 0).then_some(job.unobserved as f64));
    "run_duration_seconds", SUMMARY, JOB, "Durations. The quantiles are of the last 50 clean successes.",
    |_, series| for job in series.jobs.iter().filter(|job| job.measured > 0) {
        let quantiles = QUANTILES.into_iter().zip(job.quantiles.into_iter().flatten().map(Span::secs_f64));
        series.add_summary(&[&job.name], job.measured, job.total_duration.secs_f64(), quantiles);
    };
    "last_duration_seconds", GAUGE, JOB, "The duration of the latest run.",
    |_, series| jobs(series, |job| job.last_duration.map(Span::secs_f64));
    "baseline_duration_seconds", GAUGE, JOB, "The median of the last 20 clean successes, once there are five.",
    |_, series| jobs(series, |job| job.baseline.map(Span::secs_f64));
    "slow_limit_seconds", GAUGE, JOB, "The duration past which a run is slow.",
    |_, series| jobs(series, |job| job.slow_limit.map(Span::secs_f64));
    "start_delay_seconds", GAUGE, JOB, "How long after its fire time the latest run started.",
    |_, series| jobs(series, |job| job.start_delay.map(Span::secs_f64));
    "last_success_timestamp_seconds", GAUGE, JOB, "When the latest success ended.",
    |_, series| jobs(series, |job| job.last_success.map(Timestamp::secs_f64));
    "next_run_timestamp_seconds", GAUGE, JOB, "The next fire time that is owed.",
    |_, series| jobs(series, |job| job.next_run.map(Timestamp::secs_f64));
    "consecutive_failures", GAUGE, JOB, "Failures in a row, on the shard or host that has most.",
    |_, series| jobs(series, |job| Some(job.failures.into()));
    "running", GAUGE, JOB, "Open runs.",
    |_, series| jobs(series, |job| Some(job.running as f64));

    "clock_skew_seconds", GAUGE, &["host"], "The host's clock less tickwatch's.",
    |all, series| series.part_of(&all.hosts).iter().for_each(|(host, _, skew)| series.add(&[host], skew.map(Span::secs_f64)));
    "host_last_seen_timestamp_seconds", GAUGE, &["host"], "When the host last reported.",
    |all, series| series.part_of(&all.hosts).iter().for_each(|(host, heard, _)| series.add(&[host], heard.secs_f64()));
    "pool_size", GAUGE, POOL, "The pool's threads.",
    |all, series| pools(all, series, |site| site.size);
    "pool_active", GAUGE, POOL, "Busy threads, by the latest sample or else by open runs.",
    |all, series| pools(all, series, |site| Some(site.active));
    "pool_queued", GAUGE, POOL, "Tasks that are due and waiting, where samples say.",
    |all, series| pools(all, series, |site| site.queued);

    "build_info", GAUGE, &["version"], "1, with tickwatch's version.",
    |_, series| series.add(&[env!("CARGO_PKG_VERSION")], 1.0);
    "leader", GAUGE, &[], "1 on the process that judges and delivers.",
    |all, series| series.add(&[], f64::from(all.is_leader));
    "store_up", GAUGE, &[], "0 while this process cannot do its job: its writes fail or hang, or no replica leads.",
    |all, series| series.add(&[], f64::from(all.store_ok));
    "config_last_reload_successful", GAUGE, &[], "0 while the config file is invalid and the old settings run on.",
    |all, series| series.add(&[], f64::from(all.config_ok));
    "set_aside_total", COUNTER, &[], "Stored records, inputs and settings that this process could not use, and has set aside.",
    |all, series| series.add(&[], all.set_aside as f64);
    "log_lines_dropped_total", COUNTER, &[], "Lines of this process's own log that were dropped, because its standard error was not read.",
    |_, series| series.add(&[], crate::logging::dropped_lines() as f64);
    "worker_restarts_total", COUNTER, &["worker"], "Deaths of a worker of this process, such as a courier. Appears with the first.",
    |all, series| all.workers.iter().for_each(|worker| series.add(&[&worker.name], worker.restarts as f64));
    "jobs", GAUGE, &[], "Jobs that are watched.",
    |all, series| series.add(&[], all.jobs.len() as f64);
    "events_total", COUNTER, &["result"], "Events that this process has accepted or rejected.",
    |all, series| [("accepted", all.events.0), ("rejected", all.events.1)].into_iter().for_each(|(result, count)| series.add(&[result], count as f64));
    "dropped_total", COUNTER, &["reason"], "What was taken in and then not kept, because of a limit or a token's scope.",
    |all, series| all.dropped.iter().for_each(|(reason, count)| series.add(&[reason], *count as f64));
    "source_up", GAUGE, &["source"], "1 while a log or polled source can be read.",
    |all, series| for name in &all.config.plan.sources {
        let down = all.alerts.iter().any(|(subject, kind, _)| *kind == Kind::SourceDown && subject.source.as_ref() == Some(name));
        series.add(&[name], f64::from(!down));
    };
    "source_lines_total", COUNTER, &["source"], "Log lines that this process has read.",
    |all, series| sources(all, series, |source| source.lines);
    "source_rejected_total", COUNTER, &["source"], "Log lines that this process has skipped as invalid.",
    |all, series| sources(all, series, |source| source.rejected);
    "delivery_attempts_total", COUNTER, &["receiver", "result"], "Messages that this process has tried to send, by success or failure.",
    |all, series| {
        receivers(all, series, "success", |counts| counts.delivered);
        receivers(all, series, "failure", |counts| counts.failed);
    };
    "notices_dropped_total", COUNTER, &["receiver"], "Notices that this process has given up on.",
    |all, series| receivers(all, series, "", |counts| counts.dropped);
    "outbox_notices", GAUGE, &["receiver"], "Notices that wait to be delivered.",
    |all, series| for each in &all.config.receivers {
        series.add(&[&each.name], all.queued.as_ref().map(|queued| queued.get(each.name.as_str()).copied().unwrap_or(0) as f64));
    };
}

//! `status`, `runs` and `alerts`: what a running server knows.

use std::process::ExitCode;

use serde_json::json;

use super::client;
use super::next::wall_time;
use super::table::{RUN_HEADER, run_cells, span_cell, table};
use crate::model::text::{counted, printable};
use crate::schedule::Zone;
use crate::time::Timestamp;
use crate::views::{AlertView, JobView, RunView, segment};

#[derive(clap::Args)]
pub struct StatusArgs {
    /// The retired jobs, in place of the others
    #[arg(long)]
    retired: bool,
    #[command(flatten)]
    server: client::Args,
}

#[derive(clap::Args)]
pub struct RunsArgs {
    job: String,
    /// How many, the latest first
    #[arg(short = 'n', long, default_value_t = 20)]
    limit: usize,
    #[command(flatten)]
    server: client::Args,
}

#[derive(clap::Args)]
pub struct AlertsArgs {
    /// Resolved ones too
    #[arg(short, long)]
    all: bool,
    /// Only this job's
    #[arg(long)]
    job: Option<String>,
    /// How many, the latest first [default: every open one, or 50 with --all]
    #[arg(short = 'n', long)]
    limit: Option<usize>,
    #[command(flatten)]
    server: client::Args,
}

fn zone(name: &str) -> Zone {
    name.parse().unwrap_or_else(|_| Zone::utc())
}

pub fn status(args: StatusArgs) -> anyhow::Result<ExitCode> {
    let client = args.server.connect()?;
    let path = if args.retired { "jobs?state=retired&" } else { "jobs?" };
    let mut jobs: Vec<JobView> = client.list(path, "jobs", usize::MAX)?;
    let mut alerts: Vec<AlertView> = client.list("alerts?", "alerts", usize::MAX)?;
    let Sources { sources } = client.get("sources")?;
    for Source { name, warning } in sources {
        if let Some(warning) = warning {
            eprintln!("warning: log {name}: {warning}");
        }
    }
    jobs.sort_by_key(|job| job.state);
    alerts.sort_by_key(|alert| std::cmp::Reverse(alert.severity));
    let row = |job: &JobView| {
        let time = |time: Option<Timestamp>| time.map_or("-".into(), |time| wall_time(&job.timezone, time));
        let next = job.schedule.as_ref().map_or("no schedule".into(), |_| time(job.next_run_at));
        [
            job.name.to_string(),
            job.state.to_string(),
            time(job.last_success_at),
            span_cell(job.last_duration_ms),
            next,
            job.timezone.to_string(),
        ]
    };
    let shown = client.show(Both { jobs: &jobs, alerts: &alerts }, || {
        let lines = alerts.iter().map(|it| {
            format!(
                "{} {} (alert {}): {}\n",
                it.severity.to_string().to_uppercase(),
                it.kind,
                it.id,
                printable(&it.summary)
            )
        });
        let problems =
            jobs.iter().filter_map(|job| Some(format!("PROBLEM {}: {}\n", job.name, printable(job.problem.as_ref()?))));
        let rows = table(["JOB", "STATE", "LAST SUCCESS", "TOOK", "NEXT RUN", "ZONE"], jobs.iter().map(row));
        format!(
            "{rows}\n\n{}{}, {} firing.",
            lines.chain(problems).collect::<String>(),
            counted(jobs.len(), "job"),
            counted(alerts.len(), "alert")
        )
    });
    if alerts.is_empty() { shown } else { Ok(ExitCode::FAILURE) }
}

#[derive(serde::Deserialize)]
struct Sources {
    sources: Vec<Source>,
}

#[derive(serde::Deserialize)]
struct Source {
    name: String,
    warning: Option<String>,
}

#[derive(serde::Serialize)]
struct Both<'a> {
    jobs: &'a [JobView],
    alerts: &'a [AlertView],
}

pub fn runs(args: RunsArgs) -> anyhow::Result<ExitCode> {
    let (client, path) = (args.server.connect()?, format!("jobs/{}", segment(&args.job)));
    let zone = client.get::<JobView>(&path)?.timezone;
    let runs: Vec<RunView> = client.list(&format!("{path}/runs?"), "runs", args.limit)?;
    client.show(json!({"runs": runs}), || {
        format!("{}\n\nTimes are in {zone}.", table(RUN_HEADER, runs.iter().map(|run| run_cells(run, &zone))))
    })
}

pub fn alerts(args: AlertsArgs) -> anyhow::Result<ExitCode> {
    let client = args.server.connect()?;
    let path = format!(
        "alerts?state={}&job={}&",
        if args.all { "all" } else { "firing" },
        segment(&args.job.unwrap_or_default())
    );
    let alerts: Vec<AlertView> =
        client.list(&path, "alerts", args.limit.unwrap_or(if args.all { 50 } else { usize::MAX }))?;
    let row = |it: &AlertView| {
        let state = [it.outcome()].into_iter().chain(it.marks()).collect::<Vec<_>>().join(", ");
        let since = format!("{} {}", wall_time(&zone(&it.timezone), it.started_at), it.timezone);
        [it.id.to_string(), state, it.severity.to_string(), it.kind.to_string(), since, it.summary.clone()]
    };
    let text = || table(["ID", "STATE", "SEVERITY", "KIND", "SINCE", "SUMMARY"], alerts.iter().map(row));
    client.show(json!({"alerts": alerts}), || if alerts.is_empty() { "No alerts.".into() } else { text() })
}

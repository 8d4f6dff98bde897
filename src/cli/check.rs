use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use strum::VariantArray;

use super::next::wall_time;
use super::usage;
use crate::config::receivers::Receiver;
use crate::config::{Config, lint};
use crate::engine::{Engine, JobState};
use crate::model::{Job, Kind, Severity};
use crate::routing;
use crate::schedule::Schedule;
use crate::time::Timestamp;
use crate::views::ScheduleView;

const FIRE_TIMES: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// The config file
    #[arg(short, long, env = "TICKWATCH_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = Config::load(args.config.as_deref())?;
    crate::store::check_url(&config.database).map_err(usage)?;
    crate::server::check_listen(&config)?;
    let (now, plan) = (crate::clock::now(), &config.plan);
    let jobs = plan.jobs.keys().map(|name| plan.job(name, None).map_err(|bad| usage(format!("job {name}: {bad}"))));
    let jobs: Vec<Job> = jobs.collect::<Result<_, _>>()?;
    let conflicts = crate::sources::logs::formats::conflicts(&config.logs, plan, now);
    if !conflicts.is_empty() {
        return Err(usage(conflicts.join("\n")));
    }
    let mut out = io::BufWriter::new(io::stdout().lock());
    let mut unheard = Vec::new();
    for job in &jobs {
        let dialect = job.cron().map(|cron| format!("{}, ", cron.dialect())).unwrap_or_default();
        let words = job.schedule.as_ref().map_or("no schedule, so it is never missed".into(), Schedule::describe);
        writeln!(out, "{}\n  {words} ({dialect}{})", job.name, job.zone)?;
        let fires = std::iter::successors(job.cron().and(job.fire_after(now)), |fire| job.fire_after(*fire));
        let fires: Vec<String> = fires
            .take(10_000)
            .filter(|fire| !job.is_excused(*fire))
            .take(FIRE_TIMES)
            .map(|fire| wall_time(&job.zone, fire))
            .collect();
        if !fires.is_empty() {
            writeln!(out, "  next: {}", fires.join(", "))?;
        }
        match hearers(&config, job) {
            hearers if hearers.is_empty() => unheard
                .push(format!("{}: nobody would hear of it: check its `notify` and the receivers' `match`", job.name)),
            hearers => writeln!(out, "  tells: {}", hearers.join(", "))?,
        }
    }
    suggestions(&config, now).iter().try_for_each(|suggestion| writeln!(out, "suggestion: {suggestion}"))?;
    if config.receivers.is_empty() {
        unheard = vec!["there are no `receivers`, so nobody would hear of any alert".into()];
    }
    let warnings = [lint::warnings(&config, &jobs, now), unheard].concat();
    warnings.iter().try_for_each(|warning| writeln!(out, "warning: {warning}"))?;
    let file = args.config.map_or("the default config".into(), |path| path.display().to_string());
    let counts = [
        (jobs.len(), "job"),
        (plan.sources.len(), "source"),
        (config.receivers.len(), "receiver"),
        (warnings.len(), "warning"),
    ];
    writeln!(
        out,
        "{file} is valid: {}",
        counts.map(|(count, noun)| crate::model::text::counted(count, noun)).join(", ")
    )?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn hearers(config: &Config, job: &Job) -> Vec<String> {
    let describe = |receiver: &Receiver| {
        let hears =
            |sort| routing::wants(config, receiver, job.rules.notify.as_deref(), Some(routing::job_target(job)), sort);
        let [warnings, critical] = [Severity::Warning, Severity::Critical]
            .map(|severity| Kind::VARIANTS.iter().filter(|kind| hears((**kind, severity))).count());
        let part = match (warnings, critical) {
            (0, 0) => return None,
            (0, all) if all == Kind::VARIANTS.len() => " (critical only)",
            (some, others) if some.min(others) < Kind::VARIANTS.len() => " (some alerts)",
            _ => "",
        };
        let escalation = receiver.escalate.as_ref().map(|it| format!(", then {} after {}", it.to, it.after));
        Some(format!("{}{part}{}", receiver.name, escalation.unwrap_or_default()))
    };
    config.receivers.iter().filter_map(describe).collect()
}

/// Schedules for the jobs that have none, from the runs in the database if it can be read. The config is valid either way.
fn suggestions(config: &Config, now: Timestamp) -> Vec<String> {
    let peek = async { tokio::time::timeout(Duration::from_secs(2), crate::store::peek(&config.database)).await };
    let records = super::runtime().ok().and_then(|runtime| runtime.block_on(peek).ok()?.ok());
    let engine = records.map(|records| Engine::restore(config.plan.clone(), &records, now).0);
    let mut found: Vec<String> = engine.iter().flat_map(Engine::jobs).filter_map(suggestion).collect();
    found.sort_unstable();
    found
}

pub fn suggestion(watched: &JobState) -> Option<String> {
    let (job, view) = (&watched.job, ScheduleView::from(&watched.suggested_schedule()?));
    let (words, setting) = (&view.description, view.setting());
    Some(format!("{} has no schedule, and seems to run {words} ({}). If so, set {setting}", job.name, job.zone))
}

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::engine::{Engine, JobState, Outcome};
use crate::model::{Kind, Name, Severity, Status};
use crate::schedule::{Dialect, Schedule, Zone};
use crate::time::{Span, Timestamp};

/// In order of urgency.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
    JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum JobStatus {
    Critical,
    Warning,
    Running,
    Ok,
    /// It has never reported.
    Waiting,
    Paused,
    /// Its own scheduler has it switched off.
    Suspended,
    /// Nobody declares it any longer.
    Retired,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ScheduleView {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cron: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Dialect>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub every: Option<Span>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fixed_delay: Option<Span>,
    /// The schedule in words.
    pub description: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct JobView {
    pub name: Name,
    pub state: JobStatus,
    /// The kinds of its open alerts.
    pub alerts: Vec<Kind>,
    /// Null for a job without one, which is never missed.
    pub schedule: Option<ScheduleView>,
    /// For a job without a schedule whose runs are plainly regular.
    pub suggested_schedule: Option<ScheduleView>,
    #[schemars(with = "String")]
    pub timezone: Zone,
    /// The config file names it.
    pub configured: bool,
    /// The log or polled source that it last reported through.
    pub source: Option<Name>,
    /// The application whose instances list it, or last did.
    pub application: Option<Name>,
    /// Why it cannot run or be watched in full, from its instance's inventory.
    pub problem: Option<String>,
    /// Why a live instance will never run it again, with any stack trace.
    pub halted: Option<String>,
    pub retired_at: Option<Timestamp>,
    /// A person has paused it, whatever its state.
    pub paused: bool,
    /// The API and the pages can change its settings.
    pub editable: bool,
    /// They can rename and remove it.
    pub removable: bool,
    /// It has a `rerun_url`.
    pub can_rerun: bool,
    /// What became of its last 20 runs and fire times, the oldest first.
    pub recent: Vec<Outcome>,
    /// Of its last 20 clean successes, the oldest first.
    pub recent_durations_ms: Vec<i64>,
    pub starts_only: bool,
    pub next_run_at: Option<Timestamp>,
    pub grace_ms: Option<i64>,
    pub running: usize,
    pub last_status: Option<Status>,
    pub last_start_at: Option<Timestamp>,
    pub last_success_at: Option<Timestamp>,
    pub last_duration_ms: Option<i64>,
    pub last_host: Option<Name>,
    pub baseline_ms: Option<i64>,
    pub slow_limit_ms: Option<i64>,
    /// Why the limit is what it is, and the grace.
    pub slow_limit_basis: Option<String>,
    pub grace_basis: Option<String>,
    pub consecutive_failures: u32,
    pub owner: Option<Name>,
    pub pool: Option<Name>,
    pub description: Option<String>,
    pub runbook: Option<String>,
    pub labels: BTreeMap<Name, Name>,
}

impl JobStatus {
    pub fn of(engine: &Engine, watched: &JobState) -> Self {
        match engine.alerts_of_job(&watched.job.name).map(|alert| alert.severity).max() {
            Some(Severity::Critical) => Self::Critical,
            Some(Severity::Warning) => Self::Warning,
            None if watched.retired().is_some() => Self::Retired,
            None if watched.is_paused() => Self::Paused,
            None if !watched.open_runs().is_empty() => Self::Running,
            None if watched.is_suspended() => Self::Suspended,
            None if watched.totals().has_reported() => Self::Ok,
            None => Self::Waiting,
        }
    }
}

impl From<&Schedule> for ScheduleView {
    fn from(schedule: &Schedule) -> Self {
        let view = Self { cron: None, dialect: None, every: None, fixed_delay: None, description: schedule.describe() };
        match schedule {
            Schedule::Cron(cron) => {
                Self { cron: Some(cron.expression().into()), dialect: Some(cron.dialect()), ..view }
            }
            Schedule::Every(period) => Self { every: Some(*period), ..view },
            Schedule::FixedDelay(delay) => Self { fixed_delay: Some(*delay), ..view },
        }
    }
}

impl ScheduleView {
    /// As the config file would give it.
    pub fn setting(&self) -> String {
        let interval = |key: &str, span: Option<Span>| span.map(|span| format!("{key}: {}", span.exact()));
        let cron = self.cron.as_ref().map(|cron| format!("cron: \"{cron}\""));
        cron.or(interval("every", self.every)).or(interval("fixed_delay", self.fixed_delay)).unwrap_or_default()
    }
}

impl JobView {
    pub fn new(engine: &Engine, watched: &JobState, now: Timestamp) -> Self {
        let (job, totals) = (&watched.job, watched.totals());
        let next_run_at = watched.next_run(now);
        Self {
            name: job.name.clone(),
            state: JobStatus::of(engine, watched),
            alerts: engine.alerts_of_job(&job.name).map(|alert| alert.kind()).collect(),
            schedule: job.schedule.as_ref().map(Into::into),
            suggested_schedule: watched.suggested_schedule().as_ref().map(Into::into),
            timezone: job.zone.clone(),
            configured: watched.is_configured(),
            source: watched.source().cloned(),
            application: watched.application().cloned(),
            problem: watched.problem().map(Into::into),
            halted: engine.halt(watched).map(Into::into),
            retired_at: watched.retired(),
            paused: watched.is_paused(),
            removable: engine.declarer(watched).is_none(),
            editable: watched.is_editable(),
            can_rerun: job.rules.rerun_url.is_some(),
            recent: totals.outcomes().collect(),
            recent_durations_ms: watched.usual().durations().rev().take(20).rev().map(Span::millis).collect(),
            starts_only: job.rules.reports_end == Some(false) || totals.last_status == Some(Status::Started),
            next_run_at,
            grace_ms: next_run_at.map(|fire| watched.grace(fire).millis()),
            running: watched.open_runs().len(),
            last_status: totals.last_status,
            last_start_at: totals.last_start,
            last_success_at: totals.last_success,
            last_duration_ms: totals.last_duration.map(Span::millis),
            last_host: watched.last_host().cloned(),
            baseline_ms: watched.usual().baseline().map(Span::millis),
            slow_limit_ms: watched.slow_limit().map(|slow| slow.limit.millis()),
            slow_limit_basis: watched.slow_limit().map(|slow| slow.basis.english()),
            grace_basis: next_run_at.map(|_| watched.grace_basis()),
            consecutive_failures: engine.consecutive_failures(watched),
            owner: job.rules.owner.clone(),
            pool: job.rules.pool.clone(),
            description: job.rules.description.as_deref().map(Into::into),
            runbook: job.rules.runbook.as_deref().map(Into::into),
            labels: job.rules.labels.clone().unwrap_or_default(),
        }
    }
}

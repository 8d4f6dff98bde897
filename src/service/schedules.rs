//! What a schedule would mean, before any job has it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::error::{Error, Result};
use crate::clock;
use crate::config::Scope;
use crate::model::{Job, JobSettings, Name};
use crate::monitor::Monitor;
use crate::schedule::{Dialect, Zone};
use crate::time::{Span, Timestamp};

#[derive(Deserialize, JsonSchema)]
pub struct PreviewQuery {
    cron: Option<Name>,
    dialect: Option<Dialect>,
    timezone: Option<Zone>,
    every: Option<Span>,
    fixed_delay: Option<Span>,
}

#[derive(Serialize, JsonSchema)]
pub struct Preview {
    pub description: String,
    pub timezone: Zone,
    /// The next five fire times.
    pub next: Vec<Timestamp>,
    pub warnings: Vec<String>,
}

impl From<PreviewQuery> for JobSettings {
    fn from(PreviewQuery { cron, dialect, timezone, every, fixed_delay }: PreviewQuery) -> Self {
        Self { cron, dialect, timezone, every, fixed_delay, ..Self::default() }
    }
}

pub fn preview(monitor: &Monitor, caller: &Caller, settings: JobSettings) -> Result<Preview> {
    caller.require(Scope::Read)?;
    let (plan, now) = (&monitor.config().plan, clock::now());
    let job = Job::new(Name::default(), settings.over(&plan.defaults), &plan.zone)
        .map_err(|bad| Error::invalid(bad.to_string()))?;
    Ok(Preview {
        description: job.schedule.as_ref().map_or("no schedule, so it is never missed".into(), |it| it.describe()),
        next: std::iter::successors(job.fire_after(now), |fire| job.fire_after(*fire)).take(5).collect(),
        warnings: job.cron().map(|cron| cron.warnings(now)).unwrap_or_default(),
        timezone: job.zone,
    })
}

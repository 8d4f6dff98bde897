//! A job's settings as users write them. Each is optional, so that layers of them can be merged.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{DateRange, Maintenance, Name};
use crate::schedule::{Dialect, Zone};
use crate::time::Span;

macro_rules! job_settings {
    ($($(#[$doc:meta])* $field:ident: $type:ty,)*) => {
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct JobSettings {
            $($(#[$doc])* #[serde(skip_serializing_if = "Option::is_none")] pub $field: Option<$type>,)*
        }

        impl JobSettings {
            fn or(self, lower: &Self) -> Self {
                Self { $($field: self.$field.or_else(|| lower.$field.clone()),)* }
            }
        }
    };
}

job_settings! {
    /// What the job calls itself in its events.
    name: Name,
    /// A cron expression.
    cron: Name,
    /// Whose reading of `cron` applies. Inferred from the number of fields if left out.
    dialect: Dialect,
    /// The zone of the schedule. This machine's if left out.
    timezone: Zone,
    /// The time from one start to the next.
    every: Span,
    /// The time from one end to the next start.
    fixed_delay: Span,
    /// How late a run may start.
    grace: Span,
    /// How long a run may stay open before it is stuck.
    timeout: Span,
    /// How many failures in a row raise an alert.
    failures: NonZeroU32,
    /// How many misses in a row raise an alert.
    misses: NonZeroU32,
    /// How often the scheduler retries a failed run.
    retries: u32,
    /// A run is slow past this many times its baseline.
    slow_factor: f64,
    /// A run is slow only if it also passes its baseline by this much.
    slow_floor: Span,
    /// A success quicker than this is a bad result.
    min_duration: Span,
    /// Bounds on the counts that a success reports.
    expect: BTreeMap<Name, Bounds>,
    /// What a run that outlasts its period means.
    concurrency: Concurrency,
    /// Hosts that must each run the job.
    hosts: Box<[Name]>,
    /// Jobs that must have succeeded first.
    depends_on: Box<[Name]>,
    /// Dates on which no run is owed.
    except: Box<[DateRange]>,
    /// Windows in which no run is owed and nobody is told of the job's alerts.
    maintenance: Box<[Maintenance]>,
    /// False for a job that reports only its starts.
    reports_end: bool,
    /// The thread pool that runs it.
    pool: Name,
    /// The receivers to tell. All of them if left out.
    notify: Box<[Name]>,
    /// Who looks after it.
    owner: Name,
    /// For routing and search.
    labels: BTreeMap<Name, Name>,
    /// What it does.
    description: Box<str>,
    /// A link, or a line of advice, for whoever is paged.
    runbook: Box<str>,
    /// Its command, by which a cron log's lines are matched to it.
    command: Box<str>,
    /// Whose crontab has that command.
    user: Name,
    /// The systemd service that runs it, if that is not named like the job.
    unit: Name,
    /// Another name for it in ping URLs.
    uuid: Box<str>,
    /// Called with POST to run the job again. Only the config file can set it.
    rerun_url: Box<str>,
}

impl JobSettings {
    pub fn has_schedule(&self) -> bool {
        self.cron.is_some() || self.every.is_some() || self.fixed_delay.is_some()
    }

    /// As [`JobSettings::over`], where each layer's dialect and zone describe its own schedule and no other.
    pub fn over_own(self, lower: &Self) -> Self {
        if self.has_schedule() {
            self.over(&Self { dialect: None, timezone: None, ..lower.clone() })
        } else {
            self.over(lower)
        }
    }

    /// Fills what is unset from `lower`. A schedule is taken whole from one layer, and labels from both.
    pub fn over(mut self, lower: &Self) -> Self {
        if let (Some(labels), Some(lower)) = (&mut self.labels, &lower.labels) {
            for (key, value) in lower {
                labels.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
        let own = self.has_schedule().then(|| (self.cron.clone(), self.every, self.fixed_delay));
        let mut merged = self.or(lower);
        if let Some(schedule) = own {
            (merged.cron, merged.every, merged.fixed_delay) = schedule;
        }
        merged
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Concurrency {
    /// Runs must not overlap, and a fire time lost to a long run is missed.
    #[default]
    Forbid,
    /// Fire times that pass during a run are not owed.
    Skip,
    /// Runs may overlap, on any number of hosts.
    Allow,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Bounds {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
}

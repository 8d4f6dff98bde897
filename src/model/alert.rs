//! An alert: a finding about one subject, from when it opened until it resolved.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Finding, JobId, Name};
use crate::schedule::Zone;
use crate::time::Timestamp;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumString,
    strum::VariantArray,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    Missed,
    Slow,
    Failing,
    ClockSkew,
    PoolSaturated,
    Stuck,
    Overlap,
    Duplicate,
    ShardMissing,
    ShardSkew,
    WrongSchedule,
    Slowing,
    BadResult,
    UpstreamFailed,
    HostSilent,
    SourceDown,
    MonitorGap,
    DeliveryFailing,
    StoreDown,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::EnumString,
    JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Warning,
    Critical,
}

/// What an alert is about. One alert of each kind can be open for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Subject {
    pub job: Option<Name>,
    pub host: Option<Name>,
    pub pool: Option<Name>,
    pub source: Option<Name>,
    pub receiver: Option<Name>,
}

impl Subject {
    pub fn host(host: &Name) -> Self {
        Self { host: Some(host.clone()), ..Self::default() }
    }

    pub fn source(source: &Name) -> Self {
        Self { source: Some(source.clone()), ..Self::default() }
    }

    /// The most specific name.
    pub fn name(&self) -> &str {
        [&self.job, &self.pool, &self.source, &self.receiver, &self.host]
            .into_iter()
            .find_map(Option::as_deref)
            .unwrap_or("tickwatch")
    }
}

/// What a reader needs beside the finding, as it stood when the alert was last raised.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Context {
    pub zone: Zone,
    pub due: Option<Timestamp>,
    pub last_success: Option<Timestamp>,
    pub error: Option<String>,
    pub owner: Option<Name>,
    pub runbook: Option<Box<str>>,
    pub labels: BTreeMap<Name, Name>,
}

impl Context {
    pub fn in_zone(zone: Zone) -> Self {
        Self { zone, due: None, last_success: None, error: None, owner: None, runbook: None, labels: BTreeMap::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    pub id: u64,
    pub subject: Subject,
    pub finding: Finding,
    pub severity: Severity,
    pub opened: Timestamp,
    pub resolved: Option<Timestamp>,
    pub context: Context,
    /// It ended because it no longer applies, not because the problem did.
    pub dismissed: bool,
    /// It was dismissed because its job retired.
    #[serde(default)]
    pub retired: bool,
    #[serde(default)]
    pub job_id: Option<JobId>,
}

impl Alert {
    pub fn new(id: u64, subject: Subject, finding: Finding, opened: Timestamp, context: Context) -> Self {
        Self {
            id,
            subject,
            severity: finding.severity(),
            finding,
            opened,
            resolved: None,
            context,
            dismissed: false,
            retired: false,
            job_id: None,
        }
    }

    pub fn kind(&self) -> Kind {
        self.finding.kind()
    }

    pub fn state(&self) -> &'static str {
        if self.resolved.is_some() { "resolved" } else { "firing" }
    }
}

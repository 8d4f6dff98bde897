use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::diagnosis::Language;
use crate::model::{Alert, Kind, Name, Notice, Reason, Severity};
use crate::routing::Suppression;
use crate::time::Timestamp;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AlertView {
    pub id: u64,
    /// `firing` or `resolved`.
    pub state: String,
    pub kind: Kind,
    pub severity: Severity,
    pub job: Option<Name>,
    pub host: Option<Name>,
    pub pool: Option<Name>,
    pub source: Option<Name>,
    /// The receiver that a `delivery_failing` is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receiver: Option<Name>,
    pub cause: Option<String>,
    /// What happened, the evidence, and the usual fix.
    pub summary: String,
    pub started_at: Timestamp,
    pub resolved_at: Option<Timestamp>,
    /// The fire time that it is about.
    pub due_at: Option<Timestamp>,
    /// The zone of the times in `summary`.
    pub timezone: String,
    pub last_success_at: Option<Timestamp>,
    /// The runs missed or failed in a row.
    pub runs_lost: Option<u32>,
    /// An excerpt of what the run said.
    pub error: Option<String>,
    pub owner: Option<Name>,
    pub runbook: Option<String>,
    pub labels: BTreeMap<Name, Name>,
    /// It ended because its job was paused, changed or removed, or its pace accepted.
    pub dismissed: bool,
    /// It was dismissed because its job retired. The job did not recover.
    pub retired: bool,
    pub acknowledged_at: Option<Timestamp>,
    pub silenced_until: Option<Timestamp>,
    /// The id of the open alert that explains it, and is told in its place.
    pub muted_by: Option<u64>,
    pub flapping: bool,
    /// The jobs that a `monitor_gap` or `host_silent` is about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub jobs: Vec<Name>,
    /// Its page, if `external_url` is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// In a webhook, why it is sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
}

impl AlertView {
    pub fn new(alert: &Alert, suppression: Suppression, language: Language, external_url: Option<&str>) -> Self {
        let (subject, context) = (alert.subject.clone(), alert.context.clone());
        Self {
            id: alert.id,
            state: alert.state().into(),
            kind: alert.kind(),
            severity: alert.severity,
            job: subject.job,
            host: subject.host,
            pool: subject.pool,
            source: subject.source,
            receiver: subject.receiver,
            cause: alert.finding.cause().map(Into::into),
            summary: alert.summary(language),
            dismissed: alert.dismissed,
            retired: alert.retired,
            acknowledged_at: alert.acknowledged.or(suppression.acknowledged),
            silenced_until: suppression.silenced_until,
            muted_by: suppression.muted_by,
            flapping: suppression.flapping,
            started_at: alert.opened,
            resolved_at: alert.resolved,
            due_at: context.due,
            timezone: context.zone.to_string(),
            last_success_at: context.last_success,
            runs_lost: alert.finding.runs_lost(),
            error: context.error,
            owner: context.owner,
            runbook: context.runbook.map(Into::into),
            labels: context.labels,
            jobs: alert.finding.jobs().to_vec(),
            url: external_url.map(|base| super::links::job_link(base, alert)),
            reason: None,
        }
    }

    /// Its state, or how it ended if its job did not recover.
    pub fn outcome(&self) -> &str {
        if self.retired { "retired" } else { &self.state }
    }

    /// Why it may be going untold.
    pub fn marks(&self) -> Vec<&'static str> {
        let marks = [
            (self.acknowledged_at.is_some(), "acknowledged"),
            (self.silenced_until.is_some(), "silenced"),
            (self.muted_by.is_some(), "muted"),
            (self.flapping, "flapping"),
        ];
        marks.into_iter().filter_map(|(holds, mark)| holds.then_some(mark)).collect()
    }

    /// The most specific name of what it is about.
    pub fn subject(&self) -> &str {
        [&self.job, &self.pool, &self.source, &self.receiver, &self.host]
            .into_iter()
            .find_map(Option::as_deref)
            .unwrap_or("tickwatch")
    }

    pub fn of_notice(notice: &Notice, language: Language, external_url: Option<&str>) -> Self {
        let suppression = Suppression { flapping: notice.reason == Reason::Flapping, ..Suppression::default() };
        Self { reason: Some(notice.reason), ..Self::new(&notice.alert, suppression, language, external_url) }
    }
}

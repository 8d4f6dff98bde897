//! An alert: a finding about one subject, from when it opened until it resolved.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::diagnosis::{Diagnosis, Language, Wording};
use super::{Finding, JobId, Kind, Name, Severity, Subject};
use crate::schedule::Zone;
use crate::time::Timestamp;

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
    /// Set on an alert that is read from the history. The router knows it for an open one.
    #[serde(default)]
    pub acknowledged: Option<Timestamp>,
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
            acknowledged: None,
        }
    }

    pub fn kind(&self) -> Kind {
        self.finding.kind()
    }

    pub fn state(&self) -> &'static str {
        if self.resolved.is_some() { "resolved" } else { "firing" }
    }

    pub fn diagnosis(&self) -> Diagnosis {
        self.diagnosis_in(Language::En)
    }

    pub fn diagnosis_in(&self, language: Language) -> Diagnosis {
        let (zone, error) = (&self.context.zone, self.context.error.as_deref());
        let words = Wording { subject: &self.subject, zone, opened: self.opened, error, language };
        match language {
            Language::En => self.finding.english(&words),
            Language::Zh => self.finding.chinese(&words),
        }
    }

    pub fn summary(&self, language: Language) -> String {
        let Diagnosis { facts, advice } = self.diagnosis_in(language);
        format!("{facts}{}{advice}", language.pick(" ", ""))
    }
}

//! The router's state as it is stored: a record for each silence, and one for each kind of alert on each subject.
//!
//! A new field needs `#[serde(default)]`. Any other change needs a new version of [`Record`].

use serde::{Deserialize, Serialize};

use crate::engine::Record;
use crate::model::{Alert, Kind, Matcher, Name, Severity, Silence, Subject};
use crate::time::Timestamp;

pub(super) const ALERT_PREFIX: &str = "notified/";
pub(super) const SILENCE_PREFIX: &str = "silence/";

/// The latest alert of one kind on one subject, and who has been told what of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredAlert {
    pub alert: Alert,
    pub notified: Vec<StoredNotified>,
    pub openings: Vec<Timestamp>,
    pub flapping: bool,
    pub acknowledged: Option<Timestamp>,
    pub muted: Vec<Name>,
    pub unmute: Option<Timestamp>,
    pub wake: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredNotified {
    pub receiver: Name,
    pub alert_id: u64,
    pub severity: Severity,
    pub first: Timestamp,
    pub last: Timestamp,
    pub knows_flapping: bool,
    pub former_name: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredSilence {
    pub id: Name,
    pub matcher: Matcher,
    pub from: Timestamp,
    pub until: Timestamp,
    pub reason: String,
}

impl StoredAlert {
    pub fn record(&self) -> Record {
        Record::new(alert_key(self.alert.kind(), &self.alert.subject), Some(self))
    }
}

impl StoredSilence {
    pub fn record(&self) -> Record {
        Record::new(silence_key(&self.id), Some(self))
    }
}

impl From<Silence> for StoredSilence {
    fn from(Silence { id, matcher, from, until, reason }: Silence) -> Self {
        Self { id, matcher, from, until, reason }
    }
}

impl From<StoredSilence> for Silence {
    fn from(StoredSilence { id, matcher, from, until, reason }: StoredSilence) -> Self {
        Self { id, matcher, from, until, reason }
    }
}

pub(super) fn silence_key(id: &str) -> String {
    format!("{SILENCE_PREFIX}{id}")
}

/// It leaves out what the subject does not have, so that a new sort of subject changes no key.
pub(super) fn alert_key(kind: Kind, subject: &Subject) -> String {
    let mut subject = serde_json::json!(subject);
    if let Some(fields) = subject.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    format!("{ALERT_PREFIX}{}", serde_json::json!([kind, subject]))
}

//! The router's state as it is stored: a record for each silence, and one for each kind of alert on each subject.
//!
//! A record is a version byte, then MessagePack with named fields. A new field needs `#[serde(default)]`, and any other
//! change needs a new version.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::Record;
use crate::model::{Alert, Kind, Matcher, Name, Severity, Silence, Subject};
use crate::time::Timestamp;

const VERSION: u8 = 1;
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
        Record { key: alert_key(self.alert.kind(), &self.alert.subject), data: Some(encode(self)) }
    }
}

impl StoredSilence {
    pub fn record(&self) -> Record {
        Record { key: silence_key(&self.id), data: Some(encode(self)) }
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

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = vec![VERSION];
    // Plain structs into memory: there is nothing that could fail.
    let _ = rmp_serde::encode::write_named(&mut bytes, value);
    bytes
}

/// None if the thing is gone. The error says why it cannot be read.
pub(crate) fn decode<T: DeserializeOwned>(record: &Record) -> Result<Option<T>, String> {
    match record.data.as_deref() {
        None | Some([]) => Ok(None),
        Some([VERSION, bytes @ ..]) => rmp_serde::from_slice(bytes).map(Some).map_err(|cause| cause.to_string()),
        Some([version, ..]) => Err(format!("it has version {version}, and this tickwatch reads version {VERSION}")),
    }
}

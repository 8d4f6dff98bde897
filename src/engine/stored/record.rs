//! A keyed record: a version, then MessagePack with named fields.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{JobId, Kind, Name};

/// Goes up only when a field changes its meaning. One that is added or dropped needs no new version.
const VERSION: u8 = 2;

#[derive(Clone, Debug)]
pub struct Record {
    pub key: String,
    /// None if the thing is gone.
    pub data: Option<Vec<u8>>,
}

#[derive(Debug, thiserror::Error)]
#[error("the stored record `{key}` cannot be read: {cause}")]
pub struct UnreadableRecord {
    pub key: String,
    pub cause: String,
}

impl Record {
    pub fn new(key: String, value: Option<impl Serialize>) -> Self {
        let data = value.map(|value| {
            let mut bytes = Vec::with_capacity(512);
            bytes.push(VERSION);
            // Plain structs into memory: there is nothing that could fail.
            let _ = rmp_serde::encode::write_named(&mut bytes, &value);
            bytes
        });
        Self { key, data }
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<Option<T>, UnreadableRecord> {
        match self.data.as_deref() {
            None => Ok(None),
            Some([VERSION, fields @ ..]) => {
                rmp_serde::from_slice(fields).map(Some).map_err(|cause| self.unreadable(cause))
            }
            Some(_) => Err(self.unreadable("its version is unknown")),
        }
    }

    pub fn unreadable(&self, cause: impl ToString) -> UnreadableRecord {
        UnreadableRecord { key: self.key.clone(), cause: cause.to_string() }
    }
}

/// The id is in the key, so that a job whose record cannot be read keeps its history.
pub fn job_key(id: JobId, name: &str) -> String {
    format!("job/{}/{name}", id.0)
}

pub fn run_key(job: JobId, run: u64) -> String {
    format!("run/{}/{run}", job.0)
}

/// No name holds a line break.
pub fn alert_key(kind: Kind, name: &str, host: Option<&Name>) -> String {
    format!("alert/{kind}/{name}\n{}", host.map_or("", Name::as_str))
}

pub fn pool_key(name: &str, host: Option<&Name>) -> String {
    format!("pool/{name}\n{}", host.map_or("", Name::as_str))
}

pub fn instance_key(application: &str, id: &str) -> String {
    format!("instance/{application}\n{id}")
}

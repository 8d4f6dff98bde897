//! Decides which receivers hear of an alert. It reads no clock and does no I/O.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::Config;
use crate::engine::{AlertChange, Change, Engine, Record, UnreadableRecord};
use crate::model::{Name, Notice, Reason};

#[derive(Default)]
pub struct Router {
    /// The receivers that were told of each open alert. Only they hear of its end.
    told: BTreeMap<u64, Vec<Name>>,
    dirty: BTreeSet<u64>,
}

impl Router {
    pub fn restore(records: &[Record]) -> Result<Self, UnreadableRecord> {
        let mut router = Self::default();
        for record in records {
            if let Some(id) = record.key.strip_prefix("told/").and_then(|id| id.parse().ok()) {
                router.told.insert(id, record.read()?.unwrap_or_default());
            }
        }
        Ok(router)
    }

    pub fn snapshot(&mut self) -> Vec<Record> {
        std::mem::take(&mut self.dirty)
            .into_iter()
            .map(|id| Record::new(format!("told/{id}"), self.told.get(&id)))
            .collect()
    }

    pub fn route(&mut self, changes: &[AlertChange], engine: &Engine, config: &Config) -> Vec<(Name, Notice)> {
        let mut notices = Vec::new();
        for AlertChange { at, change, alert } in changes {
            let (reason, receivers) = match change {
                Change::Updated => continue,
                Change::Resolved => (Reason::Resolved, self.told.remove(&alert.id).unwrap_or_default()),
                Change::Opened => {
                    let job = alert.subject.job.as_ref().and_then(|job| engine.job(job));
                    let chosen = job.and_then(|watched| watched.job.rules.notify.as_ref());
                    let names = config.receivers.iter().map(|receiver| receiver.name.clone());
                    let receivers: Vec<Name> =
                        names.filter(|name| chosen.is_none_or(|chosen| chosen.contains(name))).collect();
                    self.told.insert(alert.id, receivers.clone());
                    (Reason::Opened, receivers)
                }
            };
            self.dirty.insert(alert.id);
            notices.extend(
                receivers.into_iter().map(|receiver| (receiver, Notice { created: *at, reason, alert: alert.clone() })),
            );
        }
        notices
    }
}

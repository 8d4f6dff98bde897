//! The engine's state as keyed records, of which only the changed ones need storing again.
//!
//! Records are MessagePack with fields by position. Add a field only at the end of its struct, with
//! `#[serde(default)]`, and never rename an enum variant: `tests/data/format-1/` must always open.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::seen::Seen;
use super::watched::State;
use super::{Engine, Site};
use crate::model::{Name, Plan};
use crate::time::Timestamp;

#[derive(Clone, Debug)]
pub struct Record {
    pub key: String,
    /// None if the thing is gone.
    pub data: Option<Vec<u8>>,
}

#[derive(Debug, thiserror::Error)]
#[error("the stored record `{key}` cannot be read ({cause}): restore the database from a backup")]
pub struct UnreadableRecord {
    key: String,
    cause: rmp_serde::decode::Error,
}

impl Record {
    pub fn new(key: String, value: Option<impl Serialize>) -> Self {
        let data = value.map(|value| {
            let mut bytes = Vec::with_capacity(1024);
            // Plain structs into memory: there is nothing that could fail.
            let _ = rmp_serde::encode::write(&mut bytes, &value);
            bytes
        });
        Self { key, data }
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<Option<T>, UnreadableRecord> {
        let value = self.data.as_deref().map(rmp_serde::from_slice).transpose();
        value.map_err(|cause| UnreadableRecord { key: self.key.clone(), cause })
    }
}

fn site_record((pool, host): &(Name, Option<Name>)) -> String {
    format!("pool/{pool}\n{}", host.as_deref().unwrap_or_default())
}

impl Engine {
    /// Picks up from stored records, at the time they were taken. The plan's changes since then take effect at the
    /// next [`Engine::configure`]; until then a job whose schedule was edited owes nothing.
    pub fn restore(
        plan: Arc<Plan>,
        records: impl IntoIterator<Item = Record>,
        now: Timestamp,
    ) -> Result<Self, UnreadableRecord> {
        let mut engine = Self::empty(plan, now);
        let mut pages = Vec::new();
        for record in records {
            if record.key.starts_with("seen/") { pages.extend(record.read()?) } else { engine.absorb(&record)? }
        }
        engine.seen = Seen::restore(pages);
        engine.jobs.keys().into_iter().for_each(|key| engine.resume_job(key));
        Ok(engine)
    }

    /// Takes one stored record in place of what is held.
    pub fn absorb(&mut self, record: &Record) -> Result<(), UnreadableRecord> {
        let (sort, name) = record.key.split_once('/').unwrap_or((&record.key, ""));
        match sort {
            "engine" => {
                if let Some((meta, last_alert, now)) = record.read()? {
                    (self.meta, self.alerts.last_id, self.alerts.now) = (meta, last_alert, now);
                    self.arm_gap_notice();
                }
            }
            "job" => match record.read::<State>()? {
                Some(mut state) => {
                    let job = self.jobs.resolve(&self.plan, &name.into(), state.registered.as_ref().map(|(_, it)| it));
                    state.ledger.fit(&job, self.now());
                    self.jobs.insert(job, state);
                }
                None => drop(self.jobs.key(name).map(|key| self.jobs.remove(key))),
            },
            "host" => self.restore_host(name.into(), record.read()?),
            "pool" => {
                let (pool, host) = name.split_once('\n').unwrap_or((name, ""));
                let key = (pool.into(), Some(host).filter(|host| !host.is_empty()).map(Name::from));
                self.pools.put(key.clone(), record.read::<Site>()?);
                self.arm_pool(&key, Some(Timestamp::MIN));
            }
            "alerts" => self.alerts.restore(name.into(), record.read()?.unwrap_or_default()),
            _ => {}
        }
        Ok(())
    }

    /// How many jobs the next snapshot will hold.
    pub fn dirty_jobs(&self) -> usize {
        self.jobs.dirty_count()
    }

    /// Some of the jobs that have changed. Taking them a few at a time keeps a large checkpoint small in memory.
    pub fn snapshot_jobs(&mut self, most: usize) -> Vec<Record> {
        let changed = self.jobs.take_dirty(most).into_iter().filter_map(|key| self.jobs.get(key));
        changed.map(|watched| Record::new(format!("job/{}", watched.job.name), Some(&watched.state))).collect()
    }

    /// What has changed since the last call, other than what [`Engine::snapshot_jobs`] gives.
    pub fn snapshot(&mut self) -> Vec<Record> {
        let mut records = vec![Record::new("engine".into(), Some((&self.meta, self.alerts.last_id, self.now())))];
        let mut removed = std::mem::take(&mut self.jobs.removed);
        removed.sort_unstable();
        removed.dedup();
        let gone = removed.iter().filter(|name| self.jobs.key(name).is_none());
        records.extend(gone.map(|name| Record::new(format!("job/{name}"), None::<()>)));
        for name in self.hosts.take_dirty() {
            records.push(Record::new(format!("host/{name}"), self.hosts.get(&name)));
        }
        for key in std::mem::take(&mut self.pools.dirty) {
            records.push(Record::new(site_record(&key), self.pools.get(&key)));
        }
        for name in std::mem::take(&mut self.alerts.dirty) {
            let open = Some(self.alerts.about(&name)).filter(|open| !open.is_empty());
            records.push(Record::new(format!("alerts/{name}"), open));
        }
        records.extend(self.seen.take_dirty().map(|(place, page)| Record::new(format!("seen/{place}"), Some(page))));
        records
    }
}

//! The `state` table of format 1: the engine and the router, as of the last checkpoint.

use std::collections::BTreeMap;

use sqlx::{AnyConnection, AssertSqlSafe};

use super::convert::decode;
use super::frozen::alerts::{Alert, Silence, Thread};
use super::frozen::{Name, state};
use super::old_table::{Unreadable, data_column};
use crate::store::Result;
use crate::time::Timestamp;

#[derive(Default)]
pub struct Snapshot {
    pub revision: i64,
    pub engine: Option<state::Engine>,
    /// None for one that cannot be read.
    pub jobs: BTreeMap<Name, Option<state::Job>>,
    pub hosts: Vec<(Name, state::Host)>,
    pub pools: Vec<state::Pool>,
    pub open_alerts: Vec<Alert>,
    pub seen: Vec<state::SeenPage>,
    pub threads: Vec<Thread>,
    pub silences: Vec<Silence>,
    pub unreadable: Unreadable,
}

impl Snapshot {
    pub async fn read(db: &mut AnyConnection) -> Result<Self> {
        let select = format!("SELECT name, revision, {} FROM format1_state ORDER BY name", data_column(db));
        let rows: Vec<(String, i64, Vec<u8>)> = sqlx::query_as(AssertSqlSafe(select)).fetch_all(db).await?;
        let mut snapshot = Self::default();
        for (key, revision, data) in rows {
            snapshot.revision = snapshot.revision.max(revision);
            // An empty record is one that is gone.
            if !data.is_empty() {
                let outcome = snapshot.add(&key, &data);
                snapshot.unreadable.check("state", &key, &data, outcome);
            }
        }
        Ok(snapshot)
    }

    fn add(&mut self, key: &str, data: &[u8]) -> anyhow::Result<()> {
        match key.split_once('/').unwrap_or((key, "")) {
            ("engine", _) => self.engine = Some(decode(data)?),
            ("job", name) => {
                let job = self.jobs.entry(name.into()).or_default();
                *job = Some(decode(data)?);
            }
            ("host", name) => self.hosts.push((name.into(), decode(data)?)),
            ("pool", _) => self.pools.push(decode(data)?),
            ("alerts", _) => self.open_alerts.extend(decode::<Vec<Alert>>(data)?),
            ("seen", _) => self.seen.push(decode(data)?),
            ("thread", _) => self.threads.push(decode(data)?),
            ("silences", _) => self.silences = decode(data)?,
            _ => anyhow::bail!("format 1 has no such record"),
        }
        Ok(())
    }

    /// When it was taken.
    pub fn time(&self) -> Timestamp {
        self.engine.as_ref().map_or_else(crate::clock::now, |engine| engine.now)
    }

    pub fn readable_jobs(&self) -> impl Iterator<Item = (&Name, &state::Job)> {
        self.jobs.iter().filter_map(|(name, job)| Some((name, job.as_ref()?)))
    }
}

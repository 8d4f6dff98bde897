//! The one transaction in which state, runs, alerts and the outbox move forward together.

use std::collections::BTreeMap;

use sqlx::{AnyConnection, Connection};

use super::bulk::Bulk;
use super::schema::BLOCK_BITS;
use super::{Result, Store, encode, encode_into, job_key};
use crate::engine::Record;
use crate::model::{Alert, Day, Name, Notice, Run};

/// A record that is gone stays as an empty one for this many revisions, so that replicas learn of it.
pub const TOMBSTONE_REVISIONS: i64 = 1000;

/// Runs that wait for the next checkpoint, already encoded.
#[derive(Default)]
pub struct RunRows {
    rows: Vec<Row>,
    bytes: Vec<u8>,
}

struct Row {
    id: i64,
    job: i64,
    started: i64,
    data: std::ops::Range<usize>,
}

impl RunRows {
    pub fn push(&mut self, job: &str, run: &Run) {
        let start = self.bytes.len();
        encode_into(&mut self.bytes, run);
        self.rows.push(Row {
            id: run.id.cast_signed(),
            job: job_key(job),
            started: run.started.millis(),
            data: start..self.bytes.len(),
        });
    }

    /// Enough to be worth a commit, and few enough that no sender waits long for it.
    pub fn is_full(&self) -> bool {
        self.rows.len() >= 1024 || self.bytes.len() >= 1 << 20
    }

    /// Oldest first, so a later version of a run follows an earlier.
    pub fn of_jobs(&self, jobs: &[Name]) -> impl Iterator<Item = (Name, Run)> {
        let names: foldhash::HashMap<i64, &Name> = jobs.iter().map(|job| (job_key(job), job)).collect();
        self.rows.iter().filter_map(move |row| {
            Some((Name::clone(names.get(&row.job)?), rmp_serde::from_slice(&self.bytes[row.data.clone()]).ok()?))
        })
    }

    async fn write(&self, db: &mut AnyConnection) -> Result<()> {
        let rows = self.latest().into_iter();
        RUNS.run(db, rows, |sql, row| {
            sql.bind(row.id)
                .bind(row.id >> BLOCK_BITS)
                .bind(row.job)
                .bind(row.started)
                .bind(self.bytes[row.data.clone()].to_vec())
        })
        .await
    }

    /// By id, and only the last version of each: PostgreSQL refuses to write one row twice in a statement.
    fn latest(&self) -> Vec<&Row> {
        let mut rows: Vec<&Row> = self.rows.iter().rev().collect();
        rows.sort_by_key(|row| row.id);
        rows.dedup_by_key(|row| row.id);
        rows
    }
}

#[derive(Default)]
pub struct Checkpoint {
    /// Counts checkpoints, so that a replica can ask for the records that changed.
    pub revision: i64,
    pub days: Vec<(Name, Day)>,
    pub alerts: BTreeMap<u64, Alert>,
    /// Each with its receiver.
    pub notices: Vec<(Name, Notice)>,
    /// The inbox rows that all this comes from.
    pub consumed: Vec<i64>,
    /// How many events those hold.
    pub events: usize,
    /// Someone waits to see it, perhaps at another replica.
    pub is_urgent: bool,
}

const STATE: Bulk = Bulk {
    before: "INSERT INTO state (name, revision, data) VALUES",
    columns: 3,
    after: "ON CONFLICT (name) DO UPDATE SET revision = excluded.revision, data = excluded.data",
};
const RUNS: Bulk = Bulk {
    before: "INSERT INTO runs (id, block, job, started, data) VALUES",
    columns: 5,
    after: "ON CONFLICT (id) DO UPDATE SET started = excluded.started, data = excluded.data",
};
const DAYS: Bulk =
    Bulk { before: "INSERT INTO days (job, day, data) VALUES", columns: 3, after: "ON CONFLICT (day, job) DO NOTHING" };
const ALERTS: Bulk = Bulk {
    before: "INSERT INTO alerts (id, job, resolved, data) VALUES",
    columns: 4,
    after: "ON CONFLICT (id) DO UPDATE SET resolved = excluded.resolved, data = excluded.data",
};
const OUTBOX: Bulk = Bulk { before: "INSERT INTO outbox (receiver, data) VALUES", columns: 2, after: "" };

impl Store {
    /// Stores runs ahead of their checkpoint, so that it is short. Their inputs stay in the inbox until then.
    pub async fn add_runs(&self, runs: &RunRows) -> Result<()> {
        let mut writer = self.writer().await?;
        let mut transaction = writer.begin().await?;
        runs.write(&mut transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// Takes back the runs that no checkpoint knows of, before the inbox makes them again.
    pub async fn drop_runs_after(&self, id: u64) -> Result<()> {
        sqlx::query("DELETE FROM runs WHERE id > $1")
            .bind(id.cast_signed())
            .execute(&mut *self.writer().await?)
            .await?;
        Ok(())
    }

    /// `records` is called until it gives None.
    pub async fn commit(
        &self,
        checkpoint: Checkpoint,
        runs: &RunRows,
        mut records: impl FnMut() -> Option<Vec<Record>>,
    ) -> Result<()> {
        let Checkpoint { revision, days, alerts, notices, consumed, .. } = checkpoint;
        let mut writer = self.writer().await?;
        let mut transaction = writer.begin().await?;
        let db = &mut *transaction;
        Bulk::with_ids("DELETE FROM inbox WHERE id IN (", db, &consumed).await?;
        while let Some(records) = records() {
            STATE
                .run(db, records.into_iter(), |sql, record| {
                    sql.bind(record.key).bind(revision).bind(record.data.unwrap_or_default())
                })
                .await?;
        }
        runs.write(db).await?;
        DAYS.run(db, days.into_iter(), |sql, (job, day)| sql.bind(job_key(&job)).bind(day.number).bind(encode(&day)))
            .await?;
        ALERTS
            .run(db, alerts.into_values(), |sql, alert| {
                let (job, resolved) = (
                    alert.subject.job.as_deref().map_or(0, job_key),
                    alert.resolved.map_or(i64::MAX, |at| at.millis()),
                );
                sql.bind(alert.id.cast_signed()).bind(job).bind(resolved).bind(encode(&alert))
            })
            .await?;
        OUTBOX
            .run(db, notices.into_iter(), |sql, (receiver, notice)| {
                sql.bind(receiver.into_string()).bind(encode(&notice))
            })
            .await?;
        Ok(transaction.commit().await?)
    }

    /// The records written after a revision, and the latest revision among them.
    pub async fn records(&self, after: i64) -> Result<(Vec<Record>, i64)> {
        records(&mut *self.writer().await?, after).await
    }
}

pub(super) async fn records(connection: &mut AnyConnection, after: i64) -> Result<(Vec<Record>, i64)> {
    let select = sqlx::query_as("SELECT name, revision, data FROM state WHERE revision > $1").bind(after);
    let rows: Vec<(String, i64, Vec<u8>)> = select.fetch_all(connection).await?;
    let revision = rows.iter().map(|row| row.1).fold(after, i64::max);
    Ok((
        rows.into_iter()
            .map(|(key, _, data)| Record { key, data: Some(data).filter(|data| !data.is_empty()) })
            .collect(),
        revision,
    ))
}

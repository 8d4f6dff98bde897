//! The history that waits in memory to be written, where the readers find it meanwhile.

use std::collections::BTreeMap;
use std::sync::Arc;

use sqlx::AnyConnection;

use super::bulk::Bulk;
use super::run_row::RunRow;
use super::tallies::Deltas;
use super::{Result, SetAside, Tally, misses, values};
use crate::model::{HistoryEntry, JobId, Miss, Name};
use crate::time::Timestamp;

/// Enough to be worth a commit, and few enough that no sender waits long for it.
const RUNS_AT_ONCE: usize = 1024;
const BYTES_AT_ONCE: usize = 1 << 20;

const JOBS: Bulk = Bulk {
    before: "INSERT INTO jobs (id, name, retired_at) VALUES",
    columns: 3,
    after: "ON CONFLICT (id) DO UPDATE SET name = excluded.name, retired_at = excluded.retired_at",
};

/// All but the rows of runs. It is written only by a checkpoint, since it could not be taken back.
#[derive(Default)]
pub struct Changes {
    /// Each with when it retired.
    pub jobs: BTreeMap<JobId, (Name, Option<Timestamp>)>,
    pub removed: Vec<i64>,
    pub misses: Vec<Miss>,
    pub withdrawn: Vec<Miss>,
    pub deltas: Deltas,
}

impl Changes {
    pub async fn write(&self, db: &mut AnyConnection) -> Result<Vec<SetAside>> {
        JOBS.run(db, self.jobs.iter(), |sql, (id, (name, retired))| {
            sql.bind(id.0.cast_signed()).bind(values::name(name)).bind(retired.map(Timestamp::millis))
        })
        .await?;
        misses::write(db, &self.misses).await?;
        let mut unreadable = self.deltas.write(db).await?;
        unreadable.extend(misses::withdraw(db, &self.withdrawn).await?.write(db).await?);
        Bulk::with_ids("UPDATE jobs SET removed = 1 WHERE id IN (", db, &self.removed).await?;
        Ok(unreadable)
    }
}

#[derive(Default)]
pub struct Staged {
    pub runs: Vec<RunRow>,
    message_bytes: usize,
    pub changes: Changes,
    /// What is in a transaction that has not committed yet.
    pub writing_runs: Arc<Vec<RunRow>>,
    pub writing_changes: Arc<Changes>,
}

impl Staged {
    pub fn add(&mut self, entry: HistoryEntry) {
        let changes = &mut self.changes;
        match entry {
            HistoryEntry::Job { job, name, retired } => drop(changes.jobs.insert(job, (name, retired))),
            HistoryEntry::JobRemoved(job) => changes.removed.push(job.0.cast_signed()),
            HistoryEntry::Run { job, run, counted, replaces } => {
                changes.deltas.add(job, counted.at, counted.day, Tally::of_run(&counted));
                if let Some(earlier) = &replaces {
                    changes.deltas.add(job, earlier.at, earlier.day, -Tally::of_run(earlier));
                }
                self.message_bytes += run.text_bytes();
                self.runs.push(RunRow { job, run, counted, replaces });
            }
            HistoryEntry::Miss(miss) => {
                changes.deltas.add(miss.job, miss.first, miss.day, Tally::of_miss(&miss));
                changes.misses.push(miss);
            }
            HistoryEntry::MissWithdrawn(miss) => {
                let miss = Miss { count: 1, ..miss };
                changes.deltas.add(miss.job, miss.first, miss.day, -Tally::of_miss(&miss));
                changes.withdrawn.push(miss);
            }
        }
    }

    pub fn is_full(&self) -> bool {
        self.runs.len() >= RUNS_AT_ONCE || self.message_bytes >= BYTES_AT_ONCE
    }

    pub fn begin_writing_runs(&mut self) -> Arc<Vec<RunRow>> {
        (self.writing_runs, self.message_bytes) = (Arc::new(std::mem::take(&mut self.runs)), 0);
        self.writing_runs.clone()
    }

    pub fn begin_writing_changes(&mut self) -> Arc<Changes> {
        self.writing_changes = Arc::new(std::mem::take(&mut self.changes));
        self.writing_changes.clone()
    }

    /// Oldest first, so a later version of a run follows an earlier.
    pub fn runs(&self) -> impl Iterator<Item = &RunRow> {
        self.writing_runs.iter().chain(&self.runs)
    }

    pub fn changes(&self) -> [&Changes; 2] {
        [&self.writing_changes, &self.changes]
    }
}

//! Deletes what is past retention, and the history of removed jobs, in batches small enough that events do not wait.

mod clock;
mod disk;
mod old_runs;

use std::ops::Range;

pub use clock::{TrustedClock, pause};
use sqlx::AssertSqlSafe;

use super::bulk::list;
use super::runs::BLOCK_BITS;
use super::tallies::Period;
use super::{Result, Store};
use crate::model::JobId;
use crate::time::{Span, Timestamp};

const BATCH: usize = 1024;

/// What is kept for how long.
#[derive(Clone, Copy)]
pub enum Kept {
    /// With misses, resolved alerts and ended silences.
    Runs,
    Hours,
    /// With people's actions.
    Days,
}

impl Kept {
    const ALL: [Self; 3] = [Self::Runs, Self::Hours, Self::Days];

    fn span(self, retention: Span) -> Span {
        match self {
            Self::Runs => retention,
            Self::Hours => retention.max(Span::from_days(2)),
            Self::Days => retention.max(Span::from_days(400)),
        }
    }
}

/// The times whose rows stay.
pub struct Cutoffs([Range<Timestamp>; 3]);

impl Cutoffs {
    pub fn of(&self, kept: Kept) -> Range<Timestamp> {
        self.0[kept as usize].clone()
    }
}

fn outside(column: &str, kept: &Range<Timestamp>) -> String {
    format!("{column} NOT BETWEEN {} AND {}", kept.start.millis(), kept.end.millis())
}

impl Store {
    /// One pass. Where nothing is to go, it writes nothing.
    pub async fn expire(&self, cutoffs: &Cutoffs) -> Result<()> {
        let (runs, hours, days) = (cutoffs.of(Kept::Runs), cutoffs.of(Kept::Hours), cutoffs.of(Kept::Days));
        if self.expire_runs(&runs).await? + self.sweep("misses", "id", &outside("last_at", &runs)).await? > 0 {
            self.note_expired(Period::Hour, &runs).await?;
        }
        if self.expire_tallies(Period::Hour, &hours).await? > 0 {
            self.note_expired(Period::Day, &hours).await?;
        }
        self.expire_tallies(Period::Day, &days).await?;
        for day in self.stored_days().await? {
            if !(days.start.day()..=days.end.day()).contains(&day) {
                self.sweep("days", "job", &format!("day = {day}")).await?;
            }
        }
        self.sweep("alerts", "id", &outside("resolved_at", &runs)).await?;
        self.sweep("actions", "id", &outside("made_at", &days)).await?;
        self.sweep("silences", "ends_at", &format!("ends_at < {}", runs.start.millis())).await?;
        self.sweep("set_aside", "found_at", &outside("found_at", &runs)).await?;
        self.delete_removed_jobs().await?;
        self.sweep("deliveries", "alert", "NOT EXISTS (SELECT 1 FROM alerts WHERE id = deliveries.alert)").await?;
        self.shrink().await
    }

    /// Returns when a job has been removed since the last call.
    pub async fn job_removed(&self) {
        self.0.removals.notified().await;
    }

    /// The views have hidden it since the removal. Its tallies name no job, and are left to expire.
    pub async fn delete_removed_jobs(&self) -> Result<()> {
        let select = sqlx::query_scalar("SELECT id FROM jobs WHERE removed = 1");
        let removed: Vec<i64> = select.fetch_all(&self.0.readers).await?;
        for jobs in removed.chunks(BATCH).map(list) {
            for block in self.blocks("1 = 1").await? {
                self.sweep("runs", "id + 0", &format!("id >> {BLOCK_BITS} = {block} AND job IN ({jobs})")).await?;
            }
            for day in self.stored_days().await? {
                self.sweep("days", "job", &format!("day = {day} AND job IN ({jobs})")).await?;
            }
            self.sweep("misses", "id + 0", &format!("job IN ({jobs})")).await?;
            self.sweep("alerts", "id + 0", &format!("job_id IN ({jobs})")).await?;
            self.sweep("jobs", "id", &format!("id IN ({jobs})")).await?;
        }
        Ok(())
    }

    async fn expire_tallies(&self, period: Period, kept: &Range<Timestamp>) -> Result<u64> {
        let row = |time: Timestamp| period.row(period.number(time), JobId(0));
        let old = format!("id >= {} AND id < {}", row(Timestamp::MIN), row(kept.start));
        let ahead = format!("id >= {} AND id < {}", row(kept.end), row(Timestamp::MAX));
        Ok(self.sweep("tallies", "id", &old).await? + self.sweep("tallies", "id", &ahead).await?)
    }

    /// Has the figures of earlier times counted in whole periods only.
    async fn note_expired(&self, whole: Period, kept: &Range<Timestamp>) -> Result<()> {
        // A longer retention brings nothing back. But a mark that is ahead was set by a wrong clock.
        let earlier = self.mark(whole.mark()).await?.filter(|earlier| *earlier <= crate::clock::now());
        self.set_mark(whole.mark(), earlier.map_or(kept.start, |earlier| earlier.max(kept.start))).await
    }

    async fn stored_days(&self) -> Result<Vec<i64>> {
        const SELECT: &str = "WITH RECURSIVE stored (day) AS (
                SELECT MIN(day) FROM days
                UNION ALL SELECT (SELECT MIN(day) FROM days WHERE day > stored.day) FROM stored WHERE day IS NOT NULL
            ) SELECT day FROM stored WHERE day IS NOT NULL";
        Ok(sqlx::query_scalar(SELECT).fetch_all(&self.0.readers).await?)
    }

    async fn blocks(&self, condition: &str) -> Result<Vec<i64>> {
        let select = format!("SELECT DISTINCT block FROM run_minutes WHERE {condition} ORDER BY block");
        Ok(sqlx::query_scalar(AssertSqlSafe(select)).persistent(false).fetch_all(&self.0.readers).await?)
    }

    /// Deletes the rows that meet a condition, and counts them. A reader does the searching, in order of `key`, so
    /// that the writer is held only to delete. A key with `+ 0` leaves the choice of index to the condition.
    async fn sweep(&self, table: &str, key: &str, condition: &str) -> Result<u64> {
        let (mut after, mut deleted) = (i64::MIN, 0);
        let column = key.trim_end_matches(" + 0");
        loop {
            let select =
                format!("SELECT {key} FROM {table} WHERE {condition} AND {key} > {after} ORDER BY 1 LIMIT {BATCH}");
            let keys: Vec<i64> =
                sqlx::query_scalar(AssertSqlSafe(select)).persistent(false).fetch_all(&self.0.readers).await?;
            let Some(last) = keys.last() else { return Ok(deleted) };
            after = *last;
            deleted +=
                self.write(format!("DELETE FROM {table} WHERE {column} IN ({}) AND {condition}", list(keys))).await?;
        }
    }

    async fn write(&self, statement: String) -> Result<u64> {
        let mut writer = self.writer().await?;
        Ok(sqlx::query(AssertSqlSafe(statement)).persistent(false).execute(&mut *writer).await?.rows_affected())
    }
}

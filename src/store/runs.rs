//! Runs as rows: writing them, and listing them by when they ran.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use sqlx::any::AnyRow;
use sqlx::{AnyConnection, AssertSqlSafe, Row};

use super::bulk::{Bulk, list};
use super::run_row::RunRow;
use super::{Result, SetAside, Store, json, text};
use crate::model::{Details, JobId, Name, Run, Shard, Status};
use crate::time::{Span, Timestamp};

/// Runs are indexed within blocks of this many bits of their id. `runs_by_block` has the same number.
pub const BLOCK_BITS: u32 = 14;

/// A status is stored as its place here.
const STATUSES: [Status; 7] =
    [Status::Running, Status::Success, Status::Failure, Status::Skipped, Status::Locked, Status::Lost, Status::Started];

// Each bound value has a cost, so what is yes or no shares one.
pub const EXPECTED: i64 = 1;
const HAS_START: i64 = 2;
const SLOW: i64 = 4;
const MANUAL: i64 = 8;
const BUSINESS_FAILURE: i64 = 16;

const COLUMNS: &str = "id, job, status, flags, started_at, duration_ms, ended_at, scheduled_at, host, run_id, details";
const RUNS: Bulk = Bulk {
    before: "INSERT INTO runs (id, job, counted_at, status, flags, started_at, duration_ms, ended_at, scheduled_at,
        host, run_id, details) VALUES",
    columns: 12,
    after: "ON CONFLICT (id) DO UPDATE SET job = excluded.job, counted_at = excluded.counted_at,
        status = excluded.status, flags = excluded.flags, started_at = excluded.started_at,
        duration_ms = excluded.duration_ms, ended_at = excluded.ended_at, scheduled_at = excluded.scheduled_at,
        host = excluded.host, run_id = excluded.run_id, details = excluded.details",
};
const MINUTES: Bulk =
    Bulk { before: "INSERT INTO run_minutes (minute, block) VALUES", columns: 2, after: "ON CONFLICT DO NOTHING" };

/// The `details` column: what most runs do not have.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct StoredDetails {
    #[serde(skip_serializing_if = "Option::is_none")]
    attempt: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shard_index: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shard_total: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    exit_code: Option<i32>,
    #[serde(skip_serializing_if = "String::is_empty")]
    message: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    counts: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stack: Option<String>,
}

fn details_of(run: &Run) -> Option<String> {
    let mut stored = StoredDetails {
        attempt: (run.attempt > 1).then_some(run.attempt),
        shard_index: run.shard.map(|shard| shard.index),
        shard_total: run.shard.map(|shard| shard.total),
        ..StoredDetails::default()
    };
    if let Some(details) = &run.details {
        let counts = details.counts.iter().filter(|(_, count)| count.is_finite());
        stored.counts = counts.map(|(name, count)| (text(name), *count)).collect();
        stored.exit_code = details.exit_code;
        stored.message = text(&details.message);
        stored.stack = details.stack.as_deref().map(text);
        stored.trace_id = details.trace_id.as_deref().map(text);
    }
    (stored != StoredDetails::default()).then(|| json(&stored))
}

fn flags_of(RunRow { run, counted, .. }: &RunRow) -> i64 {
    let is_business_failure = run.details.as_ref().is_some_and(|details| details.business_failure);
    i64::from(counted.expected) * EXPECTED
        + i64::from(run.has_start) * HAS_START
        + i64::from(run.slow) * SLOW
        + i64::from(run.manual) * MANUAL
        + i64::from(is_business_failure) * BUSINESS_FAILURE
}

pub fn status_code(status: Status) -> i64 {
    STATUSES.iter().position(|each| *each == status).unwrap_or_default() as i64
}

pub fn status_of(code: i64) -> Option<Status> {
    STATUSES.get(usize::try_from(code).ok()?).copied()
}

pub fn minute(time: Timestamp) -> i64 {
    time.millis().div_euclid(Span::MINUTE.millis())
}

/// A later version of a run replaces an earlier. The tallies are not touched.
pub async fn write(db: &mut AnyConnection, rows: &[RunRow]) -> Result<()> {
    // PostgreSQL refuses to write one row twice in a statement.
    let mut latest: Vec<&RunRow> = rows.iter().rev().collect();
    latest.sort_by_key(|row| row.run.id);
    latest.dedup_by_key(|row| row.run.id);
    let mut minutes = BTreeSet::new();
    for row in &latest {
        let block = row.run.id.cast_signed() >> BLOCK_BITS;
        minutes.extend([(minute(row.run.started), block), (minute(row.counted.at), block)]);
    }
    RUNS.run(db, latest.into_iter(), |sql, row| {
        let run = &row.run;
        sql.bind(run.id.cast_signed())
            .bind(row.job.0.cast_signed())
            .bind(row.counted.at.millis())
            .bind(status_code(run.status))
            .bind(flags_of(row))
            .bind(run.started.millis())
            .bind(run.duration.map(Span::millis))
            .bind(run.ended.map(Timestamp::millis))
            .bind(run.fire.map(Timestamp::millis))
            .bind(run.host.as_deref().map(text))
            .bind(run.run_id.as_deref().map(text))
            .bind(details_of(run))
    })
    .await?;
    MINUTES.run(db, minutes.into_iter(), |sql, (minute, block)| sql.bind(minute).bind(block)).await
}

fn read(row: &AnyRow) -> anyhow::Result<(JobId, Run)> {
    let time = |column| row.try_get::<Option<i64>, _>(column).map(|millis| millis.map(Timestamp::from_millis));
    let name = |column| row.try_get::<Option<&str>, _>(column).map(|name| name.map(Name::from));
    let flags: i64 = row.try_get("flags")?;
    let stored: Option<&str> = row.try_get("details")?;
    let stored: StoredDetails = stored.map(serde_json::from_str).transpose()?.unwrap_or_default();
    let details = Details {
        message: stored.message,
        stack: stored.stack,
        exit_code: stored.exit_code,
        business_failure: flags & BUSINESS_FAILURE != 0,
        counts: stored.counts.into_iter().map(|(name, count)| (name.into(), count)).collect(),
        trace_id: stored.trace_id.map(Name::from),
    };
    let run = Run {
        id: row.try_get::<i64, _>("id")?.cast_unsigned(),
        run_id: name("run_id")?,
        host: name("host")?,
        shard: stored.shard_index.zip(stored.shard_total).map(|(index, total)| Shard { index, total }),
        attempt: stored.attempt.unwrap_or(1),
        manual: flags & MANUAL != 0,
        status: status_of(row.try_get("status")?).ok_or_else(|| anyhow::anyhow!("its status is unknown"))?,
        fire: time("scheduled_at")?,
        started: Timestamp::from_millis(row.try_get("started_at")?),
        has_start: flags & HAS_START != 0,
        ended: time("ended_at")?,
        duration: row.try_get::<Option<i64>, _>("duration_ms")?.map(Span::from_millis),
        slow: flags & SLOW != 0,
        details: (details != Details::default()).then(|| details.into()),
        ..Run::default()
    };
    Ok((JobId(row.try_get::<i64, _>("job")?.cast_unsigned()), run))
}

/// Runs are in order of their start, and then of their id.
pub type Place = (Timestamp, u64);

pub struct RunRange<'a> {
    pub jobs: &'a [JobId],
    /// Only runs that started then or later.
    pub since: Timestamp,
    pub before: Place,
    pub limit: usize,
}

impl Store {
    /// The latest to start first, with those that wait in memory.
    pub async fn runs(&self, range: &RunRange<'_>) -> Result<Vec<(JobId, Run)>> {
        // Memory first: a run that leaves it meanwhile is then found in the database.
        let waiting: BTreeMap<u64, (JobId, Run)> = {
            let staged = self.0.staged.lock();
            let wanted = staged.runs().filter(|row| range.jobs.contains(&row.job));
            wanted.map(|row| (row.run.id, (row.job, row.run.clone()))).collect()
        };
        let corrected = waiting.len().min(range.limit);
        let mut runs = self.stored_runs(range, range.limit.saturating_add(corrected)).await?;
        runs.retain(|(_, run)| !waiting.contains_key(&run.id));
        let in_range = |run: &Run| run.started >= range.since && (run.started, run.id) < range.before;
        runs.extend(waiting.into_values().filter(|(_, run)| in_range(run)));
        runs.sort_unstable_by_key(|(_, run)| std::cmp::Reverse((run.started, run.id)));
        runs.truncate(range.limit);
        Ok(runs)
    }

    /// Goes back in time by growing strides: a busy job's runs are all in the last minutes, a nightly job's far apart.
    async fn stored_runs(&self, range: &RunRange<'_>, limit: usize) -> Result<Vec<(JobId, Run)>> {
        const BLOCKS: &str = "SELECT block, MIN(minute) FROM run_minutes WHERE minute <= $1
            AND minute > (SELECT MAX(minute) FROM run_minutes WHERE minute <= $1) - $2 GROUP BY block";
        let (mut runs, mut before, mut stride) = (Vec::new(), range.before, 2_i64);
        let jobs = list(range.jobs.iter().map(|job| job.0));
        let mut db = self.0.readers.acquire().await?;
        while runs.len() < limit && before > (range.since, 0) {
            let top = minute(if before.1 == 0 { before.0 - Span::MILLISECOND } else { before.0 });
            let blocks: Vec<(i64, i64)> = sqlx::query_as(BLOCKS).bind(top).bind(stride).fetch_all(&mut *db).await?;
            let Some(bottom) = blocks.iter().map(|(_, minute)| *minute).min() else { break };
            let since = range.since.max(Timestamp::from_secs(bottom.saturating_mul(60)));
            let select = format!(
                "SELECT {COLUMNS} FROM runs WHERE id IN (
                    SELECT id FROM runs WHERE id >> {BLOCK_BITS} IN ({}) AND job IN ({jobs})
                    AND started_at BETWEEN $1 AND $2 AND (started_at < $2 OR id + 0 < $3)
                    ORDER BY started_at DESC, id DESC LIMIT $4
                ) ORDER BY started_at DESC, id DESC",
                list(blocks.iter().map(|(block, _)| block))
            );
            let wanted = limit - runs.len();
            let query = sqlx::query(AssertSqlSafe(select)).persistent(false).bind(since.millis());
            let query =
                query.bind(before.0.millis()).bind(super::bounded(before.1)).bind(super::bounded(wanted as u64));
            let rows = query.fetch_all(&mut *db).await?;
            for row in &rows {
                let id = row.try_get::<i64, _>("id")?;
                before = (Timestamp::from_millis(row.try_get("started_at").unwrap_or(since.millis())), id as u64);
                match read(row) {
                    Ok(run) => runs.push(run),
                    Err(cause) => self.report(SetAside::of_row("runs", id, &cause, row)),
                }
            }
            if rows.len() < wanted {
                (before, stride) = ((since, 0), stride.saturating_mul(8).min(1 << 40));
            }
        }
        Ok(runs)
    }

    pub async fn place_of_run(&self, id: u64) -> Result<Option<Place>> {
        let waiting = self.0.staged.lock().runs().filter(|row| row.run.id == id).last().map(|row| row.run.started);
        if let Some(started) = waiting {
            return Ok(Some((started, id)));
        }
        let select = sqlx::query_scalar("SELECT started_at FROM runs WHERE id = $1").bind(super::bounded(id));
        Ok(select.fetch_optional(&self.0.readers).await?.map(|started| (Timestamp::from_millis(started), id)))
    }
}

//! The one place that figures come from.
//!
//! A range is put together from whole days, then whole hours, and only what is left at its edges from rows. So the
//! time that it takes does not grow with the number of runs. What waits for the next checkpoint is added from memory.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use foldhash::HashMap;
use sqlx::{Any, AnyConnection, AssertSqlSafe, Transaction};

use super::bulk::list;
use super::run_row::RunRow;
use super::runs::{self, BLOCK_BITS, EXPECTED};
use super::staged::Staged;
use super::tallies::{self, Period};
use super::{Error, Result, Store, Tally};
use crate::model::{JobId, Status};
use crate::time::{Span, Timestamp};

/// Commits wait while a reader takes its snapshot, so it may not take long.
const SNAPSHOT_LIMIT: Duration = Duration::from_secs(2);

/// Some jobs, or with None, all.
type Jobs<'a> = Option<&'a [JobId]>;

fn is_among(jobs: Jobs, job: JobId) -> bool {
    jobs.is_none_or(|jobs| jobs.contains(&job))
}

fn only(jobs: Jobs) -> String {
    jobs.map(|jobs| format!("AND job IN ({})", list(jobs.iter().map(|job| job.0)))).unwrap_or_default()
}

/// Where the figures of each stretch of time are to be read.
#[derive(Default)]
struct Parts {
    days: Vec<Range<Timestamp>>,
    hours: Vec<Range<Timestamp>>,
    rows: Vec<Range<Timestamp>>,
}

impl Parts {
    /// No day or hour reaches across one of the bounds.
    fn between(bounds: &[Timestamp]) -> Self {
        let mut parts = Self::default();
        for pair in bounds.windows(2) {
            for rest in take_whole(Period::Day, pair[0]..pair[1], &mut parts.days) {
                let edges = take_whole(Period::Hour, rest, &mut parts.hours);
                parts.rows.extend(edges.into_iter().filter(|edge| !edge.is_empty()));
            }
        }
        parts
    }

    fn is_from_rows(&self, time: Timestamp) -> bool {
        self.rows.iter().any(|range| range.contains(&time))
    }

    fn is_from_tallies(&self, time: Timestamp) -> bool {
        self.days.iter().chain(&self.hours).any(|range| range.contains(&time))
    }
}

/// Adds the whole periods in a range to `whole`, and returns what is left on either side.
fn take_whole(period: Period, range: Range<Timestamp>, whole: &mut Vec<Range<Timestamp>>) -> [Range<Timestamp>; 2] {
    let first = period.start(period.number(range.start - Span::MILLISECOND) + 1);
    let end = period.start(period.number(range.end));
    if first >= end {
        return [range.clone(), range.end..range.end];
    }
    match whole.last_mut() {
        Some(last) if last.end == first => last.end = end,
        _ => whole.push(first..end),
    }
    [range.start..first, end..range.end]
}

impl Store {
    /// The jobs' figures together, from each bound until the next. The bounds are in order.
    pub async fn figures_between(&self, jobs: &[JobId], bounds: &[Timestamp]) -> Result<Vec<Tally>> {
        let bounds = &self.countable(bounds).await?;
        let mut buckets = vec![Tally::default(); bounds.len().saturating_sub(1)];
        self.add_up(Some(jobs), bounds, |_, time, tally| {
            let index = bounds.partition_point(|bound| *bound <= time).wrapping_sub(1);
            if let Some(bucket) = buckets.get_mut(index) {
                *bucket += tally;
            }
        })
        .await?;
        Ok(buckets)
    }

    /// Every job's figures for a range. Ids of removed jobs may be among them.
    pub async fn figures_by_job(&self, range: Range<Timestamp>) -> Result<HashMap<JobId, Tally>> {
        let mut jobs: HashMap<JobId, Tally> = HashMap::default();
        let bounds = self.countable(&[range.start, range.end]).await?;
        self.add_up(None, &bounds, |job, _, tally| *jobs.entry(job).or_default() += tally).await?;
        Ok(jobs)
    }

    /// The jobs' figures together, for each of some days in their own zones.
    pub async fn figures_of_days(&self, jobs: &[JobId], days: RangeInclusive<i64>) -> Result<Vec<Tally>> {
        let sums = self.add_up_days(Some(jobs), days.clone(), "day", |_, day| day).await?;
        Ok(days.map(|day| sums.get(&day).copied().unwrap_or_default()).collect())
    }

    /// Every job's figures over some days in its own zone.
    pub async fn figures_of_days_by_job(&self, days: RangeInclusive<i64>) -> Result<HashMap<JobId, Tally>> {
        let sums = self.add_up_days(None, days, "job", |job, _| job.0.cast_signed()).await?;
        Ok(sums.into_iter().map(|(job, tally)| (JobId(job.cast_unsigned()), tally)).collect())
    }

    /// Where retention has taken the rows, a bound moves back to its hour, and where it has taken the hours, to its day.
    pub async fn countable(&self, bounds: &[Timestamp]) -> Result<Vec<Timestamp>> {
        let mut bounds = bounds.to_vec();
        for period in [Period::Hour, Period::Day] {
            let expired = self.mark(period.mark()).await?.unwrap_or(Timestamp::MIN);
            for bound in bounds.iter_mut().filter(|bound| **bound < expired) {
                *bound = period.start(period.number(*bound));
            }
        }
        Ok(bounds)
    }

    /// A view of the database, and a look at memory, such that each change is in exactly one of them.
    async fn snapshot(&self, look: impl FnOnce(&Staged)) -> Result<Transaction<'static, Any>> {
        let begin = if self.is_shared() { "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" } else { "BEGIN" };
        let mut transaction = self.0.readers.begin_with(begin).await?;
        let _still = self.0.moving.read().await;
        let first_read = sqlx::query("SELECT version FROM tickwatch_format").fetch_all(&mut *transaction);
        tokio::time::timeout(SNAPSHOT_LIMIT, first_read).await.map_err(|_| Error::Silent(SNAPSHOT_LIMIT))??;
        look(&self.0.staged.lock());
        Ok(transaction)
    }

    /// Calls `add` with each piece of the figures: its job, a time in its bucket, and its tally.
    async fn add_up(
        &self,
        jobs: Jobs<'_>,
        bounds: &[Timestamp],
        mut add: impl FnMut(JobId, Timestamp, Tally),
    ) -> Result<()> {
        let parts = Parts::between(bounds);
        let mut superseded = Vec::new();
        let mut db = self.snapshot(|staged| superseded = add_staged(staged, jobs, &parts, &mut add)).await?;
        for (period, ranges) in [(Period::Day, &parts.days), (Period::Hour, &parts.hours)] {
            for range in ranges {
                for (id, data) in tally_rows(&mut db, jobs, period, range).await? {
                    match tallies::unpack(id, &data) {
                        Ok(tallies) => tallies
                            .filter(|(job, _)| is_among(jobs, *job))
                            .for_each(|(job, tally)| add(job, period.start_of_row(id), tally)),
                        Err(row) => self.report(row),
                    }
                }
            }
        }
        for range in &parts.rows {
            add_rows(&mut db, jobs, range, &superseded, |job, tally| add(job, range.start, tally)).await?;
        }
        Ok(db.commit().await?)
    }

    /// In groups by `column`, whose value `key` gives for a job and a day.
    async fn add_up_days(
        &self,
        jobs: Jobs<'_>,
        days: RangeInclusive<i64>,
        column: &str,
        key: fn(JobId, i64) -> i64,
    ) -> Result<HashMap<i64, Tally>> {
        let mut sums: HashMap<i64, Tally> = HashMap::default();
        let look = |staged: &Staged| {
            for (job, _, day, change) in staged.changes().into_iter().flat_map(|changes| changes.deltas.iter()) {
                if days.contains(&day) && is_among(jobs, job) {
                    *sums.entry(key(job, day)).or_default() += change;
                }
            }
        };
        let mut db = self.snapshot(look).await?;
        let columns = ["expected", "succeeded", "failed", "missed", "other", "timed", "total_ms"];
        let select = format!(
            "SELECT {column}, {}, MAX(longest_ms) FROM days WHERE day IN ({}) {} GROUP BY {column}",
            list(columns.map(|column| format!("CAST(SUM({column}) AS BIGINT)"))),
            list(days),
            only(jobs)
        );
        for row in sqlx::query(AssertSqlSafe(select)).persistent(false).fetch_all(&mut *db).await? {
            let number = |index: usize| sqlx::Row::try_get(&row, index).unwrap_or_default();
            *sums.entry(number(0)).or_default() += Tally::from_numbers(std::array::from_fn(|index| number(index + 1)));
        }
        db.commit().await?;
        Ok(sums)
    }
}

/// Returns the ids of the runs whose rows are to be passed over, since memory has a later version.
fn add_staged(staged: &Staged, jobs: Jobs, parts: &Parts, add: &mut impl FnMut(JobId, Timestamp, Tally)) -> Vec<u64> {
    for (job, hour, _, change) in staged.changes().into_iter().flat_map(|changes| changes.deltas.iter()) {
        if is_among(jobs, job) && parts.is_from_tallies(hour) {
            add(job, hour, change);
        }
    }
    let mut add_at_edge = |job, time, tally| {
        if is_among(jobs, job) && parts.is_from_rows(time) {
            add(job, time, tally);
        }
    };
    let mut latest: HashMap<u64, &RunRow> = HashMap::default();
    for row in staged.runs().filter(|row| is_among(jobs, row.job)) {
        let is_at_edge = [Some(row.counted), row.replaces].iter().flatten().any(|run| parts.is_from_rows(run.at));
        if is_at_edge {
            latest.insert(row.run.id, row);
        }
    }
    latest.values().for_each(|row| add_at_edge(row.job, row.counted.at, Tally::of_run(&row.counted)));
    for changes in staged.changes() {
        changes.misses.iter().for_each(|miss| add_at_edge(miss.job, miss.first, Tally::of_miss(miss)));
        changes.withdrawn.iter().for_each(|miss| add_at_edge(miss.job, miss.first, -Tally::of_miss(miss)));
    }
    latest.into_keys().collect()
}

async fn tally_rows(
    db: &mut AnyConnection,
    jobs: Jobs<'_>,
    period: Period,
    range: &Range<Timestamp>,
) -> Result<Vec<(i64, Vec<u8>)>> {
    /// Beyond this many periods, one scan is better than a list of rows.
    const MOST_LISTED: i64 = 4096;
    let (first, end) = (period.number(range.start), period.number(range.end));
    let condition = match jobs {
        Some(jobs) if end - first <= MOST_LISTED => {
            let rows = (first..end).flat_map(|number| jobs.iter().map(move |job| period.row(number, *job)));
            format!("id IN ({})", list(rows))
        }
        _ => format!("id >= {} AND id < {}", period.row(first, JobId(0)), period.row(end, JobId(0))),
    };
    let select = format!("SELECT id, data FROM tallies WHERE {condition}");
    Ok(sqlx::query_as(AssertSqlSafe(select)).persistent(false).fetch_all(db).await?)
}

async fn add_rows(
    db: &mut AnyConnection,
    jobs: Jobs<'_>,
    range: &Range<Timestamp>,
    superseded: &[u64],
    mut add: impl FnMut(JobId, Tally),
) -> Result<()> {
    let (from, until, only) = (range.start.millis(), range.end.millis(), only(jobs));
    let blocks = sqlx::query_scalar("SELECT DISTINCT block FROM run_minutes WHERE minute BETWEEN $1 AND $2");
    let blocks = blocks.bind(runs::minute(range.start)).bind(runs::minute(range.end - Span::MILLISECOND));
    let blocks: Vec<i64> = blocks.fetch_all(&mut *db).await?;
    let in_blocks: Vec<String> = match jobs {
        Some(_) if !blocks.is_empty() => vec![format!("id >> {BLOCK_BITS} IN ({})", list(blocks))],
        _ => {
            let ids = |block: &i64| format!("id >= {} AND id < {}", block << BLOCK_BITS, (block + 1) << BLOCK_BITS);
            blocks.iter().map(ids).collect()
        }
    };
    let current = if superseded.is_empty() { String::new() } else { format!("AND id NOT IN ({})", list(superseded)) };
    for in_blocks in in_blocks {
        let select = format!(
            "SELECT job, status, COUNT(*), CAST(SUM(flags & {EXPECTED}) AS BIGINT), COUNT(duration_ms),
                CAST(COALESCE(SUM(duration_ms), 0) AS BIGINT), COALESCE(MAX(duration_ms), 0)
            FROM runs WHERE {in_blocks} {only} AND counted_at >= {from} AND counted_at < {until} {current}
            GROUP BY job, status"
        );
        let groups: Vec<(i64, i64, i64, i64, i64, i64, i64)> =
            sqlx::query_as(AssertSqlSafe(select)).persistent(false).fetch_all(&mut *db).await?;
        for (job, status, count, expected, timed, total_ms, longest_ms) in groups {
            let status = runs::status_of(status).unwrap_or_default();
            let mut tally = Tally { expected, ..Tally::of_runs(status, count) };
            if status == Status::Success {
                tally = Tally { timed, total_ms, longest_ms, ..tally };
            }
            add(JobId(job.cast_unsigned()), tally);
        }
    }
    let select = format!(
        "SELECT job, CAST(SUM(fire_times) AS BIGINT) FROM misses
        WHERE first_at >= {from} AND first_at < {until} AND last_at >= {from} AND kind = 'missed' {only} GROUP BY job"
    );
    let missed: Vec<(i64, i64)> = sqlx::query_as(AssertSqlSafe(select)).persistent(false).fetch_all(db).await?;
    missed.into_iter().for_each(|(job, count)| add(JobId(job.cast_unsigned()), Tally::of_missed(count)));
    Ok(())
}

//! The stored tallies, and the deltas that move them.
//!
//! `days` has a row for each job and day of that job's zone. `tallies` has the hours and days of UTC, from which any
//! range is put together. A row of it holds up to 64 jobs, so that a month of a whole fleet is a few thousand rows.

use std::collections::BTreeMap;

use foldhash::HashMap;
use sqlx::{AnyConnection, AssertSqlSafe};

use super::bulk::{Bulk, list};
use super::{Result, SetAside, Tally};
use crate::model::JobId;
use crate::time::{Span, Timestamp};

const GROUP_BITS: u32 = 6;
const LAST_PERIOD: i64 = (1 << 28) - 1;

#[derive(Clone, Copy, PartialEq)]
pub enum Period {
    Hour,
    Day,
}

impl Period {
    pub fn span(self) -> Span {
        if self == Self::Hour { Span::HOUR } else { Span::DAY }
    }

    pub fn number(self, time: Timestamp) -> i64 {
        time.millis().div_euclid(self.span().millis())
    }

    pub fn start(self, number: i64) -> Timestamp {
        Timestamp::from_millis(number.saturating_mul(self.span().millis()))
    }

    /// The mark before which nothing finer than this is left.
    pub fn mark(self) -> &'static str {
        if self == Self::Hour { "expired/runs" } else { "expired/hours" }
    }

    /// The id of the row that holds a job's tally. Rows are in order of period.
    pub fn row(self, number: i64, job: JobId) -> i64 {
        (self as i64) << 60 | number.clamp(0, LAST_PERIOD) << 32 | i64::from((job.0 >> GROUP_BITS) as u32)
    }

    pub fn start_of_row(self, row: i64) -> Timestamp {
        self.start(row >> 32 & LAST_PERIOD)
    }
}

/// MessagePack: a job's place in its group, then its numbers, for one job after another.
fn pack(tallies: &BTreeMap<JobId, Tally>) -> Vec<u8> {
    let entries = tallies.iter().map(|(job, tally)| (job.0 % (1 << GROUP_BITS), tally.numbers()));
    super::encode(&entries.collect::<Vec<_>>())
}

pub fn unpack(row: i64, data: &[u8]) -> std::result::Result<impl Iterator<Item = (JobId, Tally)> + use<>, SetAside> {
    let entries: Vec<(u8, [i64; 8])> =
        rmp_serde::from_slice(data).map_err(|cause| SetAside::new("tallies", row, &cause, data.to_vec()))?;
    let first = u64::from(row as u32) << GROUP_BITS;
    Ok(entries.into_iter().map(move |(place, numbers)| (JobId(first + u64::from(place)), Tally::from_numbers(numbers))))
}

const TALLIES: Bulk = Bulk {
    before: "INSERT INTO tallies (id, data) VALUES",
    columns: 2,
    after: "ON CONFLICT (id) DO UPDATE SET data = excluded.data",
};
const DAYS: Bulk = Bulk {
    before: "INSERT INTO days (day, job, expected, succeeded, failed, missed, other, timed, total_ms, longest_ms) VALUES",
    columns: 10,
    after: "ON CONFLICT (day, job) DO UPDATE SET expected = days.expected + excluded.expected,
        succeeded = days.succeeded + excluded.succeeded, failed = days.failed + excluded.failed,
        missed = days.missed + excluded.missed, other = days.other + excluded.other,
        timed = days.timed + excluded.timed,
        total_ms = days.total_ms + CASE WHEN ABS(days.total_ms) < 4e18 THEN excluded.total_ms ELSE 0 END,
        longest_ms = CASE WHEN excluded.longest_ms > days.longest_ms THEN excluded.longest_ms ELSE days.longest_ms END",
};

/// By job, hour of UTC, and day of the job's zone.
#[derive(Default)]
pub struct Deltas(HashMap<(JobId, i64, i64), Tally>);

impl Deltas {
    pub fn add(&mut self, job: JobId, at: Timestamp, day: i64, change: Tally) {
        *self.0.entry((job, Period::Hour.number(at), day)).or_default() += change;
    }

    /// Each with its job, the start of its hour, and its day.
    pub fn iter(&self) -> impl Iterator<Item = (JobId, Timestamp, i64, Tally)> {
        let changed = self.0.iter().filter(|(_, change)| **change != Tally::default());
        changed.map(|(&(job, hour, day), &change)| (job, Period::Hour.start(hour), day, change))
    }

    /// Adds them to what is stored. A row that cannot be read starts again from nothing, and is returned.
    pub async fn write(&self, db: &mut AnyConnection) -> Result<Vec<SetAside>> {
        let mut days: BTreeMap<(i64, JobId), Tally> = BTreeMap::new();
        let mut rows: BTreeMap<i64, BTreeMap<JobId, Tally>> = BTreeMap::new();
        for (job, hour, day, change) in self.iter() {
            *days.entry((day, job)).or_default() += change;
            for period in [Period::Hour, Period::Day] {
                *rows.entry(period.row(period.number(hour), job)).or_default().entry(job).or_default() += change;
            }
        }
        DAYS.run(db, days.into_iter(), |sql, ((day, job), change)| {
            change.numbers().into_iter().fold(sql.bind(day).bind(job.0.cast_signed()), |sql, number| sql.bind(number))
        })
        .await?;
        let mut unreadable = Vec::new();
        for ids in Vec::from_iter(rows.keys().copied()).chunks(1024) {
            let select = format!("SELECT id, data FROM tallies WHERE id IN ({})", list(ids));
            let stored: Vec<(i64, Vec<u8>)> =
                sqlx::query_as(AssertSqlSafe(select)).persistent(false).fetch_all(&mut *db).await?;
            for (id, data) in stored {
                let row = rows.entry(id).or_default();
                match unpack(id, &data) {
                    Ok(tallies) => tallies.for_each(|(job, tally)| *row.entry(job).or_default() += tally),
                    Err(row) => unreadable.push(row),
                }
            }
        }
        TALLIES.run(db, rows.iter(), |sql, (id, row)| sql.bind(*id).bind(pack(row))).await?;
        Ok(unreadable)
    }
}

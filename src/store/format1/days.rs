//! Adds to the figures what format 1's days know of and no row does: expired runs, and misses that left no alert.
//!
//! Those days counted a run when it arrived, and the figures count it when it ran, so two counts of one day may differ
//! though nothing is lacking. Each job is therefore given only what its total lacks, oldest day first. Once that is
//! done nothing lacks, so doing it again after a crash adds nothing twice.

use foldhash::HashMap;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use super::convert::decode;
use super::frozen::runs::Day;
use super::jobs::{Jobs, KnownJob, hash};
use super::old_table::{Unreadable, data_column};
use super::snapshot::Snapshot;
use crate::model::JobId;
use crate::store::progress::Progress;
use crate::store::tallies::Deltas;
use crate::store::{Result, Tally};
use crate::time::{Span, Timestamp};

/// Expected, succeeded, failed, missed and other.
type Counts = [i64; 5];

fn counts(day: &Day) -> Counts {
    [day.expected, day.succeeded, day.failed, day.missed, day.other].map(i64::from)
}

/// By day, the days that were still inside their jobs' records, each with its job's hash.
type Unfinished = std::collections::BTreeMap<i64, Vec<(i64, Day)>>;

pub async fn add_what_runs_lack(db: &mut AnyConnection, snapshot: &Snapshot, jobs: &mut Jobs<'_>) -> Result<()> {
    let mut days = Unfinished::new();
    for (name, state) in snapshot.readable_jobs() {
        let today = &state.history.today;
        let median = today.longest.and(state.history.baseline.or(today.longest)).min(today.longest);
        days.entry(today.number).or_default().push((hash(name), Day { median, ..today.clone() }));
    }
    let stored: Vec<i64> = sqlx::query_scalar("SELECT DISTINCT day FROM format1_days").fetch_all(&mut *db).await?;
    for number in stored {
        days.entry(number).or_default();
    }

    let mut lacking = what_lacks(db, &days, jobs).await?;
    let mut progress = Progress::over(db, "migrating days".into(), "format1_days").await?;
    for (number, unfinished) in &days {
        let mut transaction = db.begin().await?;
        let stored = read_day(&mut transaction, *number, &mut Unreadable::default()).await?;
        let counted = counted(&mut transaction, &format!("WHERE day = {number}")).await?;
        let mut deltas = Deltas::default();
        for (job, day) in stored.iter().chain(unfinished) {
            let known = jobs.hashed(*job);
            let (lacking, counted) = (lacking.entry(known.id).or_default(), counted.get(&known.id));
            let (old, new) = (counts(day), counted.copied().unwrap_or_default());
            let added: Counts = std::array::from_fn(|index| (old[index] - new[index]).min(lacking[index]).max(0));
            *lacking = std::array::from_fn(|index| lacking[index] - added[index]);
            deltas.add(known.id, time_in(known, *number, snapshot.time()), *number, tally(added, day));
        }
        deltas.write(&mut transaction).await?;
        transaction.commit().await?;
        progress.add(stored.len());
    }
    Ok(())
}

/// By how much each job's old days add up to more than its figures.
async fn what_lacks(db: &mut AnyConnection, days: &Unfinished, jobs: &mut Jobs<'_>) -> Result<HashMap<JobId, Counts>> {
    let mut lacking = counted(db, "").await?;
    lacking.values_mut().for_each(|counts| *counts = counts.map(|count| -count));
    let mut progress = Progress::over(db, "reading days".into(), "format1_days").await?;
    let mut unreadable = Unreadable::default();
    for (number, unfinished) in days {
        let stored = read_day(db, *number, &mut unreadable).await?;
        for (job, day) in stored.iter().chain(unfinished) {
            let sum = lacking.entry(jobs.hashed(*job).id).or_default();
            sum.iter_mut().zip(counts(day)).for_each(|(sum, count)| *sum += count);
        }
        progress.add(stored.len());
    }
    let mut transaction = db.begin().await?;
    jobs.write(&mut transaction).await?;
    unreadable.write(&mut transaction).await?;
    transaction.commit().await?;
    Ok(lacking)
}

async fn read_day(db: &mut AnyConnection, number: i64, unreadable: &mut Unreadable) -> Result<Vec<(i64, Day)>> {
    let select = format!("SELECT job, {} FROM format1_days WHERE day = $1", data_column(db));
    let rows: Vec<(i64, Vec<u8>)> = sqlx::query_as(AssertSqlSafe(select)).bind(number).fetch_all(db).await?;
    let read = |(job, data): (i64, Vec<u8>)| {
        Some((job, unreadable.check("days", format_args!("{number}/{job}"), &data, decode(&data))?))
    };
    Ok(rows.into_iter().filter_map(read).collect())
}

async fn counted(db: &mut AnyConnection, condition: &str) -> Result<HashMap<JobId, Counts>> {
    let sums = ["expected", "succeeded", "failed", "missed", "other"].map(|it| format!("CAST(SUM({it}) AS BIGINT)"));
    let select = format!("SELECT job, {} FROM days {condition} GROUP BY job", sums.join(", "));
    let rows: Vec<(i64, i64, i64, i64, i64, i64)> =
        sqlx::query_as(AssertSqlSafe(select)).persistent(false).fetch_all(db).await?;
    Ok(rows.into_iter().map(|row| (JobId(row.0.cast_unsigned()), [row.1, row.2, row.3, row.4, row.5])).collect())
}

/// The hour is not known. Noon is in the same day for most readers, unless it was yet to come.
fn time_in(known: &KnownJob, day: i64, now: Timestamp) -> Timestamp {
    (known.job.zone.day_start(day) + Span::HOUR * 12).min(now)
}

/// The day's median stands in for the duration of each success.
fn tally([expected, succeeded, failed, missed, other]: Counts, day: &Day) -> Tally {
    let counts = Tally { expected, succeeded, failed, missed, other, ..Tally::default() };
    match day.median {
        Some(median) if succeeded > 0 => Tally {
            timed: succeeded,
            total_ms: median.millis().saturating_mul(succeeded),
            longest_ms: day.longest.unwrap_or(median).millis(),
            ..counts
        },
        _ => counts,
    }
}

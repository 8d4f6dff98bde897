//! Format 1 stored no misses. It kept the first and last of a series, and their number.

use std::collections::BTreeSet;

use sqlx::AnyConnection;

use super::frozen::alerts::Finding;
use super::frozen::state::Misses;
use super::jobs::{Jobs, KnownJob};
use super::snapshot::Snapshot;
use crate::model::{HistoryEntry, Job, Miss, MissKind, Name};
use crate::store::Result;
use crate::store::staged::Staged;
use crate::time::{Span, Timestamp};

/// A longer series gets a row for each hour.
const LISTED_SINGLY: u32 = 1000;

/// A row for each fire time, if the schedule still gives just those. Otherwise they are taken to be evenly apart, and
/// share a row for each hour.
pub fn stage(staged: &mut Staged, known: &KnownJob, host: Option<&Name>, series: Misses, cause: Option<&'static str>) {
    let by_schedule = by_schedule(&known.job, series);
    let is_listed_singly = series.count <= 2 || (by_schedule.is_some() && series.count <= LISTED_SINGLY);
    let fires = by_schedule.unwrap_or_else(|| evenly(series));
    let place = |fire: &Timestamp| (fire.millis().div_euclid(Span::HOUR.millis()), known.job.zone.day(*fire));
    for row in fires.chunk_by(|a, b| !is_listed_singly && place(a) == place(b)) {
        let (first, last) = (row[0], row[row.len() - 1]);
        let (host, count, day) = (host.cloned(), row.len() as u32, known.job.zone.day(first));
        let miss = Miss { job: known.id, host, kind: MissKind::Missed, first, last, count, day, cause };
        staged.add(HistoryEntry::Miss(miss));
    }
}

/// Bounds the memory that a damaged count can take: a fire time each second for over a year.
fn bounded_count(series: Misses) -> usize {
    series.count.min(1 << 25) as usize
}

fn by_schedule(job: &Job, series: Misses) -> Option<Vec<Timestamp>> {
    let fires = std::iter::successors(Some(series.first), |fire| job.fire_after(*fire));
    let owed = fires.take_while(|fire| *fire <= series.latest).filter(|fire| !job.is_excused(*fire));
    let fires: Vec<Timestamp> = owed.take(bounded_count(series)).collect();
    (fires.len() == series.count as usize && fires.last() == Some(&series.latest)).then_some(fires)
}

fn evenly(series: Misses) -> Vec<Timestamp> {
    let (count, length) = (bounded_count(series) as i128, i128::from((series.latest - series.first).millis()));
    (0..count).map(|index| series.first + Span::from_millis((length * index / (count - 1).max(1)) as i64)).collect()
}

/// The misses that were still too few for an alert.
pub async fn write_tolerated(db: &mut AnyConnection, snapshot: &Snapshot, jobs: &Jobs<'_>) -> Result<()> {
    let alerts = snapshot.open_alerts.iter().chain(snapshot.threads.iter().map(|thread| &thread.alert));
    let missed = alerts.filter(|alert| alert.resolved.is_none() && matches!(alert.finding, Finding::Missed { .. }));
    let alerted: BTreeSet<_> = missed.map(|alert| (alert.subject.job.as_ref(), alert.subject.host.as_ref())).collect();
    let mut staged = Staged::default();
    for (name, state) in snapshot.readable_jobs() {
        for lane in &state.ledger.lanes {
            if let (Some(series), Some(known)) = (lane.misses, jobs.get(name))
                && !alerted.contains(&(Some(name), lane.host.as_ref()))
            {
                stage(&mut staged, known, lane.host.as_ref(), series, Some("unknown"));
            }
        }
    }
    staged.changes.write(db).await.map(drop)
}

//! Moves the runs, and counts each in the hour and day in which it ran.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use sqlx::{AnyConnection, Connection};

use super::convert::{self, decode};
use super::jobs::{Jobs, KnownJob};
use super::old_table::{OldTable, Unreadable};
use super::snapshot::Snapshot;
use crate::model::{Counted, HistoryEntry, JobId, Name, Run};
use crate::store::staged::Staged;
use crate::store::{Result, runs};
use crate::time::{Span, Timestamp};

/// A commit writes the tallies of every job in it, so it should cover many runs. It also bounds the write-ahead log.
const COMMIT_EVERY: Duration = Duration::from_millis(500);

/// A job, and one of the hosts that it lists.
type Lane = (JobId, Option<Name>);

/// Picks the one run that counts a fire time as expected, which format 1 did not note.
struct FireTimes {
    latest: HashMap<Lane, Timestamp>,
    /// From the first of each row of misses to its last. A miss has counted those already.
    missed: HashMap<Lane, BTreeMap<i64, i64>>,
}

impl FireTimes {
    async fn load(db: &mut AnyConnection, jobs: &Jobs<'_>) -> Result<Self> {
        let mut fire_times = Self { latest: HashMap::default(), missed: HashMap::default() };
        let misses = sqlx::query_as("SELECT job, host, first_at, last_at FROM misses");
        let misses: Vec<(i64, Option<String>, i64, i64)> = misses.fetch_all(&mut *db).await?;
        for (job, host, first, last) in misses {
            let lane = (JobId(job.cast_unsigned()), host.map(Name::from));
            fire_times.missed.entry(lane).or_default().insert(first, last);
        }
        let moved = "SELECT job, host, MAX(scheduled_at) FROM runs WHERE scheduled_at IS NOT NULL GROUP BY job, host";
        let moved: Vec<(i64, Option<String>, i64)> = sqlx::query_as(moved).fetch_all(db).await?;
        let by_id: HashMap<JobId, &KnownJob> = jobs.iter().map(|known| (known.id, known)).collect();
        for (job, host, fire) in moved {
            if let Some(known) = by_id.get(&JobId(job.cast_unsigned())) {
                fire_times.advance(lane(known, &host.map(Name::from)), Timestamp::from_millis(fire));
            }
        }
        Ok(fire_times)
    }

    /// True if no run has reached so far yet.
    fn advance(&mut self, lane: Lane, fire: Timestamp) -> bool {
        let latest = self.latest.entry(lane).or_insert(Timestamp::MIN);
        std::mem::replace(latest, fire.max(*latest)) < fire
    }

    fn is_counted_by(&mut self, known: &KnownJob, run: &Run) -> bool {
        let Some(fire) = run.fire else { return false };
        let lane = lane(known, &run.host);
        // The fire time of a later run was missed, unobserved, or before the job was watched.
        let is_in_time = run.started - fire <= known.job.rules.grace.unwrap_or(Span::HOUR);
        let is_owed = is_in_time && !run.historical && (lane.1.is_some() || known.job.hosts().is_empty());
        let row = self.missed.get(&lane).and_then(|rows| rows.range(..=fire.millis()).next_back());
        let was_missed = row.is_some_and(|(_, last)| fire.millis() <= *last);
        self.advance(lane, fire) && is_owed && !was_missed
    }
}

fn lane(known: &KnownJob, host: &Option<Name>) -> Lane {
    (known.id, known.job.listed(host).cloned())
}

pub async fn move_all(db: &mut AnyConnection, snapshot: &Snapshot, jobs: &mut Jobs<'_>) -> Result<()> {
    if let Some(engine) = &snapshot.engine {
        // They were written ahead of a checkpoint that never came, and the inbox makes them again.
        let delete = sqlx::query("DELETE FROM format1_runs WHERE id > $1");
        delete.bind(engine.meta.last_run.cast_signed()).execute(&mut *db).await?;
    }
    let mut fire_times = FireTimes::load(db, jobs).await?;
    let mut table = OldTable::open(db, "runs", "id", "job").await?;
    let mut has_more = true;
    while has_more {
        let (began, mut staged, mut unreadable) = (Instant::now(), Staged::default(), Unreadable::default());
        let mut transaction = db.begin().await?;
        while has_more && began.elapsed() < COMMIT_EVERY {
            let rows = table.take::<i64>(&mut transaction).await?;
            has_more = !rows.is_empty();
            for (id, job, data) in rows {
                let Some(run) = unreadable.check("runs", id, &data, decode(&data)) else { continue };
                let (known, run) = (jobs.hashed(job), Run { id: id.cast_unsigned(), ..convert::run(run) });
                let (at, expected) = (run.fire.unwrap_or(run.started), fire_times.is_counted_by(known, &run));
                let counted =
                    Counted { at, day: known.job.zone.day(at), status: run.status, duration: run.duration, expected };
                staged.add(HistoryEntry::Run { job: known.id, run, counted, replaces: None });
            }
            runs::write(&mut transaction, &std::mem::take(&mut staged.runs)).await?;
        }
        jobs.write(&mut transaction).await?;
        staged.changes.write(&mut transaction).await?;
        unreadable.write(&mut transaction).await?;
        transaction.commit().await?;
    }
    Ok(())
}

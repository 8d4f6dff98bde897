//! Passes a long stretch without input at once, for a caller that knows how long it lasts.

use super::causes::why_missed;
use super::job::JobState;
use super::keys::JobKey;
use super::lane::Lane;
use super::parts::Engine;
use super::totals::Outcome;
use crate::model::MissKind;
use crate::time::{Span, Timestamp};

/// After this long, a further miss changes nothing of an alert but its count.
const SETTLED_AFTER: Span = Span::from_days(2);
/// More than a job's list of outcomes holds.
const OUTCOMES: u32 = 32;

/// Whether every fire time to come will be missed, like those before.
fn is_dead(job: &JobState, lane: &Lane) -> bool {
    let rules = &job.job.rules;
    let may_be_excused =
        rules.except.iter().flatten().next().is_some() || rules.maintenance.iter().flatten().next().is_some();
    job.is_missing(lane)
        && lane.misses.is_some_and(|misses| misses.latest - misses.first >= SETTLED_AFTER)
        && lane.unsettled().is_none()
        && job.runs.open.is_empty()
        && !may_be_excused
}

impl Engine {
    /// No input will come before `until`, and tickwatch will not be away. Counts the misses of the jobs that are long dead.
    ///
    /// The last few are left to their deadlines, which bring the alerts up to date.
    pub fn expect_nothing_until(&mut self, until: Timestamp) {
        for key in self.fleet.jobs.keys() {
            for index in 0..self.fleet.jobs.get(key).map_or(0, |job| job.ledger.lanes.len()) {
                self.miss_in_bulk(key, index, until);
            }
        }
    }

    fn miss_in_bulk(&mut self, key: JobKey, index: usize, until: Timestamp) {
        let Some(job) = self.fleet.jobs.get(key) else { return };
        let lane = &job.ledger.lanes[index];
        let (Some(first), true) = (lane.due(&job.job, &job.runs.open), is_dead(job, lane)) else { return };
        // A grace that goes by the fire time is at most an hour.
        let through = until - job.grace(first) - Span::HOUR;
        if job.job.fire_after(first).is_none_or(|second| second > through) {
            return;
        }
        let left = match (job.job.cron(), job.job.period()) {
            (Some(cron), _) => cron.latest_by(through).unwrap_or(first) - Span::MILLISECOND,
            (None, period) => through - period.unwrap_or_default(),
        };
        let (count, last) = job.job.count_fire_times(first, left.max(first));
        let cause = why_missed(&self.fleet, job, lane, first);
        self.record_unmet(key, index, MissKind::Missed, (first, last), count, Some(&cause));

        let Some(job) = self.fleet.jobs.edit(key) else { return };
        let lane = &mut job.ledger.lanes[index];
        if let Some(misses) = &mut lane.misses {
            (misses.latest, misses.count) = (last, misses.count.saturating_add(count));
        }
        lane.judge_through(&job.job, last);
        job.totals.expected += u64::from(count);
        job.totals.missed += u64::from(count);
        (0..count.min(OUTCOMES)).for_each(|_| job.totals.push(Outcome::Missed));
        let waits = &mut self.detectors[key.0].pool_saturated;
        if job.job.rules.pool.is_some() {
            waits.checked = waits.checked.max(last);
        }
    }
}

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

/// Whether every fire time that is owed from now on will be missed, like those before.
fn is_dead(job: &JobState, lane: &Lane) -> bool {
    job.is_missing(lane)
        && lane.misses.is_some_and(|misses| misses.latest - misses.first >= SETTLED_AFTER)
        && lane.unsettled().is_none()
        && job.runs.open.is_empty()
}

impl Engine {
    /// No input will come before `until`, and tickwatch will not be away. Counts the misses of the jobs that are long dead.
    pub fn expect_nothing_until(&mut self, until: Timestamp) {
        for key in self.fleet.jobs.keys() {
            for index in 0..self.fleet.jobs.get(key).map_or(0, |job| job.ledger.lanes.len()) {
                while self.pass_stretch(key, index, until) {}
            }
        }
    }

    /// Passes the lane's next fire times that are all owed, or all excused. False if there are none to pass.
    fn pass_stretch(&mut self, key: JobKey, index: usize, until: Timestamp) -> bool {
        let Some(job) = self.fleet.jobs.get(key) else { return false };
        let lane = &job.ledger.lanes[index];
        let (Some(first), true) = (lane.due(&job.job, &job.runs.open), is_dead(job, lane)) else { return false };
        // A grace that goes by the fire time is at most an hour.
        let through = until - job.grace(first) - Span::HOUR;
        if first > through {
            return false;
        }
        let alike_through = job.job.next_change_of_excuse(first).map_or(through, |change| change - Span::MILLISECOND);
        let (count, last) = job.job.count_fire_times(first, alike_through.clamp(first, through));
        let before_last = match job.job.cron() {
            Some(cron) => cron.latest_by(last - Span::MILLISECOND),
            None => job.job.period().map(|period| last - period),
        };
        if let (Some(before_last), 2..) = (before_last, count) {
            self.pass_in_bulk(key, index, (first, before_last), count - 1);
        }
        // The last is judged like any other, which brings the alerts up to date.
        self.judge_due(key, index, last);
        let waits = &mut self.detectors[key.0].pool_saturated;
        waits.checked = waits.checked.max(last);
        true
    }

    fn pass_in_bulk(&mut self, key: JobKey, index: usize, (first, last): (Timestamp, Timestamp), count: u32) {
        let Some(job) = self.fleet.jobs.get(key) else { return };
        let is_owed = !job.job.is_excused(first);
        let cause = is_owed.then(|| why_missed(&self.fleet, job, &job.ledger.lanes[index], first));
        let kind = if is_owed { MissKind::Missed } else { MissKind::Skipped };
        self.record_unmet(key, index, kind, (first, last), count, cause.as_ref());

        let Some(job) = self.fleet.jobs.edit(key) else { return };
        let lane = &mut job.ledger.lanes[index];
        lane.judge_through(&job.job, last);
        if let (Some(misses), true) = (&mut lane.misses, is_owed) {
            misses.count = misses.count.saturating_add(count);
            job.totals.expected += u64::from(count);
            job.totals.missed += u64::from(count);
            (0..count.min(OUTCOMES)).for_each(|_| job.totals.push(Outcome::Missed));
        }
    }
}

//! A job's deadlines: which comes next, and what happens when it passes.

use super::causes::why_missed;
use super::detect::{Detector, Settled, Verdict, View, host_silent};
use super::doubt::{self, Sight};
use super::job::JobState;
use super::keys::JobKey;
use super::lane::{Misses, Unmet};
use super::ledger::WHOLE;
use super::open_runs::NEAR_END;
use super::parts::Engine;
use super::replicas;
use super::step::Loss;
use super::timers::Timer;
use super::totals::Outcome;
use crate::model::kinds::Unwatched;
use crate::model::{HistoryEntry, Miss, MissCause, MissKind, Name};
use crate::time::{Span, Timestamp};

/// Of those at one instant, the earlier here goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Deadline {
    /// A held run has waited long enough.
    Held,
    Detector,
    /// Of the open run with this id.
    Timeout(u64),
    /// A retry should have started.
    Retry,
    /// The lane's run for this fire time should have started.
    Due(Timestamp),
    /// All the runs of this fire time should have started.
    Settle(Timestamp),
}

impl Engine {
    fn first_deadline(&self, job: &JobState, index: usize) -> Option<(Timestamp, Deadline)> {
        if job.declared.vanished {
            return None;
        }
        let lane = job.ledger.lanes.get(index)?;
        let due = lane.due(&job.job, &job.runs.open).map(|fire| (fire + job.grace(fire), Deadline::Due(fire)));
        let settle = lane.unsettled().map(|fire| (fire + job.grace(fire), Deadline::Settle(fire)));
        if index != WHOLE {
            return due.into_iter().chain(settle).min();
        }
        let view = View { state: job, fleet: &self.fleet, now: self.now() };
        let detector = self.detectors[job.key.0].deadline(view).map(|time| (time, Deadline::Detector));
        let oldest = job.runs.open.iter().take(NEAR_END).min_by_key(|run| run.timed_from);
        let timeout = oldest.map(|run| (run.timed_from + job.usual.timeout(&job.job), Deadline::Timeout(run.id)));
        let held =
            job.runs.open.held().take(NEAR_END).map(|run| (replicas::held_until(job, run), Deadline::Held)).min();
        let retry = job.retries.as_ref().and_then(|retries| retries.deadline()).map(|time| (time, Deadline::Retry));
        [due, settle, detector, timeout, retry, held].into_iter().flatten().min()
    }

    pub(super) fn arm_lane(&mut self, key: JobKey, index: usize) {
        let deadline = self.fleet.jobs.get(key).and_then(|job| self.first_deadline(job, index)).map(|(time, _)| time);
        if let Some(lane) = self.fleet.jobs.touch(key).and_then(|job| job.ledger.lanes.get_mut(index)) {
            self.timers.arm(&mut lane.armed, deadline, || Timer::Job(key, index));
        }
    }

    /// After something has happened on this host.
    pub(super) fn arm_for(&mut self, key: JobKey, host: Option<&Name>) {
        let index = self.fleet.jobs.get(key).map_or(WHOLE, |job| job.ledger.lane_index(host));
        self.arm_lane(key, WHOLE);
        if index != WHOLE {
            self.arm_lane(key, index);
        }
    }

    pub(super) fn arm_job(&mut self, key: JobKey) {
        (0..self.fleet.jobs.get(key).map_or(0, |job| job.ledger.lanes.len()))
            .for_each(|index| self.arm_lane(key, index));
    }

    pub(super) fn wake_lane(&mut self, key: JobKey, index: usize, time: Timestamp) {
        let lane = self.fleet.jobs.touch(key).and_then(|job| job.ledger.lanes.get_mut(index));
        if !lane.is_some_and(|lane| lane.armed.goes_off(time)) {
            return;
        }
        while let Some(job) = self.fleet.jobs.get(key)
            && let Some((_, deadline)) = self.first_deadline(job, index).filter(|(due, _)| *due <= time)
        {
            if self.readers.must_wait(job, index, time) {
                return;
            }
            self.pass(key, index, deadline);
        }
        self.arm_lane(key, index);
    }

    fn pass(&mut self, key: JobKey, index: usize, deadline: Deadline) {
        let Some(job) = self.fleet.jobs.edit(key) else { return };
        match deadline {
            Deadline::Detector => {
                for id in self.tell(key, |detectors, job, findings| detectors.deadline_came(job, findings)).slow {
                    self.fleet.jobs.edit(key).into_iter().for_each(|job| job.runs.open.edit(id, |run| run.slow = true));
                }
            }
            Deadline::Held => self.review_held(key),
            Deadline::Timeout(id) => self.time_out(key, id),
            Deadline::Retry => {
                if let Some(failed) = job.retries.as_mut().and_then(|retries| retries.give_up()) {
                    self.conclude(key, &failed);
                }
            }
            Deadline::Due(fire) => self.judge_due(key, index, fire),
            Deadline::Settle(fire) => {
                job.ledger.lanes[index].settled = fire;
                self.settle(key, index, fire, &Verdict::Ran);
                let Some(job) = self.fleet.jobs.edit(key) else { return };
                job.totals.expected += u64::from(job.ledger.lanes[index].prune(&job.job));
            }
        }
    }

    pub(super) fn time_out(&mut self, key: JobKey, id: u64) {
        let Some((job, run)) = self.fleet.jobs.get(key).and_then(|job| Some((job, job.runs.open.get(id)?))) else {
            return;
        };
        let (timed_from, host) = (run.timed_from, run.host.clone());
        let given_up = self.now().min(timed_from + job.usual.timeout(&job.job));
        self.lose_run(key, id, Loss::TimedOut(given_up - timed_from), given_up);
        // A fixed delay counts from here.
        if host.is_some() {
            self.arm_for(key, host.as_ref());
        }
    }

    fn settle(&mut self, key: JobKey, index: usize, fire: Timestamp, verdict: &Verdict) {
        self.tell(key, |detectors, job, findings| {
            detectors.fire_time_settled(job, &Settled { lane: &job.ledger.lanes[index], fire, verdict }, findings);
        });
    }

    /// Judges a lane's oldest fire time, whose deadline has passed.
    pub(super) fn judge_due(&mut self, key: JobKey, index: usize, fire: Timestamp) {
        let Some(job) = self.fleet.jobs.get(key) else { return };
        let lane = &job.ledger.lanes[index];
        let is_met = job.job.cron().is_some() && lane.is_met(fire);
        let mut through = fire;
        let verdict = if is_met {
            Verdict::Ran
        } else if !job.owes(lane, fire) {
            self.record_unmet(key, index, MissKind::Skipped, (fire, fire), 1, None);
            Verdict::NotOwed
        } else {
            let (sight, doubt) = doubt::weigh(&self.fleet, job, lane, fire);
            self.fleet.jobs.edit(key).into_iter().for_each(|job| job.ledger.lanes[index].doubt = doubt);
            match sight {
                Sight::Hidden(until) => return self.pass_unobserved(key, index, until.min(self.now()).max(fire)),
                Sight::Touched(outage, until) => {
                    through = until.min(self.now()).max(fire);
                    self.miss(key, index, fire, Some(outage))
                }
                Sight::Clear => self.miss(key, index, fire, None),
            }
        };
        let Some(job) = self.fleet.jobs.edit(key) else { return };
        if is_met {
            job.totals.expected += 1;
            if !job.is_missing(&job.ledger.lanes[index]) {
                job.ledger.lanes[index].misses = None;
            }
        }
        job.ledger.lanes[index].judge_through(&job.job, through);
        if !is_met {
            self.settle(key, index, fire, &verdict);
        }
        self.recover(key, index, fire);
    }

    /// Ends the lane's misses if that is due, and lets the detectors see that it has.
    fn recover(&mut self, key: JobKey, index: usize, fire: Timestamp) {
        if self.fleet.jobs.edit(key).is_some_and(|job| job.recover(index, None)) {
            self.settle(key, index, fire, &Verdict::NotOwed);
        }
    }

    fn miss(&mut self, key: JobKey, index: usize, fire: Timestamp, outage: Option<Unwatched>) -> Verdict {
        let Some(job) = self.fleet.jobs.edit(key) else { return Verdict::NotOwed };
        let misses = job.ledger.lanes[index].misses.get_or_insert(Misses { first: fire, latest: fire, count: 0 });
        (misses.latest, misses.count) = (fire, misses.count.saturating_add(1));
        (job.totals.expected, job.totals.missed) = (job.totals.expected + 1, job.totals.missed + 1);
        job.totals.push(Outcome::Missed);

        let Some(job) = self.fleet.jobs.get(key) else { return Verdict::NotOwed };
        let lane = &job.ledger.lanes[index];
        let overtaken = job.job.fire_after(fire).is_some_and(|next| lane.served(&job.runs.open, None) >= Some(next));
        let mut cause = why_missed(&self.fleet, job, lane, fire);
        let outage = outage.filter(|_| !matches!(cause, MissCause::Reported { .. }));
        if !cause.is_about_the_job() && !overtaken && outage.is_none() && job.is_missing(lane) {
            let host = lane.host.clone();
            cause =
                host_silent::explain_miss(&mut self.fleet, key, host.as_ref(), fire, &mut self.alerts).unwrap_or(cause);
        }
        self.record_unmet(key, index, MissKind::Missed, (fire, fire), 1, Some(&cause));
        Verdict::Missed { cause, overtaken, outage }
    }

    /// Passes a lane's fire times up to `through` at once, however many they are. Those without a run went unseen.
    pub(super) fn pass_unobserved(&mut self, key: JobKey, index: usize, through: Timestamp) {
        let mut first_unseen = None;
        while let Some(job) = self.fleet.jobs.edit(key)
            && let Some(first) = job.ledger.lanes[index].due(&job.job, &job.runs.open).filter(|due| *due <= through)
        {
            let next_met =
                if job.job.cron().is_some() { job.ledger.lanes[index].met(first, through).next() } else { None };
            let judged = if next_met == Some(first) {
                job.totals.expected += 1;
                first
            } else {
                let until = next_met.map_or(through, |met| met - Span::MILLISECOND);
                let (count, last) = job.job.count_fire_times(first, until);
                job.totals.unobserved += u64::from(count);
                job.unobserved_until = job.unobserved_until.max(Some(through));
                first_unseen.get_or_insert(first);
                self.record_unmet(key, index, MissKind::Unobserved, (first, last), count, None);
                until
            };
            self.fleet
                .jobs
                .edit(key)
                .into_iter()
                .for_each(|job| job.ledger.lanes[index].judge_through(&job.job, judged));
        }
        if let Some((job, fire)) = self.fleet.jobs.edit(key).zip(first_unseen) {
            job.totals.push(Outcome::Unobserved);
            self.settle(key, index, fire, &Verdict::Unobserved);
        }
        self.recover(key, index, through);
    }

    /// Before the lane is judged through them.
    pub(super) fn record_unmet(
        &mut self,
        key: JobKey,
        index: usize,
        kind: MissKind,
        (first, last): (Timestamp, Timestamp),
        count: u32,
        cause: Option<&MissCause>,
    ) {
        let Some(job) = self.fleet.jobs.edit(key) else { return };
        let (owed_from, lane) = (job.ledger.owed_from, &mut job.ledger.lanes[index]);
        if kind != MissKind::Skipped {
            let follows = lane
                .unmet
                .last()
                .is_some_and(|before| before.last >= owed_from && job.job.fire_after(before.last) == Some(first));
            let gap = if count > 1 { job.job.fire_after(first).map(|second| second - first) } else { None };
            let pace = gap.filter(|gap| first + *gap * (i64::from(count) - 1) == last);
            lane.note_unmet(Unmet { first, last, unobserved: kind == MissKind::Unobserved, pace }, follows);
        }
        // Runs that found the lock taken, or come too late, count it no more.
        lane.fire_time_mut(first).into_iter().for_each(|fire_time| fire_time.uncounted = false);
        let (host, day, cause) = (lane.host.clone(), job.job.zone.day(first), cause.map(MissCause::name));
        self.history.push(HistoryEntry::Miss(Miss { job: job.id, host, kind, first, last, count, day, cause }));
    }
}

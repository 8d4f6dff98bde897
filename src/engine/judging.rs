//! The way of a changed run: onto its fire time, past the detectors, and into the history.

use super::detect::{Detector, host_silent};
use super::keys::JobKey;
use super::lane::reach;
use super::parts::Engine;
use super::retries::Retries;
use super::step::{Loss, Step, counted};
use super::totals::Outcome;
use crate::model::{HistoryEntry, Miss, MissKind, Run, Status, limits, text};
use crate::time::Timestamp;

/// What an open run keeps of its message once all of them together are at their limit.
const SHORT_MESSAGE_BYTES: usize = 256;

impl Engine {
    /// `timed` is when the step happened, by our clock.
    pub(super) fn judge_step(&mut self, key: JobKey, mut step: Step, timed: Timestamp) {
        if step.is_new || step.start_found {
            self.place_run(key, &mut step, timed);
        }
        self.enter_run(key, &mut step);
        let is_closed = step.ended || step.loss.is_some() || (step.is_new && step.run.status == Status::Started);

        let marks = self.tell(key, |detectors, job, findings| detectors.run_changed(job, &step, findings));
        let Some(job) = self.fleet.jobs.edit(key) else { return };
        let run = &mut step.run;
        if let (Some(duration), true) = (run.duration, step.measured && run.status.worked()) {
            run.slow = marks.slow.contains(&run.id);
            job.totals.measure(duration);
            if run.status == Status::Success && !marks.unfit_to_learn {
                job.usual.learn_duration(&job.job, run, duration);
            }
        }
        if is_closed && step.before.is_none_or(|before| before.status != run.status) {
            step.before.inspect(|before| job.totals.take_back(before.status));
            job.totals.close(run);
        }
        // A complete run has given up its details, so a straggling log line must not store it again.
        if is_closed || (step.before.is_some() && (step.start_found || run.status == Status::Lost)) {
            run.day_offset.get_or_insert_with(|| job.job.zone.offset_at(run.fire.unwrap_or(run.started)));
            let counted = counted(&job.job, run);
            self.history.push(HistoryEntry::Run { job: job.id, run: Run::clone(run), counted, replaces: step.before });
        }
        if step.ended {
            self.conclude_or_await_retry(key, run);
        }
        // One that has timed out may be hanging, and still hold its thread.
        if is_closed && !matches!(step.loss, Some(Loss::TimedOut(_))) {
            self.free_thread(key, run, timed);
        }
        self.keep_run(key, step.run);
    }

    /// Finds the fire time of a run whose start has just become known, and judges that start.
    fn place_run(&mut self, key: JobKey, step: &mut Step, timed: Timestamp) {
        let Some(job) = self.fleet.jobs.edit(key) else { return };
        let (grace, run) = (job.grace(step.run.started), &mut *step.run);
        let mut given_up = None;
        if step.is_new {
            self.last_run += 1;
            run.id = self.last_run;
            let part = job.part_of(run);
            if let (Some(retries), false) = (&mut job.retries, run.status == Status::Locked) {
                given_up = retries.begin(&job.job, &part, run);
            }
            run.fire = job.ledger.assign(&job.job, run, grace, &job.runs.open);
        } else {
            job.ledger.reassign(&job.job, run, grace, &job.runs.open);
        }
        if let Some(failed) = given_up {
            self.conclude(key, &failed);
        }
        // Before anything is learnt from it, which could change the grace that it was due within.
        self.tell(key, |detectors, job, findings| detectors.run_began(job, run, findings));
        let Some(job) = self.fleet.jobs.edit(key) else { return };
        job.totals.begin(run);
        job.usual.learn_start(&job.job, run, step.is_new);
        if !step.is_new || run.status == Status::Locked {
            return;
        }
        let is_unscheduled = job.job.schedule.is_none();
        if run.host.is_some()
            && job.last_host != run.host
            && let Some(left) = std::mem::replace(&mut job.last_host, run.host.clone())
        {
            let name = job.job.name.clone();
            host_silent::job_left_host(&mut self.fleet, &name, &left, &mut self.alerts);
        }
        if is_unscheduled {
            self.fleet.jobs.ran_unscheduled(key);
        }
        self.take_thread(key, run, timed);
    }

    fn enter_run(&mut self, key: JobKey, step: &mut Step) {
        let Some(job) = self.fleet.jobs.edit(key) else { return };
        let (grace, run) = (job.grace(step.run.started), &mut *step.run);
        let entered = job.ledger.enter(&job.job, run, grace, step.loss != Some(Loss::InstanceGone));
        // A cron time is counted when it is judged.
        if entered.is_first && step.is_new && job.job.period().is_some() {
            job.totals.expected += 1;
        }
        let index = job.ledger.lane_index(run.host.as_ref());
        if let Some((kind, fire)) = entered.withdrawn.zip(run.fire) {
            let (host, day) = (job.ledger.lanes[index].host.clone(), job.job.zone.day(fire));
            let miss = Miss { job: job.id, host, kind, first: fire, last: fire, count: 1, day, cause: None };
            self.history.push(HistoryEntry::MissWithdrawn(miss));
            job.totals.take_back_outcome(if kind == MissKind::Missed { Outcome::Missed } else { Outcome::Unobserved });
        }
        job.recover(index, (run.status == Status::Running).then(|| reach(run)));
    }

    fn conclude_or_await_retry(&mut self, key: JobKey, run: &Run) {
        let Some(job) = self.fleet.jobs.edit(key) else { return };
        if run.status != Status::Failure || !Retries::may_follow(&job.job, run) || self.alerts.quiet {
            return self.conclude(key, run);
        }
        let is_later_attempt = |attempt: u32, shard| attempt > run.attempt.max(1) && shard == run.shard;
        let members = job.ledger.fire_time_of(run).map_or(&[][..], |fire_time| &fire_time.runs);
        let is_retried = members.iter().any(|member| is_later_attempt(member.attempt, member.shard))
            || job
                .runs
                .open
                .latest_in(None)
                .any(|other| other.fire == run.fire && is_later_attempt(other.attempt, other.shard));
        if !is_retried {
            let (part, until) = (job.part_of(run), self.alerts.now + job.grace(run.started));
            job.retries.get_or_insert_default().await_after(part, run, until);
        }
    }

    /// The run's end stands as an outcome.
    pub(super) fn conclude(&mut self, key: JobKey, run: &Run) {
        let Some(job) = self.fleet.jobs.edit(key) else { return };
        let part = job.part_of(run);
        if matches!(run.status, Status::Success | Status::Skipped) {
            job.good_through = job.good_through.max(Some(reach(run)));
        }
        if run.status == Status::Success {
            job.failed_through.take_if(|failed| failed.0 <= reach(run) && (failed.1 == part || part == (None, None)));
            job.retries.iter_mut().for_each(|retries| retries.succeeded(&part, run));
        } else if run.status == Status::Failure
            && job.failed_through.as_ref().is_none_or(|failed| failed.0 <= reach(run))
        {
            job.failed_through = Some((reach(run), part).into());
        }
        self.tell(key, |detectors, job, findings| detectors.run_concluded(job, run, findings));
    }

    fn keep_run(&mut self, key: JobKey, mut run: Box<Run>) {
        let Some(job) = self.fleet.jobs.edit(key) else { return };
        if run.status == Status::Running {
            if let (Some(details), true) = (&mut run.details, self.open_text > limits::OPEN_TEXT_BYTES) {
                details.message = text::tail(&details.message, SHORT_MESSAGE_BYTES).into();
            }
            self.open_text += run.message().len();
        }
        let index = job.ledger.lane_index(run.host.as_ref());
        job.runs.keep(&job.job, run, job.usual.never_starts(), &mut self.dedup);
        job.totals.expected += u64::from(job.ledger.lanes[index].prune(&job.job));
    }

    /// Gives up on an open run, which is taken to have lasted until `until`.
    pub(super) fn lose_run(&mut self, key: JobKey, id: u64, loss: Loss, until: Timestamp) {
        let Some(mut run) = self.fleet.jobs.edit(key).and_then(|job| job.runs.open.take(id)) else { return };
        self.open_text -= run.message().len();
        (run.status, run.ended) = (Status::Lost, Some(until.max(run.started)));
        self.judge_step(key, Step { run, loss: Some(loss), ..Step::default() }, until);
    }
}

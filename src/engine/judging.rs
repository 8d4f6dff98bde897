//! The way of a changed run: onto its fire time, past the detectors, and into the history.

use super::dedup::Seen;
use super::detect::{Detector, host_silent};
use super::job::JobState;
use super::keys::JobKey;
use super::lane::reach;
use super::ledger::Habits;
use super::open_runs::NEAR_END;
use super::parts::Engine;
use super::replicas::{self, Return};
use super::retries::Retries;
use super::step::{Loss, Step, counted};
use super::totals::Outcome;
use crate::model::{HistoryEntry, Miss, MissKind, Run, Status, limits, text};
use crate::time::{Span, Timestamp};

/// What an open run keeps of its message once all of them together are at their limit.
const SHORT_MESSAGE_BYTES: usize = 256;

/// Whether the run shows how promptly its scheduler answers a fire time.
fn is_first_try(job: &JobState, run: &Run) -> bool {
    let mut others = job.ledger.fire_time_of(run).into_iter().flat_map(|fire_time| &fire_time.runs);
    let is_repeat =
        others.any(|other| other.run < run.id && other.status != Status::Running && other.shard == run.shard);
    !run.manual && run.attempt <= 1 && !is_repeat
}

/// From the end of the attempt before this one to its start.
fn wait_before(job: &JobState, run: &Run) -> Option<Span> {
    if run.attempt <= 1 {
        return None;
    }
    let members = &job.ledger.fire_time_of(run)?.runs;
    let before = members.iter().rfind(|member| member.attempt < run.attempt && member.shard == run.shard)?;
    Some(run.started - (before.started + before.duration?))
}

impl Engine {
    /// `timed` is when the step happened, by our clock.
    pub(super) fn judge_step(&mut self, key: JobKey, mut step: Step, timed: Timestamp) {
        if step.is_new || step.start_found {
            self.place_run(key, &mut step, timed);
        }
        if step.ended && step.run.status == Status::Success && step.before.is_none() && !self.alerts.quiet {
            match self.fleet.jobs.get(key).map(|job| replicas::judge(job, &step.run, self.now())) {
                Some(Return::Unsure) => return self.hold(key, step, timed),
                Some(Return::LostTheLock) => step.run.status = Status::Locked,
                Some(Return::Worked) | None => {}
            }
        }
        let has_ended = step.ended;
        self.finish_step(key, step, timed);
        if has_ended {
            self.review_held(key);
        }
    }

    /// Keeps a run open, with its end, until it is clear whether it did the work.
    fn hold(&mut self, key: JobKey, mut step: Step, timed: Timestamp) {
        (step.run.status, step.run.timed_from) = (Status::Running, self.now());
        self.enter_run(key, &mut step);
        self.free_thread(key, &step.run, timed);
        self.keep_run(key, step.run);
    }

    /// Lets go of the held runs whose outcome is clear, or whose time is up.
    pub(super) fn review_held(&mut self, key: JobKey) {
        let (now, Some(job)) = (self.now(), self.fleet.jobs.get(key)) else { return };
        let outcome = |run: &Run| match replicas::judge(job, run, now) {
            Return::LostTheLock => Some((run.id, Status::Locked)),
            Return::Unsure if now < replicas::held_until(job, run) => None,
            Return::Unsure | Return::Worked => Some((run.id, Status::Success)),
        };
        let mut outcomes: Vec<_> = job.runs.open.held().take(NEAR_END).filter_map(outcome).collect();
        // All are judged while the run that did the work is still remembered. Otherwise the rest are no clearer.
        if outcomes.iter().any(|(_, status)| *status == Status::Locked) {
            outcomes.extend(job.runs.open.held().skip(NEAR_END).filter_map(outcome));
        }
        for (id, status) in outcomes {
            let Some(mut run) = self.fleet.jobs.edit(key).and_then(|job| job.runs.open.take(id)) else { continue };
            self.open_text -= run.text_bytes();
            run.status = status;
            let (host, alive) = (run.host.clone(), run.ended);
            self.finish_step(key, Step { run, ended: true, measured: true, alive, ..Step::default() }, now);
            self.arm_for(key, host.as_ref());
        }
    }

    fn finish_step(&mut self, key: JobKey, mut step: Step, timed: Timestamp) {
        self.enter_run(key, &mut step);
        let is_closed = step.ended || step.loss.is_some() || (step.is_new && step.run.status == Status::Started);

        let marks = self.tell(key, |detectors, job, findings| detectors.run_changed(job, &step, findings));
        let Some(job) = self.fleet.jobs.edit(key) else { return };
        let was_lost = step.was_lost();
        let run = &mut step.run;
        // A start's delay is learnt as it comes, and a lone end's once it is known to have done the work.
        if step.ended
            && !run.has_start
            && step.before.is_none()
            && run.status != Status::Locked
            && is_first_try(job, run)
        {
            job.usual.learn_delay(run);
        }
        if let (Some(duration), true) = (run.duration, step.measured && run.status.worked()) {
            run.slow = marks.slow.contains(&run.id);
            job.totals.measure(duration);
            if run.status == Status::Success && !marks.unfit_to_learn {
                job.usual.learn_duration(&job.job, run, duration);
            }
        }
        if step.ended
            && !run.slow
            && !was_lost
            && let Some(details) = &mut run.details
        {
            details.stack = None;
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
        let is_default = job.job.rules.grace.is_none() && job.usual.summary.lateness.is_none();
        let habits = Habits { grace, uses_its_grace: !is_default && !job.usual.is_punctual() };
        let mut given_up = None;
        if step.is_new {
            self.last_run += 1;
            run.id = self.last_run;
            let part = job.part_of(run);
            if let (Some(retries), false) = (&mut job.retries, run.status == Status::Locked) {
                given_up = retries.begin(&job.job, &part, run);
            }
            run.fire = job.ledger.assign(&job.job, run, habits, &job.runs.open);
        } else {
            job.ledger.reassign(&job.job, run, habits, &job.runs.open);
        }
        if let Some(failed) = given_up {
            self.conclude(key, &failed);
        }
        // Before anything is learnt from it, which could change the grace that it was due within.
        let marks = self.tell(key, |detectors, job, findings| detectors.run_began(job, run, findings));
        let Some(job) = self.fleet.jobs.edit(key) else { return };
        job.totals.begin(run);
        job.usual.learn_start(&job.job, run, step.is_new);
        if !step.is_new || run.status == Status::Locked {
            return;
        }
        if run.has_start && !marks.unfit_to_learn && is_first_try(job, run) {
            job.usual.learn_delay(run);
        }
        if let (2, Some(wait)) = (run.attempt, wait_before(job, run)) {
            job.usual.retry_wait = wait;
        }
        if replicas::may_share_a_lock(job, run) {
            let has_replica = replicas::company(job, run).next().is_some();
            job.usual.learn_company(has_replica);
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
        // A fire time holds only the first of its replicas. Once those are all locked, a later one stands for it.
        if run.status == Status::Locked
            && let Some(fire) = run.fire.filter(|fire| !job.ledger.lanes[index].is_met(*fire))
            && let Some(other) = job.runs.open.one_for(fire)
            && job.ledger.lane_index(other.host.as_ref()) == index
        {
            job.ledger.lanes[index].enter(other);
        }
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
            // A scheduler that backs off waits about twice as long each time.
            let last_wait = wait_before(job, run).unwrap_or(job.usual.retry_wait);
            let (part, until) = (job.part_of(run), self.alerts.now + job.grace(run.started).max(last_wait * 3));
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
                details.stack = details.stack.as_deref().map(|stack| text::clip(stack, SHORT_MESSAGE_BYTES));
            }
            self.open_text += run.text_bytes();
        }
        let index = job.ledger.lane_index(run.host.as_ref());
        job.runs.keep(
            &job.job,
            run,
            job.usual.never_starts(),
            &mut Seen { shared: &mut self.dedup, own: &mut job.prints },
        );
        job.totals.expected += u64::from(job.ledger.lanes[index].prune(&job.job));
    }

    /// Gives up on an open run, which is taken to have lasted until `until`.
    pub(super) fn lose_run(&mut self, key: JobKey, id: u64, loss: Loss, until: Timestamp) {
        let Some(mut run) = self.fleet.jobs.edit(key).and_then(|job| job.runs.open.take(id)) else { return };
        self.open_text -= run.text_bytes();
        (run.status, run.ended) = (Status::Lost, Some(until.max(run.started)));
        self.judge_step(key, Step { run, loss: Some(loss), ..Step::default() }, until);
    }
}

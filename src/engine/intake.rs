//! The way of one event through pairing, the ledger and the detectors.

use super::detect::clock_skew::Reading;
use super::detect::{
    bad_result, duplicate, failing, missed, overlap, shard_missing, shard_skew, slow, stuck, wrong_schedule,
};
use super::history::push_within;
use super::jobs::JobKey;
use super::ledger::reach;
use super::pairing::{Report, Step};
use super::{Engine, suggest};
use crate::model::{Event, JobEvent, Origin, Stated, Status, limits};
use crate::schedule::Zone;
use crate::time::{Span, Timestamp};

/// How one event arrived.
#[derive(Clone, Copy)]
pub(super) struct Arrival<'a> {
    pub origin: &'a Origin,
    /// Nothing came after it in the same delivery.
    pub is_last: bool,
    pub now: Timestamp,
}

impl Arrival<'_> {
    /// The event's own time, and what it says of the sender's clock.
    pub fn read(&self, at: Option<Stated>, sent_at: Option<Stated>, zone: &Zone) -> (Timestamp, Option<Reading>) {
        let at = at.map(|at| at.resolve(zone, self.now));
        let sent_at = sent_at.filter(|_| self.origin.source().is_none()).map(|sent| sent.resolve(zone, self.now));
        let reading = match (self.origin, sent_at, at) {
            (Origin::History(_), ..) => None,
            (_, Some(sent_at), _) => Some(Reading::Stated(sent_at - self.now)),
            (Origin::Single, _, Some(at)) => Some(Reading::Prompt(at - self.now)),
            (_, _, Some(at)) => Some(Reading::Delayed { offset: at - self.now, is_newest: self.is_last }),
            (_, None, None) => None,
        };
        (at.unwrap_or(self.now), reading)
    }

    /// By our clock: a request is timed from its arrival, a log line from what it says.
    pub fn timed(&self, time: Timestamp) -> Timestamp {
        if self.origin.source().is_some() { time.min(self.now) } else { self.now }
    }
}

impl Engine {
    pub(super) fn take_in(&mut self, origin: &Origin, mut events: Vec<Event>, now: Timestamp) {
        // A batch that was gathered out of order is simplest to judge in order.
        let instant = |event: &Event| event.at().map(|(Stated::Instant(time) | Stated::Local(time))| time);
        let comparable = |event: &Event| matches!(event.at(), Some(Stated::Instant(_)));
        if *origin == Origin::Batch && !events.is_sorted_by_key(instant) && events.iter().all(comparable) {
            events.sort_by_cached_key(instant);
        }
        self.alerts.quiet = matches!(origin, Origin::History(_));
        let count = events.len();
        for (index, event) in events.into_iter().enumerate() {
            let arrival = Arrival { origin, is_last: index + 1 == count, now };
            match event {
                Event::Job(event) => self.take_job_event(event, arrival),
                Event::Pool(sample) => self.take_sample(sample, arrival),
            }
        }
        self.alerts.quiet = false;
    }

    fn take_job_event(&mut self, mut event: JobEvent, arrival: Arrival) {
        let Some(key) = self.jobs.meant(&event.job).or_else(|| self.find_or_add(&event.job)) else { return };
        if let Some(registration) = event.registration.take() {
            let (time, _) = arrival.read(event.at, None, &self.plan.zone);
            self.register(key, time.min(arrival.now), registration);
        }
        let Some(watched) = self.jobs.edit(key) else { return };
        if watched.state.source.as_ref() != arrival.origin.source() {
            watched.state.source = arrival.origin.source().cloned();
        }
        let (time, reading) = arrival.read(event.at, event.sent_at, &watched.job.zone);
        let host = event.host.clone();
        let is_register = event.phase == crate::model::Phase::Register;
        let report = Report { event, time, timed_from: arrival.timed(time), historical: self.alerts.quiet };
        let past: Vec<_> = watched.state.runs.past.iter().map(|run| (run.id, watched.counted(run))).collect();
        let step = watched.state.runs.pair(&watched.job, report, &mut self.seen);

        // A resend carries the times of its first sending.
        let reading = reading.filter(|_| step.is_some() || is_register);
        self.hear(host.as_ref(), arrival.timed(time));
        let backwards = step.as_ref().and_then(|step| step.backwards).map(Reading::Backwards);
        if let Some(reading) = backwards.or(reading) {
            self.read_clock(host.as_ref(), Some(key), reading);
        }
        if let Some(step) = step {
            let replaces = past.iter().find(|(id, _)| *id == step.run.id).map(|it| it.1);
            self.judge_step(key, step, replaces, arrival.timed(time));
        }
    }

    /// `timed` is when the step happened, by our clock.
    fn judge_step(&mut self, key: JobKey, mut step: Step, replaces: Option<crate::model::Counted>, timed: Timestamp) {
        if step.is_new || step.start_found {
            self.place_run(key, &mut step, timed);
        }
        let Some(watched) = self.jobs.edit(key) else { return };
        let (alerts, run) = (&mut self.alerts, &mut step.run);
        watched.turn_day(timed, alerts, &mut self.days);
        let opened_slot = watched.state.ledger.note(&watched.job, run);
        let was_missed = || watched.state.ledger.lanes.iter().any(|lane| lane.misses.map(|it| it.latest) == run.fire);
        if opened_slot && step.is_new && watched.job.period().is_some() && !was_missed() {
            watched.state.history.expect(1);
        }

        run.expected |= opened_slot;
        let closed = step.ended || (step.is_new && run.status == Status::Started);
        let flawed = bad_result::on_step(watched, run, step.ended, alerts);
        if let Some(duration) = run.duration.filter(|_| step.measured && run.status.worked()) {
            slow::on_measured(watched, run, duration, alerts);
            watched.state.history.measure(duration);
            if run.status == Status::Success && !flawed {
                watched.state.history.learn(duration);
            }
        }
        if step.was_lost {
            watched.state.history.found_again();
        }
        if closed {
            watched.state.history.close(run);
        }
        if step.ended {
            if matches!(run.status, Status::Success | Status::Skipped) {
                watched.state.good_through = watched.state.good_through.max(Some(reach(run)));
            }
            if run.status == Status::Success {
                run.success_number = watched.state.history.runs(Status::Success);
            }
            failing::on_end(watched, run, alerts);
            stuck::on_end(watched, run, step.was_lost, alerts);
            shard_skew::on_end(watched, run, alerts);
        }
        overlap::on_step(watched, run, step.alive, step.ended || step.start_found, alerts);
        duplicate::on_step(watched, run, alerts);
        shard_missing::on_step(watched, run, alerts);

        // A complete run has given up its details, so a straggling log line must not store it again.
        if closed || step.start_found || run.status == Status::Lost {
            self.runs.push((watched.job.name.clone(), run.clone()));
            self.history.push(crate::model::HistoryEntry::Run {
                job: watched.id(),
                run: run.clone(),
                counted: watched.counted(run),
                replaces,
            });
        }
        let (id, lane) = (run.id, watched.state.ledger.lane_of(&run.host));
        let pool = watched.job.rules.pool.clone().filter(|_| closed).map(|pool| (pool, run.host.clone()));
        let ends_only = watched.state.history.never_starts();
        watched.state.runs.keep(&watched.job, step.run, ends_only, &mut self.seen);
        if let Some(lane) = lane {
            missed::recover(watched, lane, alerts);
        }
        let unjudged = watched.state.ledger.prune(&watched.job);
        watched.state.history.expect(unjudged);
        if watched.open_runs().len() > limits::OPEN_RUNS {
            let (name, now) = (&watched.job.name, self.alerts.now);
            self.runaways.retain(|(other, at)| other != name && now - *at < Span::MINUTE);
            self.runaways.push((name.clone(), now));
            self.lose_run(key, 0);
        }
        if let Some(site) = pool {
            self.free_thread(site, id, timed);
        }
        self.arm_job(key);
    }

    /// Finds the fire time of a run whose start has just become known, and judges that start.
    fn place_run(&mut self, key: JobKey, step: &mut Step, timed: Timestamp) {
        let Some(watched) = self.jobs.edit(key) else { return };
        let run = &mut step.run;
        if step.is_new {
            self.meta.last_run += 1;
            run.id = self.meta.last_run;
            failing::on_start(watched, run, &mut self.alerts);
        } else {
            watched.state.ledger.release(run);
        }
        let grace = watched.grace(run.started);
        let state = &mut watched.state;
        run.fire = state.ledger.assign(&watched.job, run, grace, &state.runs.open);
        state.history.begin(run);
        if run.status == Status::Locked {
            return;
        }
        wrong_schedule::on_start(watched, run, grace, &mut self.alerts);
        if !step.is_new {
            return;
        }
        let is_unscheduled = watched.job.schedule.is_none() && !run.manual && run.attempt <= 1;
        if is_unscheduled {
            push_within(&mut watched.state.starts, run.started, suggest::STARTS);
        }
        if watched.state.last_host != run.host && run.host.is_some() {
            let (name, left) =
                (watched.job.name.clone(), std::mem::replace(&mut watched.state.last_host, run.host.clone()));
            self.job_left_host(&name, left.as_ref());
        }
        if is_unscheduled {
            self.jobs.ran_unscheduled(key);
        }
        self.take_thread(key, run, timed);
        self.check_upstream(key, run);
    }
}

//! Everything that sets the engine to work: inputs, the config, and time going on, standing still or going back.

use std::sync::Arc;

use super::detect::Detector;
use super::detect::clock_skew::{Reading, read_clock};
use super::instances::Instance;
use super::parts::Engine;
use super::timers::Timer;
use crate::model::kinds::DeliveryFailing;
use crate::model::{Action, Control, Input, Kind, Name, Plan, Sender, Subject};
use crate::time::{Span, Timestamp};

/// cron does not run a job at a fixed time again when the clock steps back by less than this.
const NOT_REPEATED_WITHIN: Span = Span::from_mins(3 * 60);

impl Engine {
    /// Starts watching at `now`.
    pub fn new(plan: Arc<Plan>, now: Timestamp) -> Self {
        let mut engine = Self::empty(plan.clone(), now);
        engine.configure(plan);
        engine
    }

    /// Follows a new config file.
    pub fn configure(&mut self, plan: Arc<Plan>) {
        self.follow_plan(plan);
        self.fit_sources();
        let failing = self.alerts.open().filter_map(|alert| alert.subject.receiver.clone());
        for gone in failing.filter(|name| !self.fleet.plan.receivers.contains(name)).collect::<Vec<_>>() {
            self.alerts.dismiss_where(&gone, |alert| alert.subject.receiver.is_some());
        }
    }

    /// Judges the deadlines before the input's arrival, then takes it in.
    pub fn apply(&mut self, input: Input) {
        self.advance(input.received);
        match input.action {
            Action::Events { origin, events } => self.take_in(&origin, events, input.received),
            Action::Inventory(inventory) => self.take_inventory(*inventory),
            Action::Heartbeat { application, instance } => self.take_heartbeat(&(application, instance)),
            Action::Control(control) => self.control(control),
            Action::SourceHealth { source, error } => self.source_health(&source, error),
            Action::ReceiverHealth { receiver, error } => self.receiver_health(receiver, error),
            Action::Unseen { job, through, source } => self.pass_unseen(&job, source.as_ref(), through),
            Action::Clock { host, offset } => {
                self.hear(Some(&host), None, Sender::default(), self.now());
                read_clock(&mut self.fleet, Some(&host), None, Reading::Stated(offset), &mut self.alerts);
            }
            Action::Expire { before } => {
                self.expire_instances(before);
                self.expire_jobs(before);
            }
            Action::Raise(raised) => self.alerts.raise(raised.0, raised.1, self.fleet.context()),
            Action::Resolve(over) => self.alerts.resolve(over.1, over.0.name(), over.0.host.as_ref()),
            Action::Crowded(crowded) => self.warn_of(*crowded),
            Action::Blind(blind) => {
                self.skip_intervals(blind.skipped, blind.until);
                self.was_down(blind.from, blind.until);
            }
            Action::Position { .. } => {}
        }
    }

    /// Judges every deadline before `now`. One exactly at `now` can still be met.
    pub fn advance(&mut self, now: Timestamp) {
        self.advance_some(now, usize::MAX);
    }

    /// The same, but stops after about `most`. Those of one instant are judged together, since one may explain another.
    pub fn advance_some(&mut self, now: Timestamp, most: usize) {
        let (mut judged, mut instant) = (0, Timestamp::MIN);
        while let Some(next) = self.timers.first().filter(|next| *next < now) {
            if judged >= most && next > instant {
                return;
            }
            let Some((deadline, timer)) = self.timers.pop_before(now) else { break };
            (judged, instant) = (judged + 1, deadline);
            self.alerts.now = self.alerts.now.max(deadline);
            match timer {
                Timer::Job(key, lane) => self.wake_lane(key, lane, deadline),
                Timer::Host(host) => self.wake_host(&host, deadline),
                Timer::Pool(pool) => self.wake_pool(&pool, deadline),
                Timer::Instance(instance) => self.wake_instance(&instance, deadline),
                Timer::Vanished(declarer) => self.review_vanished(&declarer),
                Timer::Crowded => {
                    self.room.armed.goes_off(deadline);
                    self.review_warnings();
                }
                Timer::OutageNotice => self.wake_outage_notice(deadline),
            }
        }
        self.alerts.now = self.alerts.now.max(now);
    }

    fn control(&mut self, control: Control) {
        let key = |engine: &Self, name: &Name| engine.fleet.jobs.key(name).into_iter();
        match control {
            Control::Pause(job) => key(self, &job).for_each(|key| self.declare(key, |declared| declared.paused = true)),
            Control::Resume(job) => {
                key(self, &job).for_each(|key| self.declare(key, |declared| declared.paused = false))
            }
            Control::Define(job, settings) => {
                if let Some(key) = self.find_or_add(&job) {
                    self.declare(key, |declared| (declared.typed, declared.reported) = (Some(settings), None));
                }
            }
            Control::Remove(job) => key(self, &job).for_each(|key| self.remove_job(key)),
            Control::Rename { from, to } => self.rename_job(&from, &to),
            Control::Acknowledge(id) => self.acknowledge(id),
            Control::Silence(_) | Control::EndSilence(_) => {}
        }
    }

    fn acknowledge(&mut self, id: u64) {
        let Some(alert) = self.alerts.open_with_id(id) else { return };
        let (kind, subject) = (alert.kind(), alert.subject.clone());
        if let (Kind::JobsVanished, Some(declarer)) = (kind, &subject.source) {
            self.retire_vanished(declarer);
        } else if let Some(key) = subject.job.and_then(|job| self.fleet.jobs.key(&job)) {
            let marks = self.tell(key, |detectors, _, findings| detectors.acknowledged(kind, findings));
            if let (Some(job), true) = (self.fleet.jobs.edit(key), marks.relearn) {
                job.usual.forget_durations();
            }
        }
    }

    fn receiver_health(&mut self, receiver: Name, error: Option<String>) {
        let Some(error) = error else { return self.alerts.resolve(Kind::DeliveryFailing, &receiver, None) };
        let subject = Subject { receiver: Some(receiver), ..Subject::default() };
        self.alerts.raise(subject, DeliveryFailing { error }, self.fleet.context());
    }

    /// Our own clock has gone back. Whatever was dated by it must not lie in the future, or nothing would be judged until then.
    pub fn rewind(&mut self, now: Timestamp) {
        let step = self.now() - now;
        self.alerts.now = now;
        self.fleet.outages.rewind(now);
        self.arm_outage_notice();
        for key in self.fleet.jobs.keys() {
            let Some(job) = self.fleet.jobs.edit(key) else { continue };
            let has_run = job.ledger.lanes.iter().any(|lane| lane.reached > Some(now));
            let is_rare = job.job.cron().is_some() && job.usual.summary.gap > Some(Span::HOUR);
            job.rewind(now, step, !(has_run && is_rare && step < NOT_REPEATED_WITHIN));
            self.detectors[key.0].clock_went_back(now);
            self.arm_job(key);
        }
        for name in self.hosts().map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            self.fleet.hosts.edit(&name).into_iter().for_each(|host| host.heard = host.heard.min(now));
            self.arm_host(&name, now);
        }
        for key in self.pools().map(|pool| pool.key()).collect::<Vec<_>>() {
            let Some(pool) = self.fleet.pools.edit(&key) else { continue };
            (pool.heard, pool.sample, pool.pressed_since) = (pool.heard.min(now), None, None);
        }
        for key in self.instances().map(Instance::key).collect::<Vec<_>>() {
            self.fleet.instances.edit(&key).into_iter().for_each(|instance| instance.heard = instance.heard.min(now));
            self.arm_instance(&key);
        }
        for declarer in self.vanished.keys().cloned().collect::<Vec<_>>() {
            self.vanished.insert(declarer.clone(), now);
            self.arm_vanished(&declarer, now);
        }
    }
}

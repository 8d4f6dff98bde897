//! Turns events and the passing of time into runs and alerts.
//!
//! The engine reads no clock and does no I/O: `serve`, `replay` and the tests all drive it by handing it inputs and
//! times, and carry out its [`Effects`] themselves.

mod alerts;
mod blind;
mod control;
mod detect;
mod discovery;
mod history;
mod hosts;
mod intake;
mod jobs;
mod ledger;
mod pairing;
mod pools;
mod rewind;
mod seen;
mod snapshot;
mod suggest;
mod timers;
mod waking;
mod watched;

use std::sync::Arc;

pub use alerts::{AlertChange, Change};
pub use history::Outcome;
pub use hosts::Host;
pub use pools::Site;
use serde::{Deserialize, Serialize};
pub use snapshot::{Record, UnreadableRecord};
use timers::Timer;
pub use watched::Watched;

use crate::model::{Action, Alert, Context, Day, HistoryEntry, Input, Kind, Name, Plan, Run};
use crate::time::Timestamp;

pub struct Engine {
    plan: Arc<Plan>,
    meta: Meta,
    jobs: jobs::Jobs,
    hosts: hosts::Hosts,
    pools: pools::Pools,
    alerts: alerts::Alerts,
    seen: seen::Seen,
    readers: blind::Readers,
    timers: timers::Timers,
    runs: Vec<(Name, Run)>,
    days: Vec<(Name, Day)>,
    history: Vec<HistoryEntry>,
    runaways: Vec<(Name, Timestamp)>,
}

/// The state that belongs to no job, host or pool.
#[derive(Default, Serialize, Deserialize)]
struct Meta {
    last_run: u64,
    gaps: blind::Gaps,
    _positions: std::collections::BTreeMap<Name, String>,
    #[serde(default)]
    last_job: u64,
}

/// What the caller must store and act on.
#[derive(Debug, Default)]
pub struct Effects {
    /// Runs that are no longer open, by job. A run comes again if a late event corrects it.
    pub runs: Vec<(Name, Run)>,
    pub days: Vec<(Name, Day)>,
    pub history: Vec<HistoryEntry>,
    pub alerts: Vec<AlertChange>,
}

impl Engine {
    /// Starts watching at `now`.
    pub fn new(plan: Arc<Plan>, now: Timestamp) -> Self {
        let mut engine = Self::empty(plan.clone(), now);
        engine.configure(plan);
        engine
    }

    /// Knows no jobs, not even the plan's.
    pub fn empty(plan: Arc<Plan>, now: Timestamp) -> Self {
        Self {
            plan,
            meta: Meta::default(),
            jobs: jobs::Jobs::default(),
            hosts: hosts::Hosts::default(),
            pools: pools::Pools::default(),
            alerts: alerts::Alerts::new(now),
            seen: seen::Seen::default(),
            readers: blind::Readers::default(),
            timers: timers::Timers::default(),
            runs: Vec::new(),
            days: Vec::new(),
            history: Vec::new(),
            runaways: Vec::new(),
        }
    }

    /// Judges the deadlines before the input's arrival, then takes it in.
    pub fn apply(&mut self, input: Input) {
        self.advance(input.received);
        match input.action {
            Action::Control(control) => self.control(control),
            Action::ReceiverHealth { receiver, error } => self.receiver_health(receiver, error),
            Action::Events { origin, events } => self.take_in(&origin, events, input.received),
            Action::Position { .. } => {}
            Action::SourceHealth { source, error } => self.source_health(&source, error),
            Action::Discovered { source, jobs } => self.discover(&source, jobs),
            Action::Unseen { job, through } => self.pass_unseen(&job, through),
            Action::Inventory(_) | Action::Expire { .. } => {}
            Action::Raise(it) => self.alerts.raise(it.0, it.1, Context::in_zone(self.plan.zone.clone())),
            Action::Resolve(it) => self.alerts.resolve(it.1, it.0.name(), it.0.host.as_ref()),
            Action::Planned { fires } => fires.iter().for_each(|(job, fire)| self.owe_from(job, *fire)),
            Action::Clock { host, offset } => {
                self.hear(Some(&host), self.now());
                self.read_clock(Some(&host), None, detect::clock_skew::Reading::Stated(offset));
            }
        }
    }

    /// Judges every deadline before `now`. One exactly at `now` can still be met.
    pub fn advance(&mut self, now: Timestamp) {
        while let Some((deadline, timer)) = self.timers.pop_before(now) {
            self.alerts.now = self.alerts.now.max(deadline);
            match timer {
                Timer::Job(key) => self.wake_job(key, deadline),
                Timer::Host(host) => self.wake_host(&host),
                Timer::Pool(site) => self.wake_pool(&site),
                Timer::GapNotice => self.announce_gaps(),
            }
        }
        self.alerts.now = self.alerts.now.max(now);
    }

    /// `advance` has nothing to do until after this.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.timers.first()
    }

    pub fn take_effects(&mut self) -> Effects {
        let (runs, days) = (std::mem::take(&mut self.runs), std::mem::take(&mut self.days));
        let mut alerts = self.alerts.take_changes();
        for change in &mut alerts {
            change.alert.job_id = change.alert.subject.job.as_ref().and_then(|name| self.job(name)).map(Watched::id);
        }
        Effects { runs, days, history: std::mem::take(&mut self.history), alerts }
    }

    pub fn now(&self) -> Timestamp {
        self.alerts.now
    }

    pub fn plan(&self) -> &Arc<Plan> {
        &self.plan
    }

    pub fn job(&self, name: &str) -> Option<&Watched> {
        self.jobs.key(name).and_then(|key| self.jobs.get(key))
    }

    /// The job that an event with this name would be a run of.
    pub fn job_meant(&self, name: &str) -> Option<&Watched> {
        self.jobs.meant(name).and_then(|key| self.jobs.get(key))
    }

    /// In no particular order.
    pub fn jobs(&self) -> impl Iterator<Item = &Watched> {
        self.jobs.iter()
    }

    pub fn job_count(&self) -> usize {
        self.jobs.len()
    }

    pub fn hosts(&self) -> impl Iterator<Item = (&Name, &Host)> {
        self.hosts.iter()
    }

    /// Each pool on each of its hosts.
    pub fn pools(&self) -> impl Iterator<Item = &Site> {
        self.pools.iter()
    }

    /// In no particular order.
    pub fn open_alerts(&self) -> impl Iterator<Item = &Alert> {
        self.alerts.iter()
    }

    /// The open alert of this kind on the subject with this name.
    pub fn alert(&self, kind: Kind, name: &str, host: Option<&Name>) -> Option<&Alert> {
        self.alerts.get(kind, name, host)
    }

    pub fn alerts_of_job<'a>(&'a self, job: &'a str) -> impl Iterator<Item = &'a Alert> {
        self.alerts.about(job).iter().filter(move |alert| alert.subject.job.as_deref() == Some(job))
    }

    pub fn last_run_id(&self) -> u64 {
        self.meta.last_run
    }

    /// The jobs that last had more runs open than the limit, and when.
    pub fn runaways(&self) -> &[(Name, Timestamp)] {
        &self.runaways
    }
}

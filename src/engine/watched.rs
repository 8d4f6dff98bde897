//! One job as the engine holds it: its settings, and everything remembered about it.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};

use super::alerts::Alerts;
use super::detect::{failing, slow, slowing, wrong_schedule};
use super::history::History;
use super::ledger::Ledger;
use super::pairing::Runs;
use super::timers::Armed;
use crate::model::{Context, Counted, Day, Finding, Job, JobId, JobSettings, Name, Registration, Run, Subject, text};
use crate::time::{Span, Timestamp};

const GRACE: Span = Span::from_mins(2);

pub struct Watched {
    pub job: Job,
    pub(super) state: State,
    pub(super) armed: Armed,
    /// It differs from the last snapshot.
    pub(super) dirty: bool,
}

/// Stored by position: a new field goes last, with `#[serde(default)]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct State {
    /// The config file names it.
    pub configured: bool,
    /// What it said of itself, and when.
    pub registered: Option<(Timestamp, Registration)>,
    /// Of the schedule that the ledger follows, so that an edit is noticed across a restart.
    pub schedule_print: u64,
    /// The log or polled source that it last reported through.
    pub source: Option<Name>,
    pub last_host: Option<Name>,
    pub runs: Runs,
    pub ledger: Ledger,
    pub history: History,
    pub failures: failing::Failures,
    pub long_runs: slow::LongRuns,
    pub trend: slowing::Trend,
    pub strays: wrong_schedule::Strays,
    /// The latest fire time that a success or a skip answers for.
    pub good_through: Option<Timestamp>,
    /// Fire times up to this have been checked against its pool.
    pub pool_checked: Timestamp,
    /// Recent starts, while it has no schedule.
    pub starts: VecDeque<Timestamp>,
    /// The clock of a sender that names no host.
    pub clock: Option<Box<super::detect::clock_skew::Clock>>,
    /// The end of the latest gap in which a fire time went unobserved.
    pub unobserved_until: Option<Timestamp>,
    /// The polled schedulers that have it.
    pub found_by: BTreeSet<Name>,
    pub paused: bool,
    #[serde(default)]
    pub id: JobId,
}

impl Watched {
    pub fn id(&self) -> JobId {
        self.state.id
    }

    /// Its own, and those of the jobs whose history it has taken over.
    pub fn ids(&self) -> impl Iterator<Item = JobId> {
        [self.state.id].into_iter()
    }

    pub(super) fn counted(&self, run: &Run) -> Counted {
        let at = run.fire.unwrap_or(run.started);
        Counted { at, day: self.job.zone.day(at), status: run.status, duration: run.duration, expected: run.expected }
    }

    pub fn history(&self) -> &History {
        &self.state.history
    }

    pub fn open_runs(&self) -> &[Run] {
        &self.state.runs.open
    }

    pub fn last_host(&self) -> Option<&Name> {
        self.state.last_host.as_ref()
    }

    pub fn source(&self) -> Option<&Name> {
        self.state.source.as_ref()
    }

    pub fn is_configured(&self) -> bool {
        self.state.configured
    }

    /// Neither the config file nor a polled scheduler owns it.
    pub fn is_editable(&self) -> bool {
        !self.state.configured && self.state.found_by.is_empty()
    }

    /// What it was given by its events, its scheduler or the API.
    pub fn registered(&self) -> Option<&JobSettings> {
        self.state.registered.as_ref().map(|(_, settings)| &*settings.0)
    }

    /// The first fire time since its last run that has passed without one.
    pub fn overdue_since(&self, now: Timestamp) -> Option<Timestamp> {
        let ledger = &self.state.ledger;
        let lane = ledger.lanes.first().filter(|_| self.open_runs().is_empty())?;
        let fires = std::iter::successors(lane.due(&self.job, &[]), |fire| self.job.fire_after(*fire));
        let pending = fires
            .take(1000)
            .take_while(|fire| *fire < now)
            .find(|fire| Some(*fire) > lane.reached.max(lane.last_locked) && !self.job.is_excused(*fire));
        lane.misses.filter(|misses| Some(misses.first) > lane.reached).map(|misses| misses.first).or(pending)
    }

    /// The fire times that have been judged, and those that a run has met ahead of their deadline.
    pub fn expected_so_far(&self) -> u64 {
        let ledger = &self.state.ledger;
        let lanes = ledger.lanes.iter().filter(|_| self.job.cron().is_some());
        let met = lanes.filter_map(|lane| Some(ledger.count_met(lane, lane.due(&self.job, &[])?, Timestamp::MAX)));
        self.state.history.expected + met.sum::<usize>() as u64
    }

    pub fn owed_from(&self) -> Timestamp {
        self.state.ledger.owed_from
    }

    pub fn consecutive_failures(&self) -> u32 {
        self.state.failures.longest()
    }

    /// The duration past which an ordinary run is slow.
    pub fn slow_limit(&self) -> Option<Span> {
        slow::usual_limit(self)
    }

    /// The next fire time that is owed, looking a bounded way ahead.
    pub fn next_run(&self, now: Timestamp) -> Option<Timestamp> {
        let first = match self.job.period() {
            Some(period) => {
                let due =
                    self.state.ledger.lanes.iter().filter_map(|lane| lane.due(&self.job, self.open_runs())).min()?;
                Some(due + period * ((now - due).millis().max(0) as u64).div_ceil(period.millis() as u64) as i64)
            }
            None => self.job.fire_after(now),
        };
        std::iter::successors(first, |fire| self.job.fire_after(*fire))
            .take(if self.job.paused { 0 } else { 400 })
            .find(|fire| !self.job.is_excused(*fire))
    }

    /// How late the run for `fire` may be.
    pub fn grace(&self, fire: Timestamp) -> Span {
        if let Some(grace) = self.job.rules.grace {
            grace
        } else if self.state.history.has_reported() {
            GRACE + self.state.history.end_lag().unwrap_or_default() * 2
        } else {
            self.job.fire_after(fire).map_or(Span::HOUR, |next| (next - fire).clamp(GRACE, Span::HOUR))
        }
    }

    /// An alert is about a host of the job only where `hosts` lists it.
    pub(super) fn lane_host<'a>(&self, run: &'a Run) -> Option<&'a Name> {
        self.job.listed(&run.host)
    }

    pub(super) fn context(&self, due: Option<Timestamp>, error: Option<String>) -> Context {
        let rules = &self.job.rules;
        Context {
            zone: self.job.zone.clone(),
            due,
            last_success: self.state.history.last_success,
            error,
            owner: rules.owner.clone(),
            runbook: rules.runbook.clone(),
            labels: rules.labels.clone().unwrap_or_default(),
        }
    }

    pub(super) fn raise(&self, alerts: &mut Alerts, host: Option<&Name>, finding: Finding, context: Context) {
        let subject = Subject { job: Some(self.job.name.clone()), host: host.cloned(), ..Subject::default() };
        if !self.job.paused {
            alerts.raise(subject, finding, context);
        }
    }

    /// Raises a finding about one run.
    pub(super) fn raise_for(&self, alerts: &mut Alerts, run: &Run, finding: Finding) {
        let said = Some(text::excerpt(run.message())).filter(|said| !said.is_empty());
        self.raise(alerts, self.lane_host(run), finding, self.context(run.fire, said));
    }

    /// Starts a new day's summary if `time` is in a later one.
    pub(super) fn turn_day(&mut self, time: Timestamp, alerts: &mut Alerts, days: &mut Vec<(Name, Day)>) {
        if let Some(day) = self.state.history.turn_to(self.job.zone.day(time)) {
            slowing::on_day(self, &day, alerts);
            days.push((self.job.name.clone(), day));
        }
    }
}

//! One job as the engine holds it: its settings, and everything known of it.

use std::collections::VecDeque;

use super::declared::Declared;
use super::hosts::Clock;
use super::keys::JobKey;
use super::lane::{EARLY, Lane};
use super::ledger::{Ledger, WHOLE};
use super::limits::SlowLimit;
use super::open_runs::OpenRuns;
use super::pairing::Runs;
use super::retries::{Part, Retries};
use super::totals::Totals;
use super::usual::Usual;
use crate::model::{Concurrency, Context, Job, JobId, JobSettings, Name, Run, Sender};
use crate::time::{Span, Timestamp};

pub struct JobState {
    pub job: Job,
    pub(super) key: JobKey,
    pub(super) id: JobId,
    /// Of the jobs whose history it has taken over.
    pub(super) former_ids: Vec<JobId>,
    pub(super) declared: Declared,
    /// Of the schedule that the ledger follows, so that an edit is noticed across a restart.
    pub(super) schedule_print: u64,
    /// The log or polled source that it last reported through.
    pub(super) source: Option<Name>,
    pub(super) last_host: Option<Name>,
    /// When it was made, or an event for it last arrived.
    pub(super) heard: Timestamp,
    /// Of its latest event or inventory.
    pub(super) sender: Sender,
    /// The fingerprints of its latest events.
    pub(super) prints: VecDeque<u64>,
    pub(super) runs: Runs,
    pub(super) ledger: Ledger,
    pub(super) retries: Option<Box<Retries>>,
    pub(super) usual: Usual,
    pub(super) totals: Totals,
    /// The latest fire time that a success or a skip answers for.
    pub(super) good_through: Option<Timestamp>,
    /// The latest that failed for good, and where, until that part succeeds.
    pub(super) failed_through: Option<Box<(Timestamp, Part)>>,
    /// The clock of a sender that names no host.
    pub(super) clock: Option<Box<Clock>>,
    /// The end of the latest outage in which a fire time went unobserved.
    pub(super) unobserved_until: Option<Timestamp>,
    /// It differs from the last snapshot.
    pub(super) dirty: bool,
}

impl JobState {
    pub(super) fn new(id: JobId, job: Job, now: Timestamp) -> Self {
        let mut ledger = Ledger::default();
        ledger.fit(&job, now);
        Self {
            job,
            key: JobKey::default(),
            id,
            former_ids: Vec::new(),
            declared: Declared::default(),
            schedule_print: 0,
            source: None,
            last_host: None,
            heard: now,
            sender: Sender::default(),
            prints: VecDeque::new(),
            runs: Runs::default(),
            ledger,
            retries: None,
            usual: Usual::default(),
            totals: Totals::default(),
            good_through: None,
            failed_through: None,
            clock: None,
            unobserved_until: None,
            dirty: false,
        }
    }

    pub fn id(&self) -> JobId {
        self.id
    }

    /// Its own, and those of the jobs whose history it has taken over.
    pub fn ids(&self) -> impl Iterator<Item = JobId> {
        [self.id].into_iter().chain(self.former_ids.iter().copied())
    }

    pub fn totals(&self) -> &Totals {
        &self.totals
    }

    pub fn usual(&self) -> &Usual {
        &self.usual
    }

    pub fn open_runs(&self) -> &OpenRuns {
        &self.runs.open
    }

    pub fn last_host(&self) -> Option<&Name> {
        self.last_host.as_ref()
    }

    pub fn source(&self) -> Option<&Name> {
        self.source.as_ref()
    }

    pub fn application(&self) -> Option<&Name> {
        self.declared.application.as_ref()
    }

    /// Why its instance says that it cannot run.
    pub fn problem(&self) -> Option<&str> {
        self.declared.listed.as_ref()?.problem.as_deref()
    }

    pub fn retired(&self) -> Option<Timestamp> {
        self.declared.retired
    }

    /// Its own scheduler has it switched off.
    pub fn is_suspended(&self) -> bool {
        self.declared.is_suspended()
    }

    /// By a person.
    pub fn is_paused(&self) -> bool {
        self.declared.paused
    }

    pub fn is_configured(&self) -> bool {
        self.declared.file.is_some()
    }

    /// Neither the config file nor an instance declares it.
    pub fn is_editable(&self) -> bool {
        self.declared.file.is_none() && self.declared.listed.is_none()
    }

    /// What it was given by the API, its instance and its events.
    pub fn registered(&self) -> Option<JobSettings> {
        self.declared.settings()
    }

    pub fn owed_from(&self) -> Timestamp {
        self.ledger.owed_from
    }

    /// The first fire time since its last run that has passed without one.
    pub fn overdue_since(&self, now: Timestamp) -> Option<Timestamp> {
        if !self.runs.open.is_empty() {
            return None;
        }
        let lane = self.ledger.owed_lanes().next()?;
        if let Some(misses) = lane.misses.filter(|misses| Some(misses.first) > lane.reached) {
            return Some(misses.first);
        }
        let mut passed = lane.pending(&self.job, &self.runs.open).take(1000).take_while(|fire| *fire < now);
        passed.find(|fire| Some(*fire) > lane.reached.max(lane.last_locked) && !self.job.is_excused(*fire))
    }

    /// The fire times that have been judged, and those that a run has met ahead of their deadline.
    pub fn expected_so_far(&self) -> u64 {
        let met_ahead = |lane: &Lane| Some(lane.met(lane.next?, Timestamp::MAX).count() as u64);
        self.totals.expected + self.ledger.owed_lanes().filter_map(met_ahead).sum::<u64>()
    }

    /// The duration past which an ordinary run is slow.
    pub fn slow_limit(&self) -> Option<SlowLimit> {
        self.usual.slow_limit(&self.job)
    }

    /// The next fire time that is owed, looking a bounded way ahead.
    pub fn next_run(&self, now: Timestamp) -> Option<Timestamp> {
        if self.job.paused {
            return None;
        }
        let first = match self.job.period() {
            Some(period) => {
                let due = self.ledger.lanes.iter().filter_map(|lane| lane.due(&self.job, &self.runs.open)).min()?;
                Some(due + period * ((now - due).millis().max(0) as u64).div_ceil(period.millis() as u64) as i64)
            }
            None => self.job.fire_after(now),
        };
        std::iter::successors(first, |fire| self.job.fire_after(*fire))
            .take(400)
            .find(|fire| !self.job.is_excused(*fire))
    }

    /// How late the run for `fire` may be.
    pub fn grace(&self, fire: Timestamp) -> Span {
        let grace = self.grace_by(self.job.rules.grace, fire);
        match self.ledger.earlier_grace {
            Some((until, earlier)) if fire <= until => grace.max(earlier),
            _ => grace,
        }
    }

    pub(super) fn grace_by(&self, written: Option<Span>, fire: Timestamp) -> Span {
        match written {
            Some(grace) => grace,
            None if self.totals.has_reported() => self.usual.grace(),
            None => Usual::first_grace(&self.job, fire),
        }
    }

    /// How far ahead of our clock its reports' times are taken as they are. More would excuse runs yet to come.
    pub(super) fn believed_ahead(&self) -> Span {
        // A host whose clock is fast also fires early by it.
        let most = if self.job.cron().is_some() { Span::from_mins(30) } else { EARLY };
        self.usual.summary.gap.map_or(most, |gap| gap.min(most))
    }

    /// Why its grace is what it is.
    pub fn grace_basis(&self) -> String {
        let reports = if self.usual.is_ends_only() { "ends" } else { "starts" };
        match self.usual.summary.lateness {
            _ if self.job.rules.grace.is_some() => "its settings say so".into(),
            _ if !self.totals.has_reported() => "it has never reported".into(),
            Some(lateness) => format!("its {reports} have come up to {lateness} after their fire times"),
            None => "it is punctual".into(),
        }
    }

    /// Whether a run was promised for this fire time.
    pub(super) fn owes(&self, lane: &Lane, fire: Timestamp) -> bool {
        let is_skipped =
            self.job.concurrency() == Concurrency::Skip && lane.overrun_at(fire, &self.runs.open).is_some();
        !is_skipped && !self.job.is_excused(fire)
    }

    /// Whether the config file lists the host for it. None where its own reports or the API may have.
    pub fn is_configured_on(&self, host: &Name) -> Option<bool> {
        let has_own_hosts = self.registered().is_some_and(|settings| settings.hosts.is_some());
        (!has_own_hosts).then(|| self.ledger.lane_index(Some(host)) != WHOLE)
    }

    /// An alert is about a host of the job only where `hosts` lists it.
    pub(super) fn listed_host(&self, run: &Run) -> Option<&Name> {
        self.ledger.lane_of(run).host.as_ref()
    }

    pub(super) fn part_of(&self, run: &Run) -> Part {
        (self.listed_host(run).cloned(), run.shard_index())
    }

    /// Whether so many fire times in a row have been missed that it is an alert.
    pub(super) fn is_missing(&self, lane: &Lane) -> bool {
        lane.misses.is_some_and(|misses| misses.count >= self.job.rules.misses.map_or(1, u32::from))
    }

    /// Ends a lane's misses once a run has come and no earlier fire time can still be missed. True if it has.
    pub(super) fn recover(&mut self, index: usize, in_hand: Option<Timestamp>) -> bool {
        let lane = &self.ledger.lanes[index];
        let Some(misses) = lane.misses else { return false };
        let Some(reach) = lane.served(&self.runs.open, in_hand).filter(|reach| *reach >= misses.latest) else {
            return false;
        };
        if self.job.cron().is_some() {
            let mut earlier = lane.pending(&self.job, &self.runs.open).take_while(|fire| *fire <= reach);
            // Tolerated misses go on counting until a fire time is judged to be met.
            if !self.is_missing(lane) || earlier.any(|fire| !lane.is_met(fire) && self.owes(lane, fire)) {
                return false;
            }
        }
        self.ledger.lanes[index].misses = None;
        true
    }

    /// Our own clock has gone back by `step`, to `now`.
    pub(super) fn rewind(&mut self, now: Timestamp, step: Span, is_owed_anew: bool) {
        if is_owed_anew {
            self.ledger.restart(now);
            for lane in &mut self.ledger.lanes {
                lane.misses.iter_mut().for_each(|misses| misses.latest = misses.latest.min(now));
                lane.unmet.retain(|unmet| unmet.last < now);
            }
            self.ledger.fit(&self.job, now);
            self.good_through = self.good_through.min(Some(now));
            self.failed_through.iter_mut().for_each(|failed| failed.0 = failed.0.min(now));
        }
        self.runs.open.edit_all(|run| {
            (run.timed_from, run.across_gap) = (run.timed_from - step, true);
            run.started = now.min(if run.start_stated { run.started } else { run.started - step });
            // It would answer for every fire time until then.
            run.fire.take_if(|fire| is_owed_anew && *fire > now + EARLY);
        });
        self.runs.past.clear();
        self.retries.iter_mut().for_each(|retries| retries.rewind(now));
        self.declared.reported.iter_mut().for_each(|(said, _)| *said = now.min(*said));
        self.totals.last_start = self.totals.last_start.min(Some(now));
        self.totals.last_success = self.totals.last_success.min(Some(now));
        self.declared.retired = self.declared.retired.min(Some(now));
        (self.heard, self.unobserved_until) = (self.heard.min(now), None);
    }

    pub(super) fn context(&self, due: Option<Timestamp>, error: Option<String>) -> Context {
        let rules = &self.job.rules;
        Context {
            zone: self.job.zone.clone(),
            due,
            last_success: self.totals.last_success,
            error,
            owner: rules.owner.clone(),
            runbook: rules.runbook.clone(),
            labels: rules.labels.clone().unwrap_or_default(),
        }
    }
}

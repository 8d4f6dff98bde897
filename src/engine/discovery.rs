//! Jobs that a polled scheduler or the API defines, and what polling can and cannot tell of them.

use std::collections::BTreeSet;

use super::Engine;
use super::detect::missed;
use super::history::Outcome;
use super::jobs::JobKey;
use crate::model::{Name, Registration};
use crate::time::{Span, Timestamp};

impl Engine {
    /// `jobs` are all that the source has now.
    pub(super) fn discover(&mut self, source: &Name, jobs: Vec<(Name, Registration)>) {
        let listed: BTreeSet<Name> = jobs.iter().map(|(name, _)| name.clone()).collect();
        for (name, settings) in jobs {
            if let Some(watched) = self.define(&name, settings).and_then(|key| self.jobs.edit(key)) {
                watched.state.found_by.insert(source.clone());
                watched.state.source.get_or_insert_with(|| source.clone());
            }
        }
        for key in self.jobs.keys() {
            let is_gone = self
                .jobs
                .get(key)
                .is_some_and(|it| it.state.found_by.contains(source) && !listed.contains(&it.job.name));
            let Some(state) = is_gone.then(|| self.jobs.edit(key)).flatten().map(|it| &mut it.state) else { continue };
            // Another replica may still have it.
            state.found_by.remove(source);
            state.source = state.found_by.first().cloned();
            if state.found_by.is_empty() {
                self.undefine(key);
            }
        }
    }

    /// Replaces whatever the job had registered.
    pub(super) fn define(&mut self, name: &Name, settings: Registration) -> Option<JobKey> {
        let (key, now) = (self.find_or_add(name)?, self.now());
        self.jobs.edit(key)?.state.registered = Some((now, settings));
        self.refit(key);
        Some(key)
    }

    /// Removes the job, unless the config file names it.
    pub(super) fn undefine(&mut self, key: JobKey) {
        let Some(watched) = self.jobs.edit(key) else { return };
        watched.state.registered = None;
        if watched.state.configured { self.refit(key) } else { self.remove_job(key) }
    }

    /// Makes `first` the first fire time of a schedule that has just begun.
    pub(super) fn owe_from(&mut self, name: &Name, first: Timestamp) {
        /// No scheduler takes this long to begin a schedule, so a later time is another schedule's and excuses nothing.
        const LEAD: Span = Span::MINUTE;
        let (Some(key), now) = (self.jobs.key(name), self.now()) else { return };
        let Some(watched) = self.jobs.get(key) else { return };
        let Some(latest) = watched.job.fire_after(now + LEAD) else { return };
        if watched.state.ledger.owed_from < now || first < now || first > latest {
            return;
        }
        let Some(watched) = self.jobs.edit(key) else { return };
        watched.state.ledger.lanes.iter_mut().for_each(|lane| lane.begin_at(&watched.job, first));
        self.arm_job(key);
    }

    /// The job's fire times up to `through` that have no run yet fell between two polls, and are not owed.
    pub(super) fn pass_unseen(&mut self, name: &Name, through: Timestamp) {
        const COUNTED: usize = 10_000;
        let Some(key) = self.jobs.key(name) else { return };
        let Some(watched) = self.jobs.edit(key) else { return };
        for index in 0..watched.state.ledger.lanes.len() {
            let (job, state) = (&watched.job, &mut watched.state);
            let lane = &state.ledger.lanes[index];
            let fires = std::iter::successors(lane.due(job, &state.runs.open), |fire| job.fire_after(*fire));
            let (mut met, mut unseen) = (0, 0);
            for fire in fires.take(COUNTED).take_while(|fire| *fire <= through) {
                *if state.ledger.is_met(lane, fire) { &mut met } else { &mut unseen } += 1;
            }
            if unseen > 0 {
                let lane = &mut state.ledger.lanes[index];
                lane.judge_through(job, through);
                // Where no run is ever seen, nothing else would end a gap or a wait for a thread.
                lane.reached = lane.reached.max(Some(through));
                state.history.expect(if job.cron().is_some() { met } else { 0 });
                state.history.unobserved += u64::from(unseen);
                state.history.push(Outcome::Unobserved);
                missed::recover(watched, index, &mut self.alerts);
            }
        }
        watched.state.pool_checked = watched.state.pool_checked.max(through);
        self.arm_job(key);
    }
}

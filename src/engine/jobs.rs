//! Which jobs there are: from the config file, from their own events, and no longer.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use super::Engine;
use super::seen::fingerprint;
use super::timers::{Armed, Timer};
use super::watched::{State, Watched};
use crate::model::{Job, JobSettings, Kind, Name, Plan, Registration, SharedSettings, limits, spelling};
use crate::time::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobKey(u32);

#[derive(Default)]
pub struct Jobs {
    slots: Vec<Option<Box<Watched>>>,
    free: Vec<JobKey>,
    keys: HashMap<Name, JobKey>,
    /// By their folded names, the jobs whose own names are not so.
    folded: HashMap<Name, JobKey>,
    /// The latest jobs to run without a schedule, among which a misspelt name would be.
    unscheduled: VecDeque<JobKey>,
    dirty: Vec<JobKey>,
    /// Since the last snapshot.
    pub removed: Vec<Name>,
    shared: SharedSettings,
}

impl Jobs {
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn key(&self, name: &str) -> Option<JobKey> {
        self.keys.get(name).copied()
    }

    /// The job that an event with this name is about.
    pub fn meant(&self, name: &str) -> Option<JobKey> {
        self.key(name).or_else(|| {
            let folded = spelling::fold(name);
            self.key(&folded).or_else(|| self.folded.get(&folded).copied())
        })
    }

    pub fn ran_unscheduled(&mut self, key: JobKey) {
        const KEPT: usize = 128;
        if !self.unscheduled.contains(&key) {
            super::history::push_within(&mut self.unscheduled, key, KEPT);
        }
    }

    /// A job with no schedule and nearly this name, which has run since `since`.
    pub fn twin(&self, name: &str, since: Timestamp) -> Option<&Name> {
        let has_run = |other: &&Watched| other.job.schedule.is_none() && other.history().last_start >= Some(since);
        let others = self.unscheduled.iter().filter_map(|key| self.get(*key)).filter(has_run);
        spelling::nearest(name, others.map(|other| &other.job.name))
    }

    pub fn keys(&self) -> Vec<JobKey> {
        (0..).zip(&self.slots).filter(|(_, slot)| slot.is_some()).map(|(index, _)| JobKey(index)).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Watched> {
        self.slots.iter().filter_map(Option::as_deref)
    }

    pub fn get(&self, key: JobKey) -> Option<&Watched> {
        self.slots.get(key.0 as usize)?.as_deref()
    }

    /// For changes that no snapshot needs.
    pub fn touch(&mut self, key: JobKey) -> Option<&mut Watched> {
        self.slots.get_mut(key.0 as usize)?.as_deref_mut()
    }

    pub fn edit(&mut self, key: JobKey) -> Option<&mut Watched> {
        let watched = self.slots.get_mut(key.0 as usize)?.as_deref_mut()?;
        if !std::mem::replace(&mut watched.dirty, true) {
            self.dirty.push(key);
        }
        Some(watched)
    }

    pub fn dirty_count(&self) -> usize {
        self.dirty.len()
    }

    pub fn take_dirty(&mut self, most: usize) -> Vec<JobKey> {
        let mut keys = self.dirty.split_off(self.dirty.len().saturating_sub(most));
        keys.retain(|key| self.touch(*key).is_some_and(|watched| std::mem::take(&mut watched.dirty)));
        keys
    }

    pub fn insert(&mut self, mut job: Job, state: State) -> JobKey {
        job.paused = state.paused;
        let key = self.key(&job.name).or_else(|| self.free.pop()).unwrap_or_else(|| {
            self.slots.push(None);
            JobKey(self.slots.len() as u32 - 1)
        });
        self.keys.insert(job.name.clone(), key);
        let folded = spelling::fold(&job.name);
        if folded != job.name {
            self.folded.insert(folded, key);
        }
        self.slots[key.0 as usize] = Some(Box::new(Watched { job, state, armed: Armed::default(), dirty: false }));
        key
    }

    pub fn remove(&mut self, key: JobKey) -> Option<Box<Watched>> {
        let watched = self.slots.get_mut(key.0 as usize)?.take()?;
        self.keys.remove(&watched.job.name);
        let folded = spelling::fold(&watched.job.name);
        if self.folded.get(&folded) == Some(&key) {
            self.folded.remove(&folded);
        }
        self.free.push(key);
        Some(watched)
    }

    /// Settings that cannot be merged leave the job as the config file alone has it.
    pub fn resolve(&mut self, plan: &Plan, name: &Name, registered: Option<&Registration>) -> Job {
        let merged = plan.job(name, registered.map(|registration| &*registration.0)).or_else(|_| plan.job(name, None));
        let mut job = merged.unwrap_or_else(|_| Job::bare(name.clone(), plan.zone.clone()));
        job.rules = self.shared.share(job.rules);
        job
    }
}

fn schedule_print(job: &Job) -> u64 {
    let period = [job.period().unwrap_or_default().millis().cast_unsigned(), job.counts_from_end().into()];
    match job.cron() {
        Some(cron) => fingerprint(&[cron.expression(), &cron.dialect().to_string(), cron.zone().name()], period),
        None => fingerprint(&[], period),
    }
}

impl Engine {
    /// Follows a new config file. A job that only the old one named is removed.
    pub fn configure(&mut self, plan: Arc<Plan>) {
        self.plan = plan.clone();
        for key in self.jobs.keys() {
            let Some(watched) = self.jobs.get(key) else { continue };
            let dropped = watched.state.configured && !plan.jobs.contains_key(&watched.job.name);
            if dropped && watched.state.registered.is_none() { self.remove_job(key) } else { self.refit(key) }
        }
        for name in plan.jobs.keys() {
            self.find_or_add(name);
        }
        self.fit_sources();
        self.fit_receivers();
    }

    /// Sets a restored job's timer going, if its ledger is for the schedule that it has now.
    pub(super) fn resume_job(&mut self, key: JobKey) {
        let Some(watched) = self.jobs.get(key) else { return };
        self.pools.join(key, None, watched.job.rules.pool.as_ref());
        if watched.state.schedule_print == schedule_print(&watched.job) {
            self.arm_job(key);
        }
    }

    /// None past the limit on jobs.
    pub(super) fn find_or_add(&mut self, name: &Name) -> Option<JobKey> {
        if let Some(key) = self.jobs.key(name) {
            return Some(key);
        }
        if self.jobs.len() >= limits::JOBS && !self.plan.jobs.contains_key(name) {
            return None;
        }
        self.meta.last_job += 1;
        let id = crate::model::JobId(self.meta.last_job);
        self.history.push(crate::model::HistoryEntry::Job { job: id, name: name.clone(), retired: None });
        let key = self.jobs.insert(Job::bare(name.clone(), self.plan.zone.clone()), State { id, ..State::default() });
        self.refit(key);
        Some(key)
    }

    /// Takes what a job says of itself, unless something newer has been said.
    pub(super) fn register(&mut self, key: JobKey, time: Timestamp, said: Registration) {
        let Some(watched) = self.jobs.edit(key) else { return };
        let merged = match &mut watched.state.registered {
            Some((newest, _)) if time < *newest => return,
            Some((newest, known)) => {
                *newest = time;
                // A new schedule brings its own dialect and zone, or none.
                let mut kept = JobSettings::clone(&known.0);
                if said.0.has_schedule() {
                    (kept.dialect, kept.timezone) = (None, None);
                }
                let merged = Registration::from(said.0.over(&kept));
                if merged == *known {
                    return;
                }
                merged
            }
            None => said,
        };
        watched.state.registered = Some((time, merged));
        self.refit(key);
    }

    /// Works out a job's settings anew. A changed schedule owes nothing from the past.
    pub(super) fn refit(&mut self, key: JobKey) {
        let now = self.now();
        let Some(watched) = self.jobs.get(key) else { return };
        let (name, registered) = (watched.job.name.clone(), watched.state.registered.clone());
        let job = self.jobs.resolve(&self.plan, &name, registered.as_ref().map(|(_, settings)| settings));
        let (print, configured) = (schedule_print(&job), self.plan.jobs.contains_key(&name));

        let Some(watched) = self.jobs.touch(key) else { return };
        self.pools.join(key, watched.job.rules.pool.as_ref(), job.rules.pool.as_ref());
        let state = &mut watched.state;
        let lanes = |state: &State| state.ledger.lanes.iter().map(|lane| lane.host.clone()).collect::<Vec<_>>();
        let before = (state.schedule_print, state.configured, lanes(state));
        if state.schedule_print != print {
            state.ledger.restart(now);
            state.runs.open.iter_mut().for_each(|run| run.fire = None);
            (state.strays, state.pool_checked) = (Default::default(), now);
        }
        state.ledger.fit(&job, now);
        (state.schedule_print, state.configured) = (print, configured);
        let changed = before != (print, configured, lanes(state));

        // Nothing would ever resolve these.
        let unscheduled = job.schedule.is_none() || job.cron().is_some_and(|cron| cron.is_disabled());
        self.alerts.dismiss_where(&name, |alert| {
            let (kind, host) = (alert.kind(), &alert.subject.host);
            alert.subject.job.is_some()
                && ((unscheduled && matches!(kind, Kind::Missed | Kind::WrongSchedule | Kind::ShardMissing))
                    || (host.is_some() && job.listed(host).is_none())
                    || (host.is_none() && !job.hosts().is_empty() && kind == Kind::Missed)
                    || (kind == Kind::UpstreamFailed && job.rules.depends_on.is_none()))
        });
        watched.job = job;
        watched.job.paused = watched.state.paused;
        if changed {
            self.jobs.edit(key);
        }
        self.arm_job(key);
    }

    pub(super) fn remove_job(&mut self, key: JobKey) {
        let Some(watched) = self.jobs.remove(key) else { return };
        self.timers.disarm(watched.armed, Timer::Job(key));
        let name = &watched.job.name;
        self.alerts.dismiss_where(name, |alert| alert.subject.job.is_some());
        self.pools.join(key, watched.job.rules.pool.as_ref(), None);
        self.pools.forget_job(name);
        self.job_left_host(name, watched.last_host());
        self.jobs.removed.push(name.clone());
        self.history.push(crate::model::HistoryEntry::JobRemoved(watched.id()));
    }
}

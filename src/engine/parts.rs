//! The engine's parts, and what can be read from it.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::alerts::{AlertChange, Alerts};
use super::dedup::Dedup;
use super::detect::{Detectors, Findings, Marks, View};
use super::fleet::Fleet;
use super::hosts::Host;
use super::instances::Instance;
use super::job::JobState;
use super::keys::JobKey;
use super::outages::Readers;
use super::pools::Pool;
use super::room::Room;
use super::timers::{Armed, Timers};
use crate::model::{Alert, HistoryEntry, JobId, Kind, Name, Plan};
use crate::time::Timestamp;

pub struct Engine {
    pub(super) fleet: Fleet,
    /// Each job's, at its key.
    pub(super) detectors: Vec<Detectors>,
    pub(super) alerts: Alerts,
    pub(super) dedup: Dedup,
    pub(super) room: Room,
    pub(super) readers: Readers,
    pub(super) timers: Timers,
    pub(super) outage_notice: Armed,
    /// The config files and applications that have lost most of their jobs, and since when.
    pub(super) vanished: BTreeMap<Name, Timestamp>,
    /// The jobs have been brought into line with the plan, so the next one changes only what differs.
    pub(super) follows_plan: bool,
    pub(super) last_run: u64,
    pub(super) last_job: JobId,
    /// The size of all open runs' messages.
    pub(super) open_text: usize,
    pub(super) history: Vec<HistoryEntry>,
    /// The keys of the records of jobs and runs that are gone since the last snapshot.
    pub(super) deleted: Vec<String>,
    pub(super) runaways: Vec<(Name, Timestamp)>,
}

pub enum Declarer<'a> {
    ConfigFile,
    Application(&'a Name),
}

/// What the caller must store and act on.
#[derive(Debug, Default)]
pub struct Effects {
    pub history: Vec<HistoryEntry>,
    pub alerts: Vec<AlertChange>,
}

impl Engine {
    /// Knows no jobs, not even the plan's.
    pub fn empty(plan: Arc<Plan>, now: Timestamp) -> Self {
        Self {
            fleet: Fleet::new(plan),
            detectors: Vec::new(),
            alerts: Alerts::new(now),
            dedup: Dedup::default(),
            room: Room::default(),
            readers: Readers::default(),
            timers: Timers::default(),
            outage_notice: Armed::default(),
            vanished: BTreeMap::new(),
            follows_plan: false,
            last_run: 0,
            last_job: JobId::default(),
            open_text: 0,
            history: Vec::new(),
            deleted: Vec::new(),
            runaways: Vec::new(),
        }
    }

    pub(super) fn insert_job(&mut self, job: JobState, detectors: Detectors) -> JobKey {
        self.open_text += job.runs.open.text_bytes();
        let key = self.fleet.jobs.insert(job);
        if self.detectors.len() <= key.0 {
            self.detectors.resize_with(key.0 + 1, Detectors::default);
        }
        self.detectors[key.0] = detectors;
        self.enrol(key, true);
        key
    }

    pub(super) fn take_job(&mut self, key: JobKey) -> Option<(JobState, Detectors)> {
        self.enrol(key, false);
        let job = self.fleet.jobs.remove(key)?;
        self.open_text -= job.runs.open.text_bytes();
        Some((job, std::mem::take(&mut self.detectors[key.0])))
    }

    /// Puts the job among its pool's and its application's, or takes it out.
    pub(super) fn enrol(&mut self, key: JobKey, is_member: bool) {
        let Some(job) = self.fleet.jobs.get(key) else { return };
        let pool = job.job.rules.pool.as_ref();
        if is_member {
            self.fleet.pools.join(key, None, pool)
        } else {
            self.fleet.pools.join(key, pool, None)
        }
        if let Some(application) = job.application() {
            self.fleet.instances.set_member(application, key, is_member && job.declared.listed.is_some());
        }
    }

    /// Makes one call to a job's detectors.
    pub(super) fn tell(&mut self, key: JobKey, call: impl FnOnce(&mut Detectors, View, &mut Findings)) -> Marks {
        let Some(state) = self.fleet.jobs.get(key) else { return Marks::default() };
        let view = View { state, fleet: &self.fleet, now: self.alerts.now };
        let mut findings = Findings { job: state, alerts: &mut self.alerts, marks: Marks::default() };
        call(&mut self.detectors[key.0], view, &mut findings);
        findings.marks
    }

    /// `advance` has nothing to do until after this.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.timers.first()
    }

    pub fn take_effects(&mut self) -> Effects {
        Effects { history: std::mem::take(&mut self.history), alerts: self.alerts.take_changes() }
    }

    pub fn now(&self) -> Timestamp {
        self.alerts.now
    }

    pub fn plan(&self) -> &Arc<Plan> {
        &self.fleet.plan
    }

    /// Retired or not.
    pub fn job(&self, name: &str) -> Option<&JobState> {
        self.fleet.jobs.named(name)
    }

    pub fn job_by_id(&self, id: JobId) -> Option<&JobState> {
        self.fleet.jobs.get(self.fleet.jobs.key_of_id(id)?)
    }

    /// The job that an event with this name would be a run of.
    pub fn job_meant(&self, name: &str) -> Option<&JobState> {
        self.fleet.jobs.get(self.fleet.jobs.meant(name)?)
    }

    /// Those that are not retired, in no particular order.
    pub fn jobs(&self) -> impl Iterator<Item = &JobState> {
        self.fleet.jobs.iter().filter(|job| job.retired().is_none())
    }

    pub fn retired_jobs(&self) -> impl Iterator<Item = &JobState> {
        self.fleet.jobs.iter().filter(|job| job.retired().is_some())
    }

    /// With the retired ones, as the limit counts them.
    pub fn job_count(&self) -> usize {
        self.fleet.jobs.len()
    }

    /// On the shard or host that has most.
    pub fn consecutive_failures(&self, job: &JobState) -> u32 {
        self.detectors.get(job.key.0).map_or(0, |detectors| detectors.failing.longest())
    }

    pub fn hosts(&self) -> impl Iterator<Item = (&Name, &Host)> {
        self.fleet.hosts.iter()
    }

    pub fn host(&self, name: &str) -> Option<&Host> {
        self.fleet.hosts.get(name)
    }

    /// Each pool on each of its hosts.
    pub fn pools(&self) -> impl Iterator<Item = &Pool> {
        self.fleet.pools.iter()
    }

    /// By application. One with no live instance keeps its last.
    pub fn instances(&self) -> impl Iterator<Item = &Instance> {
        self.fleet.instances.iter()
    }

    pub fn instances_of<'a>(&'a self, application: &'a Name) -> impl Iterator<Item = &'a Instance> {
        self.fleet.instances.of(application)
    }

    pub fn instance_count(&self) -> usize {
        self.fleet.instances.len()
    }

    /// Who declares the job just now, and so would bring it back if it were renamed or removed.
    pub fn declarer<'a>(&self, job: &'a JobState) -> Option<Declarer<'a>> {
        if self.fleet.plan.jobs.contains_key(&job.job.name) {
            return Some(Declarer::ConfigFile);
        }
        let application = job.application()?;
        let is_listed = self.fleet.instances.listing(application, &job.job.name).is_some();
        is_listed.then_some(Declarer::Application(application))
    }

    /// Why a live instance will never run the job again.
    pub fn halt<'a>(&'a self, job: &'a JobState) -> Option<&'a str> {
        Some(self.fleet.instances.halt(job.application()?, &job.job.name)?.1)
    }

    /// The jobs that the application declares.
    pub fn jobs_of(&self, application: &str) -> impl Iterator<Item = &JobState> + use<'_> {
        self.fleet.instances.jobs_of(application).filter_map(|key| self.fleet.jobs.get(key))
    }

    /// In no particular order.
    pub fn open_alerts(&self) -> impl Iterator<Item = &Alert> {
        self.alerts.open()
    }

    /// The open alert of this kind on the subject with this name.
    pub fn alert(&self, kind: Kind, name: &str, host: Option<&Name>) -> Option<&Alert> {
        self.alerts.problem(kind, name, host).filter(|problem| !problem.dormant).map(|problem| &*problem.alert)
    }

    /// The engine's own copy of the alert, if it is the same, so that only one is kept.
    pub fn share(&self, alert: Arc<Alert>) -> Arc<Alert> {
        self.alerts.shared(alert.id).filter(|own| **own == alert).cloned().unwrap_or(alert)
    }

    pub fn alerts_of_job<'a>(&'a self, job: &'a str) -> impl Iterator<Item = &'a Alert> {
        self.alerts.open_about(job).filter(move |alert| alert.subject.job.as_deref() == Some(job))
    }

    pub fn last_run_id(&self) -> u64 {
        self.last_run
    }

    /// The jobs that last had more runs open than the limit, and when.
    pub fn runaways(&self) -> &[(Name, Timestamp)] {
        &self.runaways
    }
}

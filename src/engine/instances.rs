//! The running reporters, by application: who is alive, and which jobs each lists.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::dedup::fingerprint;
use super::keys::{InstanceKey, JobKey};
use super::timers::Armed;
use crate::model::{Name, Reporter};
use crate::time::{Span, Timestamp};

#[derive(Clone, Copy, Debug, Default, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Liveness {
    #[default]
    Live,
    /// Its heartbeats have stopped.
    Silent,
    /// It said goodbye.
    Stopped,
}

#[derive(Clone, Debug, Default)]
pub struct Instance {
    pub application: Name,
    pub id: Name,
    pub host: Option<Name>,
    pub started: Timestamp,
    pub heard: Timestamp,
    /// None for one that is polled.
    pub heartbeat: Option<Span>,
    /// The polled source that speaks for it.
    pub source: Option<Name>,
    pub liveness: Liveness,
    /// By the names that they have here, each with its first due time.
    pub jobs: BTreeMap<Name, Option<Timestamp>>,
    /// Of its last inventory, so that a heartbeat with no change costs little.
    pub(super) inventory_print: u64,
    pub(super) armed: Armed,
}

/// What a run or a pool keeps to know its instance by. 0 for none.
pub fn instance_print(reporter: Option<&Reporter>) -> u64 {
    let known = reporter.and_then(|reporter| Some((&reporter.application, reporter.instance.as_ref()?)));
    known.map_or(0, |(application, instance)| fingerprint(&[application, instance], [0, 0]))
}

impl Instance {
    pub(super) fn key(&self) -> InstanceKey {
        (self.application.clone(), self.id.clone())
    }

    pub(super) fn print(&self) -> u64 {
        fingerprint(&[&self.application, &self.id], [0, 0])
    }

    pub fn is_live(&self) -> bool {
        self.liveness == Liveness::Live
    }

    /// How long it may go unheard.
    pub(super) fn patience(&self) -> Option<Span> {
        self.heartbeat.map(|heartbeat| heartbeat * 3 + Span::from_secs(10))
    }
}

#[derive(Default)]
pub struct Instances {
    all: BTreeMap<InstanceKey, Instance>,
    /// The jobs that each application declares.
    jobs: HashMap<Name, BTreeSet<JobKey>>,
    pub dirty: BTreeSet<InstanceKey>,
}

impl Instances {
    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Instance> {
        self.all.values()
    }

    pub fn of<'a>(&'a self, application: &'a Name) -> impl Iterator<Item = &'a Instance> {
        let from_first = self.all.range((application.clone(), Name::default())..).map(|(_, instance)| instance);
        from_first.take_while(move |instance| instance.application == *application)
    }

    pub fn live<'a>(&'a self, application: &'a Name) -> impl Iterator<Item = &'a Instance> {
        self.of(application).filter(|instance| instance.is_live())
    }

    pub fn get(&self, key: &InstanceKey) -> Option<&Instance> {
        self.all.get(key)
    }

    pub fn touch(&mut self, key: &InstanceKey) -> Option<&mut Instance> {
        self.all.get_mut(key)
    }

    pub fn edit(&mut self, key: &InstanceKey) -> Option<&mut Instance> {
        let instance = self.all.get_mut(key)?;
        self.dirty.insert(key.clone());
        Some(instance)
    }

    /// Holds this in place of what was held, which is no change for a snapshot.
    pub fn put(&mut self, key: InstanceKey, instance: Option<Instance>) {
        match instance {
            Some(instance) => self.all.insert(key, instance),
            None => self.all.remove(&key),
        };
    }

    pub fn remove(&mut self, key: InstanceKey) {
        self.all.remove(&key);
        self.dirty.insert(key);
    }

    pub fn jobs_of(&self, application: &str) -> impl Iterator<Item = JobKey> + use<'_> {
        self.jobs.get(application).into_iter().flatten().copied()
    }

    pub fn set_member(&mut self, application: &Name, job: JobKey, is_member: bool) {
        if is_member {
            self.jobs.entry(application.clone()).or_default().insert(job);
        } else if self.jobs.get_mut(application).is_some_and(|jobs| jobs.remove(&job) && jobs.is_empty()) {
            self.jobs.remove(application);
        }
    }
}

//! The running reporters, by application: who is alive, and which jobs each lists.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::dedup::fingerprint;
use super::keys::{InstanceKey, JobKey};
use super::timers::Armed;
use crate::model::{Name, Reporter, Sender};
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
    pub(super) sender: Sender,
    /// By the names that they have here, each with its first due time.
    pub jobs: BTreeMap<Name, Option<Timestamp>>,
    /// Those that it will never run again, each with why.
    pub(super) halted: BTreeMap<Name, String>,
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
    index: Index,
    pub dirty: BTreeSet<InstanceKey>,
}

/// Lets one instance come or go without a look at the others.
#[derive(Default)]
struct Index {
    marks: BTreeSet<(Mark, InstanceKey)>,
    /// By application, how many live instances list each job with each first due time.
    listings: HashMap<Name, BTreeMap<(Name, Option<Timestamp>), u32>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Mark {
    LiveOn(Option<Name>),
    Gone,
    PolledBy(Name),
    /// It is live, and a job has halted in it.
    Halting,
    /// It is live, and sends its own heartbeats.
    Beating,
    /// It is a polled source that is its own application, as a scheduler's database is.
    Scheduler,
    /// It is live, and its next inventory is passed over if it is the same.
    Printed,
}

impl Index {
    fn marks(instance: &Instance) -> impl Iterator<Item = (Mark, InstanceKey)> {
        let marks = [
            Some(if instance.is_live() { Mark::LiveOn(instance.host.clone()) } else { Mark::Gone }),
            instance.source.clone().map(Mark::PolledBy),
            (instance.source.as_ref() == Some(&instance.id)).then_some(Mark::Scheduler),
            (instance.is_live() && !instance.halted.is_empty()).then_some(Mark::Halting),
            (instance.is_live() && instance.heartbeat.is_some()).then_some(Mark::Beating),
            (instance.is_live() && instance.inventory_print != 0).then_some(Mark::Printed),
        ];
        marks.into_iter().flatten().map(|mark| (mark, instance.key()))
    }

    fn add(&mut self, instance: &Instance) {
        self.marks.extend(Self::marks(instance));
        if instance.is_live() {
            instance.jobs.iter().for_each(|(job, first_due)| self.list(&instance.application, job, *first_due));
        }
    }

    fn remove(&mut self, instance: &Instance) {
        for mark in Self::marks(instance) {
            self.marks.remove(&mark);
        }
        if instance.is_live() {
            instance.jobs.iter().for_each(|(job, first_due)| self.unlist(&instance.application, job, *first_due));
        }
    }

    fn list(&mut self, application: &Name, job: &Name, first_due: Option<Timestamp>) {
        *self.listings.entry(application.clone()).or_default().entry((job.clone(), first_due)).or_default() += 1;
    }

    fn unlist(&mut self, application: &Name, job: &Name, first_due: Option<Timestamp>) {
        let Some(listings) = self.listings.get_mut(application) else { return };
        match listings.entry((job.clone(), first_due)) {
            Entry::Occupied(mut count) if *count.get() > 1 => *count.get_mut() -= 1,
            Entry::Occupied(count) => drop(count.remove_entry()),
            Entry::Vacant(_) => {}
        }
        if listings.is_empty() {
            self.listings.remove(application);
        }
    }

    /// Of this application, or of any.
    fn marked<'a>(&'a self, mark: Mark, application: Option<&'a Name>) -> impl Iterator<Item = &'a InstanceKey> {
        let first = (mark.clone(), (application.cloned().unwrap_or_default(), Name::default()));
        let fits =
            move |(found, key): &&(Mark, InstanceKey)| *found == mark && application.is_none_or(|it| key.0 == it);
        self.marks.range(first..).take_while(fits).map(|(_, key)| key)
    }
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

    /// The live ones, of this application or of any.
    pub fn on_host<'a>(
        &'a self,
        host: Option<&Name>,
        application: Option<&'a Name>,
    ) -> impl Iterator<Item = &'a InstanceKey> {
        self.index.marked(Mark::LiveOn(host.cloned()), application)
    }

    pub fn gone<'a>(&'a self, application: &'a Name) -> impl Iterator<Item = &'a Instance> {
        self.index.marked(Mark::Gone, Some(application)).filter_map(|key| self.get(key))
    }

    /// The live ones that speak for themselves.
    pub fn beating<'a>(&'a self, application: &'a Name) -> impl Iterator<Item = &'a Instance> {
        self.index.marked(Mark::Beating, Some(application)).filter_map(|key| self.get(key))
    }

    /// A live instance in which the job has halted, and what it says.
    pub fn halt<'a>(&'a self, application: &'a Name, job: &Name) -> Option<(&'a Instance, &'a str)> {
        let mut halting = self.index.marked(Mark::Halting, Some(application)).filter_map(|key| self.get(key));
        halting.find_map(|instance| Some((instance, instance.halted.get(job)?.as_str())))
    }

    /// By the names of their sources.
    pub fn schedulers(&self) -> impl Iterator<Item = &Name> {
        self.index.marked(Mark::Scheduler, None).map(|(application, _)| application)
    }

    pub fn polled_by(&self, source: &Name) -> impl Iterator<Item = &InstanceKey> {
        self.index.marked(Mark::PolledBy(source.clone()), None)
    }

    /// None if no live instance lists the job, and otherwise its earliest first due time. One that gave none is earliest.
    pub fn listing(&self, application: &Name, job: &Name) -> Option<Option<Timestamp>> {
        let ((found, first_due), _) = self.index.listings.get(application)?.range((job.clone(), None)..).next()?;
        (found == job).then_some(*first_due)
    }

    /// Has the next inventory of each live instance read in full.
    pub fn forget_prints(&mut self, application: &Name) {
        for key in self.index.marked(Mark::Printed, Some(application)).cloned().collect::<Vec<_>>() {
            self.touch(&key).into_iter().for_each(|instance| instance.inventory_print = 0);
            self.index.marks.remove(&(Mark::Printed, key));
        }
    }

    /// The way to change its host, source, liveness, jobs or print, by which it is found.
    pub fn change<T>(&mut self, key: &InstanceKey, change: impl FnOnce(&mut Instance) -> T) -> Option<T> {
        let instance = self.all.get_mut(key)?;
        self.dirty.insert(key.clone());
        self.index.remove(instance);
        let outcome = change(instance);
        self.index.add(instance);
        Some(outcome)
    }

    /// Gives one of its jobs another name, at a cost that does not grow with the others.
    pub fn relist(&mut self, key: &InstanceKey, from: &Name, to: &Name) {
        let Some(instance) = self.all.get_mut(key) else { return };
        let Some(first_due) = instance.jobs.remove(from) else { return };
        let replaced = instance.jobs.insert(to.clone(), first_due);
        if let Some(why) = instance.halted.remove(from) {
            instance.halted.insert(to.clone(), why);
        }
        if instance.is_live() {
            self.index.unlist(&key.0, from, first_due);
            replaced.into_iter().for_each(|first_due| self.index.unlist(&key.0, to, first_due));
            self.index.list(&key.0, to, first_due);
        }
        self.dirty.insert(key.clone());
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
        if let Some(held) = self.all.remove(&key) {
            self.index.remove(&held);
        }
        if let Some(instance) = instance {
            self.index.add(&instance);
            self.all.insert(key, instance);
        }
    }

    pub fn remove(&mut self, key: InstanceKey) {
        self.put(key.clone(), None);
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

//! The table of jobs, and the ways to find one.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::declared::Declared;
use super::job::JobState;
use super::keys::JobKey;
use super::usual::push_within;
use crate::model::{Job, JobId, Name, Plan, SharedSettings, limits, spelling};
use crate::time::Timestamp;

#[derive(Default)]
pub struct Jobs {
    slots: Vec<Option<Box<JobState>>>,
    free: Vec<JobKey>,
    by_name: HashMap<Name, JobKey>,
    by_id: HashMap<JobId, JobKey>,
    /// By their folded names, the jobs whose own names are not so.
    folded: HashMap<Name, JobKey>,
    /// The latest jobs to run without a schedule, among which a misspelt name would be.
    unscheduled: VecDeque<JobKey>,
    /// How many jobs each family of names has, where that is not the whole name.
    families: HashMap<Name, usize>,
    dirty: Vec<JobKey>,
    shared: SharedSettings,
}

impl Jobs {
    /// With the retired ones.
    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    /// How many jobs have names that differ from this only from a number on.
    pub fn family_size(&self, name: &str) -> usize {
        self.families.get(limits::family(name)).copied().unwrap_or(0)
    }

    pub fn key(&self, name: &str) -> Option<JobKey> {
        self.by_name.get(name).copied()
    }

    pub fn key_of_id(&self, id: JobId) -> Option<JobKey> {
        self.by_id.get(&id).copied()
    }

    /// The job that an event with this name is about.
    pub fn meant(&self, name: &str) -> Option<JobKey> {
        self.key(name).or_else(|| {
            let folded = spelling::fold(name);
            self.key(&folded).or_else(|| self.folded.get(&folded).copied())
        })
    }

    /// What an application's job is called: by its own name, unless another application has a job of that name.
    pub fn name_within(&self, application: &str, name: &Name) -> Name {
        let is_taken =
            |job: &JobState| job.declared.listed.is_some() && job.application().is_some_and(|own| own != application);
        let qualified = Name::from_iter([application, "/", name]);
        if self.key(&qualified).is_some() || self.named(name).is_some_and(is_taken) { qualified } else { name.clone() }
    }

    pub fn ran_unscheduled(&mut self, key: JobKey) {
        const KEPT: usize = 128;
        if !self.unscheduled.contains(&key) {
            push_within(&mut self.unscheduled, key, KEPT);
        }
    }

    /// A job with no schedule and nearly this name, which has run since `since`.
    pub fn twin(&self, name: &str, since: Timestamp) -> Option<&Name> {
        let has_run = |other: &&JobState| other.job.schedule.is_none() && other.totals.last_start >= Some(since);
        let mut others = self.unscheduled.iter().filter_map(|key| self.get(*key)).filter(has_run).peekable();
        others.peek()?;
        spelling::nearest(name, others.map(|other| &other.job.name))
    }

    pub fn keys(&self) -> Vec<JobKey> {
        self.keys_where(|_| true)
    }

    pub fn keys_where(&self, fits: impl Fn(&JobState) -> bool) -> Vec<JobKey> {
        self.iter().filter(|job| fits(job)).map(|job| job.key).collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = &JobState> {
        self.slots.iter().filter_map(Option::as_deref)
    }

    pub fn get(&self, key: JobKey) -> Option<&JobState> {
        self.slots.get(key.0)?.as_deref()
    }

    pub fn named(&self, name: &str) -> Option<&JobState> {
        self.get(self.key(name)?)
    }

    /// For changes that no snapshot needs.
    pub fn touch(&mut self, key: JobKey) -> Option<&mut JobState> {
        self.slots.get_mut(key.0)?.as_deref_mut()
    }

    pub fn edit(&mut self, key: JobKey) -> Option<&mut JobState> {
        let job = self.slots.get_mut(key.0)?.as_deref_mut()?;
        if !std::mem::replace(&mut job.dirty, true) {
            self.dirty.push(key);
        }
        Some(job)
    }

    pub fn dirty_count(&self) -> usize {
        self.dirty.len()
    }

    pub fn take_dirty(&mut self, most: usize) -> Vec<JobKey> {
        let mut keys = self.dirty.split_off(self.dirty.len().saturating_sub(most));
        keys.retain(|key| self.touch(*key).is_some_and(|job| std::mem::take(&mut job.dirty)));
        keys
    }

    /// No job may have its name already.
    pub fn insert(&mut self, mut job: JobState) -> JobKey {
        let key = self.free.pop().unwrap_or_else(|| {
            self.slots.push(None);
            JobKey(self.slots.len() - 1)
        });
        let folded = spelling::fold(&job.job.name);
        if folded != job.job.name {
            self.folded.insert(folded, key);
        }
        self.by_name.insert(job.job.name.clone(), key);
        self.by_id.insert(job.id, key);
        let family = limits::family(&job.job.name);
        if family != job.job.name {
            *self.families.entry(family.into()).or_default() += 1;
        }
        (job.key, job.dirty) = (key, false);
        self.slots[key.0] = Some(Box::new(job));
        key
    }

    pub fn remove(&mut self, key: JobKey) -> Option<JobState> {
        let job = self.slots.get_mut(key.0)?.take()?;
        self.by_name.remove(&job.job.name);
        self.by_id.remove(&job.id);
        let family = limits::family(&job.job.name);
        if family != job.job.name
            && let Some(size) = self.families.get_mut(family)
        {
            *size -= 1;
            if *size == 0 {
                self.families.remove(family);
            }
        }
        let folded = spelling::fold(&job.job.name);
        if self.folded.get(&folded) == Some(&key) {
            self.folded.remove(&folded);
        }
        self.free.push(key);
        Some(*job)
    }

    /// Settings that cannot be merged leave the job as the config file alone has it.
    pub fn resolve(&mut self, plan: &Plan, name: &Name, declared: &Declared) -> Job {
        let merged = plan.job(name, declared.settings().as_ref()).or_else(|_| plan.job(name, None));
        let mut job = merged.unwrap_or_else(|_| Job::bare(name.clone(), plan.zone.clone()));
        job.rules = self.shared.share(job.rules);
        job.paused = declared.is_dormant();
        if declared.is_suspended() {
            job.schedule = None;
        }
        job
    }
}

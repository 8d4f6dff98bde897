//! Thread pools: who holds their threads, by the runs, and what their samples say.

use std::collections::{BTreeMap, BTreeSet};

use super::keys::{JobKey, PoolKey};
use super::timers::Armed;
use crate::model::{Holder, Name, limits};
use crate::time::{Span, Timestamp};

/// A thread that changes hands within this was never free.
const HANDOVER: Span = Span::from_secs(2);
const SAMPLE_LIFE: Span = Span::from_mins(5);
/// A run due at the same instant as its blocker sees that one start a little after.
pub const SAME_INSTANT: Span = Span::from_secs(5);

#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    pub at: Timestamp,
    pub active: u32,
    pub queued: Option<u32>,
    pub rejected: Option<u64>,
}

/// A stretch in which every thread was held.
#[derive(Clone, Debug, Default)]
pub struct Spell {
    pub from: Timestamp,
    pub until: Timestamp,
    pub holders: Vec<Holder>,
}

/// One pool on one host.
#[derive(Clone, Debug, Default)]
pub struct Pool {
    pub name: Name,
    pub host: Option<Name>,
    pub size: Option<u32>,
    pub sample: Option<Sample>,
    /// When it was first heard.
    pub(super) since: Timestamp,
    pub heard: Timestamp,
    /// Since when the samples have shown no free thread, and no fewer than one waiting task if they say.
    pub(super) pressed_since: Option<Timestamp>,
    /// The open runs, oldest first, by id.
    pub(super) held: Vec<(u64, Holder)>,
    pub(super) full_since: Option<Timestamp>,
    pub(super) last_spell: Option<Spell>,
    /// A fingerprint of the instance that it is in, or 0.
    pub(super) instance: u64,
    pub(super) armed: Armed,
}

impl Pool {
    pub fn key(&self) -> PoolKey {
        (self.name.clone(), self.host.clone())
    }

    pub fn holders(&self) -> Vec<Holder> {
        self.held.iter().map(|(_, holder)| holder.clone()).collect()
    }

    /// Once its samples are old, a pool is judged by its runs.
    pub(super) fn is_sampled(&self, now: Timestamp) -> bool {
        self.sample.is_some_and(|sample| now - sample.at <= SAMPLE_LIFE)
    }

    pub fn active(&self) -> u32 {
        self.sample.map_or(self.held.len() as u32, |sample| sample.active)
    }

    pub(super) fn take(&mut self, run: u64, holder: Holder) {
        let (size, since) = (self.size.map_or(limits::OPEN_RUNS, |size| size as usize), holder.since);
        // A run that starts had a thread, so the oldest holder is gone although its end never came.
        while let Some((oldest, _)) = self.held.first().filter(|_| self.held.len() >= size.max(1)) {
            self.free(*oldest, since);
        }
        self.held.push((run, holder));
        if self.size.is_some() && self.held.len() >= size {
            let unbroken = self.last_spell.as_ref().filter(|spell| since - spell.until <= HANDOVER);
            self.full_since = Some(unbroken.map_or(since, |spell| spell.from));
        }
    }

    pub(super) fn free(&mut self, run: u64, time: Timestamp) {
        let Some(index) = self.held.iter().position(|(id, _)| *id == run) else { return };
        // A queue of brief runs after a long one is the long one's doing.
        let newest = self.held.last().map_or(time, |(_, holder)| holder.since);
        if let Some(from) = self.full_since.take()
            && time - newest > HANDOVER
        {
            self.last_spell = Some(Spell { from, until: time, holders: self.holders() });
        }
        self.held.remove(index);
    }

    /// Who held every thread from `fire` until `until`, if anyone but `job` did.
    pub fn blockers(&self, job: &Name, fire: Timestamp, until: Timestamp) -> Option<Vec<Holder>> {
        let began_by_then = |from: Timestamp| from <= fire + SAME_INSTANT;
        let past = self.last_spell.as_ref().filter(|spell| began_by_then(spell.from) && spell.until >= until);
        let holders = match past {
            Some(spell) => spell.holders.clone(),
            None if self.full_since.is_some_and(began_by_then) => self.holders(),
            None => return None,
        };
        holders.iter().any(|holder| holder.job != *job).then_some(holders)
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Host(Name),
    Instance(u64),
}

fn places(pool: &Pool) -> impl Iterator<Item = (Place, PoolKey)> {
    let instance = (pool.instance != 0).then_some(Place::Instance(pool.instance));
    pool.host.clone().map(Place::Host).into_iter().chain(instance).map(|place| (place, pool.key()))
}

#[derive(Default)]
pub struct Pools {
    all: BTreeMap<PoolKey, Pool>,
    by_place: BTreeSet<(Place, PoolKey)>,
    members: BTreeMap<Name, BTreeSet<JobKey>>,
    pub dirty: BTreeSet<PoolKey>,
}

impl Pools {
    pub fn iter(&self) -> impl Iterator<Item = &Pool> {
        self.all.values()
    }

    pub fn get(&self, key: &PoolKey) -> Option<&Pool> {
        self.all.get(key)
    }

    pub fn touch(&mut self, key: &PoolKey) -> Option<&mut Pool> {
        self.all.get_mut(key)
    }

    pub fn edit(&mut self, key: &PoolKey) -> Option<&mut Pool> {
        let pool = self.all.get_mut(key)?;
        if !self.dirty.contains(key) {
            self.dirty.insert(key.clone());
        }
        Some(pool)
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn put(&mut self, key: PoolKey, pool: Option<Pool>) {
        for place in self.all.remove(&key).iter().flat_map(places) {
            self.by_place.remove(&place);
        }
        if let Some(pool) = pool {
            self.by_place.extend(places(&pool));
            self.all.insert(key, pool);
        }
    }

    pub fn set_instance(&mut self, key: &PoolKey, instance: u64) {
        if let Some(pool) = self.get(key).filter(|pool| pool.instance != instance) {
            self.put(key.clone(), Some(Pool { instance, ..pool.clone() }));
        }
    }

    fn in_place(&self, place: Place) -> impl Iterator<Item = &PoolKey> {
        let from_first = self.by_place.range((place.clone(), PoolKey::default())..);
        from_first.take_while(move |(found, _)| *found == place).map(|(_, key)| key)
    }

    pub fn on_host(&self, host: &Name) -> impl Iterator<Item = &PoolKey> {
        self.in_place(Place::Host(host.clone()))
    }

    pub fn in_instance(&self, print: u64) -> impl Iterator<Item = &PoolKey> {
        self.in_place(Place::Instance(print))
    }

    /// Where a job last seen on `host` would run: there if the pool is known there, or else anywhere.
    pub fn candidates(&self, name: &Name, host: Option<&Name>, since: Timestamp) -> Vec<&Pool> {
        let own = self.get(&(name.clone(), host.cloned())).filter(|pool| pool.heard >= since || !pool.held.is_empty());
        match own {
            Some(pool) => vec![pool],
            None => self
                .all
                .range((name.clone(), None)..)
                .map(|(_, pool)| pool)
                .take_while(|pool| pool.name == *name)
                .collect(),
        }
    }

    pub fn members(&self, pool: &Name) -> impl Iterator<Item = JobKey> {
        self.members.get(pool).into_iter().flatten().copied()
    }

    pub fn join(&mut self, job: JobKey, old: Option<&Name>, new: Option<&Name>) {
        if let Some(old) = old
            && let Some(members) = self.members.get_mut(old)
            && members.remove(&job)
            && members.is_empty()
        {
            self.members.remove(old);
        }
        if let Some(new) = new {
            self.members.entry(new.clone()).or_default().insert(job);
        }
    }
}

//! Thread pools: who holds their threads, by the runs, and what their samples say.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::jobs::JobKey;
use super::timers::Armed;
use crate::model::{Holder, Name, limits};
use crate::time::{Span, Timestamp};

/// A pool and a host: each replica has threads of its own.
pub type SiteKey = (Name, Option<Name>);

/// A thread that changes hands within this was never free.
const HANDOVER: Span = Span::from_secs(2);
/// A run due at the same instant as its blocker sees that one start a little after.
pub const SAME_INSTANT: Span = Span::from_secs(5);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub at: Timestamp,
    pub active: u32,
    pub queued: Option<u32>,
    pub rejected: Option<u64>,
}

/// A stretch in which every thread was held.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Spell {
    from: Timestamp,
    until: Timestamp,
    holders: Vec<Holder>,
}

/// One pool on one host.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Site {
    pub pool: Name,
    pub host: Option<Name>,
    pub size: Option<u32>,
    pub sample: Option<Sample>,
    pub heard: Timestamp,
    /// Since when the samples have shown no free thread, and no fewer than one waiting task if they say.
    pub(super) pressed_since: Option<Timestamp>,
    /// The open runs, oldest first, by id.
    held: Vec<(u64, Holder)>,
    full_since: Option<Timestamp>,
    last_spell: Option<Spell>,
    #[serde(skip)]
    pub(super) armed: Armed,
}

impl Site {
    pub fn key(&self) -> SiteKey {
        (self.pool.clone(), self.host.clone())
    }

    pub fn holders(&self) -> Vec<Holder> {
        self.held.iter().map(|(_, holder)| holder.clone()).collect()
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
        if let Some(from) = self.full_since.take().filter(|_| time - newest > HANDOVER) {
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
            None => self.full_since.filter(|from| began_by_then(*from)).map(|_| self.holders())?,
        };
        holders.iter().any(|holder| holder.job != *job).then_some(holders)
    }
}

#[derive(Default)]
pub struct Pools {
    sites: BTreeMap<SiteKey, Site>,
    members: BTreeMap<Name, BTreeSet<JobKey>>,
    pub dirty: BTreeSet<SiteKey>,
}

impl Pools {
    pub fn iter(&self) -> impl Iterator<Item = &Site> {
        self.sites.values()
    }

    pub fn get(&self, key: &SiteKey) -> Option<&Site> {
        self.sites.get(key)
    }

    pub fn edit(&mut self, key: &SiteKey) -> Option<&mut Site> {
        let site = self.sites.get_mut(key)?;
        if !self.dirty.contains(key) {
            self.dirty.insert(key.clone());
        }
        Some(site)
    }

    /// None past the limit on pools.
    pub fn find_or_add(&mut self, key: &SiteKey) -> Option<&mut Site> {
        if !self.sites.contains_key(key) && self.sites.len() < limits::POOLS {
            self.put(key.clone(), Some(Site { pool: key.0.clone(), host: key.1.clone(), ..Site::default() }));
        }
        self.edit(key)
    }

    pub fn put(&mut self, key: SiteKey, site: Option<Site>) {
        match site {
            Some(site) => self.sites.insert(key, site),
            None => self.sites.remove(&key),
        };
    }

    /// Where a job last seen on `host` would run: there if the pool is known there, or else anywhere.
    pub fn sites_for(&self, pool: &Name, host: Option<&Name>, since: Timestamp) -> Vec<&Site> {
        let own = self.get(&(pool.clone(), host.cloned())).filter(|site| site.heard >= since || !site.held.is_empty());
        match own {
            Some(site) => vec![site],
            None => self
                .sites
                .range((pool.clone(), None)..)
                .map(|(_, site)| site)
                .take_while(|site| site.pool == *pool)
                .collect(),
        }
    }

    pub fn members(&self, pool: &Name) -> impl Iterator<Item = JobKey> {
        self.members.get(pool).into_iter().flatten().copied()
    }

    pub fn join(&mut self, job: JobKey, old: Option<&Name>, new: Option<&Name>) {
        if let Some(old) = old {
            self.members.entry(old.clone()).or_default().remove(&job);
            self.members.retain(|pool, jobs| pool != old || !jobs.is_empty());
        }
        if let Some(new) = new {
            self.members.entry(new.clone()).or_default().insert(job);
        }
    }

    pub fn forget_job(&mut self, job: &Name) {
        for (key, site) in &mut self.sites {
            if site.held.extract_if(.., |(_, holder)| holder.job == *job).count() > 0 {
                site.full_since = None;
                self.dirty.insert(key.clone());
            }
        }
    }
}

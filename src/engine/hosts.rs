//! The hosts that have reported. Pods come and go, so a host that stays silent is forgotten.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Engine;
use super::detect::clock_skew::Clock;
use super::timers::{Armed, Timer};
use crate::model::{Kind, Name, limits};
use crate::time::{Span, Timestamp};

pub const FORGET_AFTER: Span = Span::DAY;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Host {
    pub heard: Timestamp,
    pub(super) clock: Clock,
    /// The jobs last seen here that have been missed since it was heard.
    pub(super) missing: BTreeSet<Name>,
    #[serde(skip)]
    armed: Armed,
    #[serde(skip)]
    dirty: bool,
}

impl Host {
    /// Its clock less ours, where that is known.
    pub fn skew(&self) -> Option<Span> {
        self.clock.offset
    }
}

#[derive(Default)]
pub struct Hosts {
    all: HashMap<Name, Host>,
    dirty: Vec<Name>,
}

impl Hosts {
    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Host)> {
        self.all.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Host> {
        self.all.get(name)
    }

    pub fn edit(&mut self, name: &Name) -> Option<&mut Host> {
        let host = self.all.get_mut(name)?;
        if !std::mem::replace(&mut host.dirty, true) {
            self.dirty.push(name.clone());
        }
        Some(host)
    }

    /// The hosts that changed or were forgotten since the last snapshot.
    pub fn take_dirty(&mut self) -> BTreeSet<Name> {
        for name in &self.dirty {
            self.all.entry(name.clone()).and_modify(|host| host.dirty = false);
        }
        self.dirty.drain(..).collect()
    }
}

impl Engine {
    pub(super) fn restore_host(&mut self, name: Name, host: Option<Host>) {
        if let Some(old) = self.hosts.all.remove(&name) {
            self.timers.disarm(old.armed, Timer::Host(name.clone().into()));
        }
        if let Some(mut host) = host {
            self.timers.arm(&mut host.armed, Some(host.heard + FORGET_AFTER), || Timer::Host(name.clone().into()));
            self.hosts.all.insert(name, host);
        }
    }

    pub(super) fn hear(&mut self, name: Option<&Name>, time: Timestamp) {
        let Some(name) = name else { return };
        if !self.hosts.all.contains_key(name) {
            if self.hosts.all.len() >= limits::HOSTS {
                self.forget_longest_unheard();
            }
            self.restore_host(name.clone(), Some(Host { heard: time, ..Host::default() }));
        }
        let Some(host) = self.hosts.edit(name) else { return };
        host.heard = host.heard.max(time);
        if !host.missing.is_empty() {
            host.missing.clear();
            self.alerts.resolve(Kind::HostSilent, name, Some(name));
        }
    }

    pub(super) fn wake_host(&mut self, name: &Name) {
        let Some(host) = self.hosts.all.get_mut(name) else { return };
        host.armed = Armed::default();
        let now = self.alerts.now;
        let mut deadline = host.heard + FORGET_AFTER;
        if deadline <= now {
            if !self.plan.listed_hosts.contains(name) {
                return self.forget_host(name);
            }
            deadline = now + FORGET_AFTER;
        }
        self.timers.arm(&mut host.armed, Some(deadline), || Timer::Host(name.clone().into()));
    }

    /// Makes room for a hundred, so that a flood of new names does not sort the hosts for each.
    fn forget_longest_unheard(&mut self) {
        let mut by_age: Vec<(Timestamp, Name)> =
            self.hosts.iter().map(|(name, host)| (host.heard, name.clone())).collect();
        by_age.sort_unstable();
        by_age.iter().take(limits::HOSTS / 100).for_each(|(_, name)| self.forget_host(name));
    }

    fn forget_host(&mut self, name: &Name) {
        self.hosts.edit(name);
        if let Some(host) = self.hosts.all.remove(name) {
            self.timers.disarm(host.armed, Timer::Host(name.clone().into()));
        }
        self.alerts
            .dismiss_where(name, |alert| alert.subject.job.is_none() && alert.subject.host.as_ref() == Some(name));
    }
}

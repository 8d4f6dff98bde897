//! The hosts that have reported. Pods come and go, so a host that stays silent is forgotten.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::timers::Armed;
use crate::model::Name;
use crate::time::{Span, Timestamp};

pub const FORGET_AFTER: Span = Span::DAY;

/// What is known of a sender's clock.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    /// Its clock less ours.
    pub offset: Option<Span>,
    /// The lowest and highest of the latest readings that were behind and agreed, and how many they are.
    pub behind: Option<(Span, Span, u8)>,
}

#[derive(Clone, Debug, Default)]
pub struct Host {
    /// The job, pool or application that first spoke for it.
    pub owner: Option<Name>,
    /// When it was first heard.
    pub(super) since: Timestamp,
    pub heard: Timestamp,
    pub(super) clock: Clock,
    /// The jobs last seen here that have been missed since it was heard.
    pub(super) missing: BTreeSet<Name>,
    pub(super) armed: Armed,
    pub(super) dirty: bool,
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

    pub fn touch(&mut self, name: &str) -> Option<&mut Host> {
        self.all.get_mut(name)
    }

    pub fn edit(&mut self, name: &Name) -> Option<&mut Host> {
        let host = self.all.get_mut(name)?;
        if !std::mem::replace(&mut host.dirty, true) {
            self.dirty.push(name.clone());
        }
        Some(host)
    }

    /// Holds this in place of what was held, which is no change for a snapshot.
    pub fn put(&mut self, name: Name, host: Option<Host>) {
        match host {
            Some(host) => self.all.insert(name, host),
            None => self.all.remove(&name),
        };
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    /// The hosts that changed or were forgotten since the last snapshot.
    pub fn take_dirty(&mut self) -> BTreeSet<Name> {
        for name in &self.dirty {
            self.all.entry(name.clone()).and_modify(|host| host.dirty = false);
        }
        self.dirty.drain(..).collect()
    }
}

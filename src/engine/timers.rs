//! The deadlines that the engine waits for, at most one for each thing that has any.

use std::collections::BTreeSet;

use super::keys::{InstanceKey, JobKey, PoolKey};
use crate::model::Name;
use crate::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timer {
    /// With the index of a lane. The first lane's timer also serves the job's runs and detectors.
    Job(JobKey, usize),
    Host(Box<Name>),
    Pool(Box<PoolKey>),
    Instance(Box<InstanceKey>),
    /// A config file or an application has lost most of its jobs.
    Vanished(Box<Name>),
    OutageNotice,
    /// A warning about a limit may be over.
    Crowded,
}

/// When its owner's timer will go off, if it is set.
#[derive(Clone, Copy, Debug, Default)]
pub struct Armed(Option<Timestamp>);

#[derive(Default)]
pub struct Timers(BTreeSet<(Timestamp, Timer)>);

impl Armed {
    /// False for a timer that its owner has since replaced or outlived.
    pub fn goes_off(&mut self, time: Timestamp) -> bool {
        self.0.take_if(|set| *set == time).is_some()
    }
}

impl Timers {
    /// Only ever moves a timer forward. Waking early costs one look, which is cheaper than moving it for each event.
    pub fn arm(&mut self, armed: &mut Armed, deadline: Option<Timestamp>, timer: impl Fn() -> Timer) {
        let Some(deadline) = deadline else { return };
        if armed.0.is_some_and(|set| set <= deadline) {
            return;
        }
        self.disarm(std::mem::replace(armed, Armed(Some(deadline))), timer());
        self.0.insert((deadline, timer()));
    }

    pub fn disarm(&mut self, armed: Armed, timer: Timer) {
        if let Some(set) = armed.0 {
            self.0.remove(&(set, timer));
        }
    }

    pub fn first(&self) -> Option<Timestamp> {
        self.0.first().map(|(deadline, _)| *deadline)
    }

    pub fn pop_before(&mut self, now: Timestamp) -> Option<(Timestamp, Timer)> {
        if self.first()? < now { self.0.pop_first() } else { None }
    }
}

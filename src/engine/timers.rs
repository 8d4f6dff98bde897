//! The deadlines that the engine waits for, one for each job, host and pool at most.

use std::collections::BTreeSet;

use super::jobs::JobKey;
use super::pools::SiteKey;
use crate::model::Name;
use crate::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timer {
    Job(JobKey),
    Host(Box<Name>),
    Pool(Box<SiteKey>),
    GapNotice,
}

/// When its owner's timer will go off, if it is set.
#[derive(Clone, Copy, Debug, Default)]
pub struct Armed(Option<Timestamp>);

#[derive(Default)]
pub struct Timers(BTreeSet<(Timestamp, Timer)>);

impl Timers {
    /// Only ever moves a timer forward. Waking early costs one look, which is cheaper than moving it for each event.
    pub fn arm(&mut self, armed: &mut Armed, deadline: Option<Timestamp>, timer: impl Fn() -> Timer) {
        let Some(deadline) = deadline.filter(|deadline| armed.0.is_none_or(|set| *deadline < set)) else { return };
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

//! When a checkpoint is due, and whether the time between two turns was really watched.

use crate::time::{Span, Timestamp};

/// A checkpoint also says "alive until now". After a crash, the time since the last one counts as unwatched.
const HEARTBEAT: Span = Span::SECOND;
const IDLE_HEARTBEAT: Span = Span::from_secs(30);
/// With no deadline this near, the slower heartbeat will do.
const NEAR: Span = Span::from_mins(3);
/// When a turn comes this much later than it was meant to, senders have given up waiting, whatever held it up.
const OVERSLEPT: Span = Span::from_secs(5);
/// A smaller step back of the clock only delays the deadlines by as much.
pub const WENT_BACK: Span = Span::from_secs(10);
const LONGEST_PAUSE: Span = Span::from_secs(10);

/// The most pressing thing that the next checkpoint holds.
#[derive(Clone, Copy)]
pub enum Unsaved {
    /// Someone waits to see it, or a crash would leave too much to do again.
    Urgent,
    Notices,
    Alerts,
    State,
    Nothing,
}

pub struct Pace {
    began: Timestamp,
    last_turn: Timestamp,
    last_checkpoint: Timestamp,
    last_cost: Span,
}

impl Pace {
    pub fn new(now: Timestamp) -> Self {
        Self { began: now, last_turn: now, last_checkpoint: now, last_cost: Span::ZERO }
    }

    /// Returns the time of the last turn, if this one comes too long after it.
    pub fn begin_turn(&mut self, now: Timestamp, next_deadline: Option<Timestamp>) -> Option<Timestamp> {
        let (last_turn, allowed) = (self.last_turn, OVERSLEPT + self.heartbeat(next_deadline));
        (self.last_turn, self.last_checkpoint) = (now, self.last_checkpoint.min(now));
        (now - last_turn > allowed).then_some(last_turn)
    }

    /// The process has started, and has not yet shown that it stays up.
    pub fn start(&mut self, now: Timestamp) {
        self.began = now;
    }

    pub fn committed(&mut self, now: Timestamp, cost: Span) {
        (self.last_checkpoint, self.last_cost) = (now, cost);
    }

    pub fn heartbeat(&self, next_deadline: Option<Timestamp>) -> Span {
        if next_deadline.is_some_and(|deadline| deadline < self.last_turn + NEAR) {
            return HEARTBEAT;
        }
        // In a loop of crashes, the slower one would never vouch for any time at all.
        let uptime = self.last_turn - self.began;
        if next_deadline.is_some() { (uptime / 10).clamp(HEARTBEAT, IDLE_HEARTBEAT) } else { IDLE_HEARTBEAT }
    }

    /// A checkpoint holds up acknowledgements, so the more one costs, the rarer they are. A notice goes at once.
    pub fn checkpoint_due(&self, unsaved: Unsaved, next_deadline: Option<Timestamp>) -> Timestamp {
        let pause = match unsaved {
            Unsaved::Urgent => Span::ZERO,
            Unsaved::Notices => self.last_cost.min(Span::from_millis(100)),
            Unsaved::Alerts => (self.last_cost * 20).min(LONGEST_PAUSE),
            Unsaved::State => (self.last_cost * 200).clamp(Span::from_millis(200), LONGEST_PAUSE),
            Unsaved::Nothing => self.heartbeat(next_deadline),
        };
        self.last_checkpoint + pause
    }
}

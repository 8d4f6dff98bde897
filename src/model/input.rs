//! Everything that can change the engine, other than time and the config file.

use serde::{Deserialize, Serialize};

use super::kinds::Crowded;
use super::{Control, Event, Finding, Inventory, Kind, Name, Subject};
use crate::time::{Span, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub received: Timestamp,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Control(Control),
    /// A receiver keeps failing, or with no error, has stopped.
    ReceiverHealth {
        receiver: Name,
        error: Option<String>,
    },
    Events {
        origin: Origin,
        events: Vec<Event>,
    },
    /// Where a source will go on reading after a restart. Only that source understands it.
    Position {
        source: Name,
        /// Empty for a position that is kept in one piece.
        part: String,
        /// None if that part is gone.
        position: Option<String>,
    },
    /// A source cannot be read, or with no error, can be again.
    SourceHealth {
        source: Name,
        error: Option<String>,
    },
    /// The job's fire times up to this one may have had runs that polling did not see.
    Unseen {
        job: Name,
        through: Timestamp,
        /// The polled source, whose application's job is meant.
        #[serde(default)]
        source: Option<Name>,
    },
    /// A polled host's clock less ours.
    Clock {
        host: Name,
        offset: Span,
    },
    Inventory(Box<Inventory>),
    /// An instance has repeated its inventory, which is not worth storing again.
    Heartbeat {
        application: Name,
        instance: Name,
    },
    /// Forgets the jobs that retired before this, and the undeclared ones that have not run since.
    Expire {
        before: Timestamp,
    },
    /// Opens or updates an alert about tickwatch itself.
    Raise(Box<(Subject, Finding)>),
    Resolve(Box<(Subject, Kind)>),
    /// A sender has been refused at a limit that its own names have filled.
    Crowded(Box<Crowded>),
    Blind(Blind),
}

/// A time in which senders could not get in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blind {
    pub from: Timestamp,
    pub until: Timestamp,
    /// How far the clock jumped in it. Negative if it went back.
    pub skipped: Span,
}

impl Action {
    pub fn events(&self) -> usize {
        if let Self::Events { events, .. } = self { events.len() } else { 0 }
    }
}

/// How events arrived, which decides what their times prove.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    /// One event in a request of its own.
    Single,
    Batch,
    /// A log or a polled source.
    Source(Name),
    /// What a source held before it was first watched. It teaches baselines and pages nobody.
    History(Name),
}

impl Origin {
    pub fn of_request(events: usize) -> Self {
        if events == 1 { Self::Single } else { Self::Batch }
    }

    pub fn source(&self) -> Option<&Name> {
        match self {
            Self::Source(name) | Self::History(name) => Some(name),
            Self::Single | Self::Batch => None,
        }
    }
}

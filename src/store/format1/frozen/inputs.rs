//! The `inbox` table. A row is several inputs, one after another.

use serde::{Deserialize, Serialize};

use super::Name;
use super::alerts::Silence;
use super::runs::{Details, Shard, Status};
use crate::time::{Span, Timestamp};

/// A job's settings, as JSON.
pub type Registration = String;

#[derive(Serialize, Deserialize)]
pub struct Input {
    pub received: Timestamp,
    pub action: Action,
}

#[derive(Serialize, Deserialize)]
pub enum Action {
    Control(Control),
    ReceiverHealth { receiver: Name, error: Option<String> },
    Events { origin: Origin, events: Vec<Event> },
    Position { source: Name, position: String },
    SourceHealth { source: Name, error: Option<String> },
    Discovered { source: Name, jobs: Vec<(Name, Registration)> },
    Unseen { job: Name, through: Timestamp },
    Clock { host: Name, offset: Span },
}

#[derive(Serialize, Deserialize)]
pub enum Control {
    Silence(Box<Silence>),
    EndSilence(Name),
    Acknowledge(u64),
    Pause(Name),
    Resume(Name),
    Define(Name, Registration),
    Remove(Name),
}

#[derive(Serialize, Deserialize)]
pub enum Origin {
    Single,
    Batch,
    Source(Name),
    History(Name),
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    Job(JobEvent),
    Pool(PoolSample),
}

#[derive(Serialize, Deserialize)]
pub enum Phase {
    Start,
    OnlyStart,
    End(Status),
    Progress,
    Error,
    Register,
}

#[derive(Serialize, Deserialize)]
pub enum Stated {
    #[serde(rename = "i")]
    Instant(Timestamp),
    #[serde(rename = "l")]
    Local(Timestamp),
}

#[derive(Serialize, Deserialize)]
pub struct JobEvent {
    pub job: Name,
    pub phase: Phase,
    pub at: Option<Stated>,
    pub sent_at: Option<Stated>,
    pub run_id: Option<Name>,
    pub host: Option<Name>,
    pub duration: Option<Span>,
    pub attempt: Option<u32>,
    pub manual: bool,
    pub shard: Option<Shard>,
    pub details: Option<Box<Details>>,
    pub registration: Option<Registration>,
}

#[derive(Serialize, Deserialize)]
pub struct PoolSample {
    pub pool: Name,
    pub host: Option<Name>,
    pub at: Option<Stated>,
    pub sent_at: Option<Stated>,
    pub size: Option<u32>,
    pub active: u32,
    pub queued: Option<u32>,
    pub rejected: Option<u64>,
}

//! What a running reporter says of itself: who it is, and every job that it has.

use serde::{Deserialize, Serialize};

use super::{Name, Registration, Sender};
use crate::time::{Span, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inventory {
    /// Its replicas share their jobs. A job whose name another application has is known as `application/name`.
    pub application: Name,
    /// Fresh for each start.
    pub instance: Name,
    pub host: Option<Name>,
    pub presence: Presence,
    /// It takes the place of any earlier instance of its application on its host.
    pub exclusive: bool,
    pub jobs: Vec<ListedJob>,
    #[serde(default)]
    pub sender: Sender,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Presence {
    /// It says this again at this interval.
    Heartbeat(Span),
    /// The polled source of this name speaks for it, until that source gives another instance or leaves the config.
    Polled(Name),
    /// It is stopping. `jobs` is not read.
    #[default]
    Goodbye,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ListedJob {
    pub name: Name,
    pub settings: Registration,
    /// This instance owes no run before then.
    pub first_due: Option<Timestamp>,
    /// Its scheduler has it switched off.
    pub suspended: bool,
    /// Why it cannot run, as far as the instance knows.
    pub problem: Option<String>,
    /// Why this instance will never run it again: a sentence, and then a stack trace.
    #[serde(default)]
    pub halted: Option<String>,
}

//! What a job or a pool reported, after its wire format has been checked.

use serde::{Deserialize, Serialize};

use super::{Details, JobSettings, Name, Shard, Stated, Status};
use crate::time::Span;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Job(JobEvent),
    Pool(PoolSample),
}

impl Event {
    pub fn at(&self) -> Option<Stated> {
        match self {
            Self::Job(event) => event.at,
            Self::Pool(sample) => sample.at,
        }
    }

    pub fn job(&self) -> Option<&Name> {
        match self {
            Self::Job(event) => Some(&event.job),
            Self::Pool(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Phase {
    Start,
    /// A start from a source that records no ends.
    OnlyStart,
    End(Status),
    Progress,
    /// Progress at error level.
    Error,
    /// Makes the job and its schedule known, without a run.
    #[default]
    Register,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// The instance that reports it. Most events have none, so it is held apart.
    #[serde(default)]
    pub reporter: Option<Box<Reporter>>,
    #[serde(default)]
    pub sender: Sender,
}

/// Whose token something came with, and how far that reaches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sender {
    /// Its place in the config's `tokens`.
    pub token: Option<u16>,
    /// The token is for some jobs only.
    #[serde(default)]
    pub is_limited: bool,
    /// The host that it names is another team's, so it proves nothing of that host.
    #[serde(default)]
    pub is_guest: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reporter {
    pub application: Name,
    /// Left out where the run can outlive whoever reports it.
    pub instance: Option<Name>,
}

impl JobEvent {
    pub fn new(job: impl Into<Name>, phase: Phase) -> Self {
        Self { job: job.into(), phase, ..Self::default() }
    }

    pub fn details_mut(&mut self) -> &mut Details {
        self.details.get_or_insert_default()
    }
}

/// Settings that came from outside the config file. Stored as JSON, so that settings can come and go.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Registration(pub Box<JobSettings>);

impl From<JobSettings> for Registration {
    fn from(settings: JobSettings) -> Self {
        // Only the config file may name a URL that tickwatch will call, or a credential.
        let command = settings.command.as_deref().map(|command| crate::mask::secrets(command).into());
        Self(Box::new(JobSettings { rerun_url: None, uuid: None, command, ..settings }))
    }
}

impl TryFrom<String> for Registration {
    type Error = serde_json::Error;

    fn try_from(json: String) -> Result<Self, Self::Error> {
        serde_json::from_str(&json).map(Self)
    }
}

impl From<Registration> for String {
    fn from(registration: Registration) -> Self {
        serde_json::to_string(&registration.0).unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PoolSample {
    pub pool: Name,
    pub host: Option<Name>,
    pub at: Option<Stated>,
    pub sent_at: Option<Stated>,
    pub size: Option<u32>,
    pub active: u32,
    pub queued: Option<u32>,
    pub rejected: Option<u64>,
    #[serde(default)]
    pub reporter: Option<Box<Reporter>>,
    #[serde(default)]
    pub sender: Sender,
}

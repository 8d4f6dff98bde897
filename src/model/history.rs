//! What happened, as the engine hands it over to be kept.

use serde::{Deserialize, Serialize};

use super::{Name, Run, Status};
use crate::time::{Span, Timestamp};

/// A job's identity in the history. It outlasts a renaming, and is never given to another job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId(pub u64);

/// One change to the history. They are to be taken in order.
#[derive(Clone, Debug, PartialEq)]
pub enum HistoryEntry {
    /// A job is new, renamed, retired or declared again. Two ids have one name once a renaming has joined them.
    Job {
        job: JobId,
        name: Name,
        retired: Option<Timestamp>,
    },
    /// The job is forgotten, and its history is to go.
    JobRemoved(JobId),
    /// A run is over. It comes again, with what it counted as before, if a later event corrects it.
    Run {
        job: JobId,
        run: Run,
        counted: Counted,
        replaces: Option<Counted>,
    },
    Miss(Miss),
    /// One fire time of an earlier entry of this kind had a run in time after all, whose report came late.
    MissWithdrawn(Miss),
}

/// What a run adds to the figures.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counted {
    /// Its fire time, or else its start.
    pub at: Timestamp,
    /// The day of `at` in the job's zone, counted from the epoch.
    pub day: i64,
    pub status: Status,
    pub duration: Option<Span>,
    /// Its fire time was owed, and no other run or miss counts that.
    pub expected: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, strum::EnumString)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum MissKind {
    /// A run was owed. This kind alone counts in the figures, as expected and as missed.
    Missed,
    /// None was owed: a holiday, maintenance, or `concurrency: skip` behind a long run.
    Skipped,
    /// tickwatch could not have seen a run.
    Unobserved,
}

/// Fire times in a row that had no run. A missed one usually has an entry to itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Miss {
    pub job: JobId,
    /// Set where the job lists its hosts.
    pub host: Option<Name>,
    pub kind: MissKind,
    pub first: Timestamp,
    pub last: Timestamp,
    pub count: u32,
    /// The day of `first` in the job's zone.
    pub day: i64,
    /// As an alert gives it.
    pub cause: Option<&'static str>,
}

//! The `runs` and `days` tables.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Name;
use crate::time::{Span, Timestamp};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Success,
    Failure,
    Skipped,
    Locked,
    Lost,
    Started,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub total: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Details {
    pub message: String,
    pub exit_code: Option<i32>,
    pub business_failure: bool,
    pub counts: BTreeMap<Name, f64>,
    pub trace_id: Option<Name>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    pub id: u64,
    pub run_id: Option<Name>,
    pub host: Option<Name>,
    pub shard: Option<Shard>,
    pub attempt: u32,
    pub manual: bool,
    pub status: Status,
    pub fire: Option<Timestamp>,
    pub started: Timestamp,
    pub has_start: bool,
    pub start_stated: bool,
    pub ended: Option<Timestamp>,
    pub duration: Option<Span>,
    pub timed_from: Timestamp,
    pub slow: bool,
    pub logged_error: bool,
    pub overtaken: Option<Timestamp>,
    pub across_gap: bool,
    pub historical: bool,
    pub success_number: u64,
    pub details: Option<Box<Details>>,
}

/// It counts what arrived on a day in the job's zone, whenever that ran.
#[derive(Clone, Serialize, Deserialize)]
pub struct Day {
    pub number: i64,
    pub expected: u32,
    pub missed: u32,
    pub succeeded: u32,
    pub failed: u32,
    /// Skipped, lost, or only started.
    pub other: u32,
    pub median: Option<Span>,
    pub longest: Option<Span>,
}

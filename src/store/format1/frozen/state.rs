//! The engine's records in the `state` table.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Name;
use super::alerts::Holder;
use super::inputs::Registration;
use super::runs::{Day, Details, Run, Shard, Status};
use crate::time::{Span, Timestamp};

/// The record `engine`.
#[derive(Default, Serialize, Deserialize)]
pub struct Engine {
    pub meta: Meta,
    pub last_alert: u64,
    pub now: Timestamp,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Meta {
    pub last_run: u64,
    pub gaps: Vec<Gap>,
    pub positions: BTreeMap<Name, String>,
}

#[derive(Serialize, Deserialize)]
pub struct Gap {
    pub source: Option<Name>,
    pub from: Timestamp,
    pub until: Timestamp,
    pub announced: bool,
}

/// The record `job/NAME`.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub configured: bool,
    pub registered: Option<(Timestamp, Registration)>,
    pub schedule_print: u64,
    pub source: Option<Name>,
    pub last_host: Option<Name>,
    pub runs: Runs,
    pub ledger: Ledger,
    pub history: History,
    pub failures: Failures,
    pub long_runs: Vec<(Timestamp, Span)>,
    pub trend: Vec<(i32, u32)>,
    pub strays: Strays,
    pub good_through: Option<Timestamp>,
    pub pool_checked: Timestamp,
    pub starts: Vec<Timestamp>,
    pub clock: Option<Clock>,
    pub unobserved_until: Option<Timestamp>,
    pub found_by: BTreeSet<Name>,
    pub paused: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Runs {
    pub open: Vec<Run>,
    pub past: Vec<Run>,
    pub early_errors: Vec<EarlyError>,
}

#[derive(Serialize, Deserialize)]
pub struct EarlyError {
    pub run_id: Option<Name>,
    pub host: Option<Name>,
    pub time: Timestamp,
    pub details: Details,
}

#[derive(Serialize, Deserialize)]
pub struct Ledger {
    pub owed_from: Timestamp,
    pub lanes: Vec<Lane>,
    pub slots: Vec<Slot>,
    pub settled: Timestamp,
    pub overruns: Vec<(Timestamp, Timestamp)>,
}

#[derive(Serialize, Deserialize)]
pub struct Lane {
    pub host: Option<Name>,
    pub judged: Timestamp,
    pub anchor: Timestamp,
    pub reached: Option<Timestamp>,
    pub last_locked: Option<Timestamp>,
    pub misses: Option<Misses>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Misses {
    pub first: Timestamp,
    pub latest: Timestamp,
    pub count: u32,
}

#[derive(Serialize, Deserialize)]
pub struct Slot {
    pub fire: Timestamp,
    pub marks: Vec<Mark>,
}

#[derive(Serialize, Deserialize)]
pub struct Mark {
    pub run: u64,
    pub host: Option<Name>,
    pub shard: Option<Shard>,
    pub attempt: u32,
    pub manual: bool,
    pub status: Status,
    pub started: Timestamp,
    pub duration: Option<Span>,
    pub working: bool,
}

#[derive(Serialize, Deserialize)]
pub struct History {
    pub durations: Vec<u32>,
    pub baseline: Option<Span>,
    pub longest: Span,
    pub lone_lags: Vec<u32>,
    pub lone_ends: u32,
    pub outcomes: u64,
    /// The latest day on which anything happened. It is not in the `days` table.
    pub today: Day,
    pub measured_today: u32,
    pub last_start: Option<Timestamp>,
    pub last_success: Option<Timestamp>,
    pub last_status: Option<Status>,
    pub last_duration: Option<Span>,
    pub start_delay: Option<Span>,
    pub runs: [u64; 6],
    pub expected: u64,
    pub missed: u64,
    pub unobserved: u64,
    pub measured: u64,
    pub total_duration: Span,
}

#[derive(Serialize, Deserialize)]
pub struct Failures {
    pub streaks: Vec<Streak>,
    pub recovered: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
pub struct Streak {
    pub host: Option<Name>,
    pub shard: Option<u32>,
    pub count: u32,
    pub last: Run,
    pub retry_by: Option<Timestamp>,
    pub counted: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Strays {
    pub missed: Option<Timestamp>,
    pub latest: Option<Timestamp>,
    pub before: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
pub struct Clock {
    pub offset: Option<Span>,
    pub behind: Option<(Span, Span, u8)>,
}

/// The record `host/NAME`.
#[derive(Serialize, Deserialize)]
pub struct Host {
    pub heard: Timestamp,
    pub clock: Clock,
    pub missing: BTreeSet<Name>,
}

/// The record `pool/NAME\nHOST`.
#[derive(Serialize, Deserialize)]
pub struct Pool {
    pub pool: Name,
    pub host: Option<Name>,
    pub size: Option<u32>,
    pub sample: Option<Sample>,
    pub heard: Timestamp,
    pub pressed_since: Option<Timestamp>,
    pub held: Vec<(u64, Holder)>,
    pub full_since: Option<Timestamp>,
    pub last_spell: Option<Spell>,
}

#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub at: Timestamp,
    pub active: u32,
    pub queued: Option<u32>,
    pub rejected: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Spell {
    pub from: Timestamp,
    pub until: Timestamp,
    pub holders: Vec<Holder>,
}

/// The record `seen/PLACE`: a page's number, and its fingerprints of events.
pub type SeenPage = (u64, Vec<u64>);

//! The `alerts`, `outbox` and `attempts` tables, and the router's records.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Name;
use crate::time::{Span, Timestamp};

#[derive(Serialize, Deserialize)]
pub struct Alert {
    pub id: u64,
    pub subject: Subject,
    pub finding: Finding,
    pub severity: Name,
    pub opened: Timestamp,
    pub resolved: Option<Timestamp>,
    pub context: Context,
    pub dismissed: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Subject {
    pub job: Option<Name>,
    pub host: Option<Name>,
    pub pool: Option<Name>,
    pub source: Option<Name>,
    pub receiver: Option<Name>,
}

#[derive(Serialize, Deserialize)]
pub struct Context {
    pub zone: Name,
    pub due: Option<Timestamp>,
    pub last_success: Option<Timestamp>,
    pub error: Option<String>,
    pub owner: Option<Name>,
    pub runbook: Option<String>,
    pub labels: BTreeMap<Name, Name>,
}

#[rustfmt::skip]
#[derive(Serialize, Deserialize)]
pub enum Finding {
    Missed { first: Timestamp, latest: Timestamp, count: u32, grace: Span, overtaken: bool, cause: MissCause },
    Slow { started: Timestamp, took: Option<Span>, limit: Span, baseline: Span },
    Failing { count: u32, host: Option<Name>, shard: Option<u32>, attempts: u32, exit_code: Option<i32>, business: bool },
    ClockSkew { offset: Span, proof: Name },
    PoolFull { size: u32, since: Timestamp, queued: Option<u32>, holders: Vec<Holder>, waiting: Option<Holder>, waited: Span },
    PoolRejecting { count: u64, size: Option<u32> },
    Stuck { started: Timestamp, host: Option<Name>, timeout: Span, across_gap: bool, overtaken: bool },
    Overlap { earlier: Timestamp, later: Timestamp, alive: Timestamp },
    Duplicate { fire: Timestamp, hosts: Vec<Name> },
    ShardMissing { fire: Timestamp, total: u32, missing: Vec<u32> },
    ShardSkew { index: u32, host: Option<Name>, took: Span, others: Span },
    WrongZone { due: Timestamp, started: Timestamp, offset: i32 },
    WrongDialect { due: Timestamp, started: Timestamp, declared: Name, actual: Name },
    Slowing { before: Span, now: Span, days: u32 },
    BadResult(Flaw),
    UpstreamFailed { upstream: Name, started: Timestamp, due: Option<Timestamp>, state: Name },
    HostSilent { heard: Timestamp, jobs: Vec<Name>, count: u32 },
    SourceDown { error: String },
    MonitorGap { from: Timestamp, until: Timestamp, jobs: Vec<Name>, count: u32 },
    DeliveryFailing { error: String },
    StoreDown { error: String },
}

#[derive(Serialize, Deserialize)]
pub enum MissCause {
    Unknown,
    NeverReported,
    Locked,
    Overrun { since: Timestamp },
    PoolBlocked { pool: Name, holders: Vec<Holder> },
    HostSilent { host: Name, heard: Timestamp },
}

#[derive(Serialize, Deserialize)]
pub struct Holder {
    pub job: Name,
    pub since: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub enum Flaw {
    Count { name: Name, value: f64, min: Option<f64>, max: Option<f64> },
    TooQuick { took: Span, least: Span },
    LoggedError,
}

#[derive(Serialize, Deserialize)]
pub struct Notice {
    pub created: Timestamp,
    pub reason: Name,
    pub alert: Alert,
}

#[derive(Serialize, Deserialize)]
pub struct Attempt {
    pub alert: u64,
    pub receiver: Name,
    pub at: Timestamp,
    pub reason: Name,
    pub error: Option<String>,
}

/// The record `thread/KIND-AND-SUBJECT`.
#[derive(Serialize, Deserialize)]
pub struct Thread {
    pub alert: Alert,
    pub told: Vec<Told>,
    pub openings: Vec<Timestamp>,
    pub flapping: bool,
    pub acknowledged: Option<Timestamp>,
    pub muted: Vec<Name>,
    pub unmute: Option<Timestamp>,
    pub wake: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
pub struct Told {
    pub receiver: Name,
    pub id: u64,
    pub severity: Name,
    pub first: Timestamp,
    pub last: Timestamp,
    pub knows_flapping: bool,
}

/// The record `silences` is a list of them.
#[derive(Serialize, Deserialize)]
pub struct Silence {
    pub id: Name,
    pub matcher: Matcher,
    pub from: Timestamp,
    pub until: Timestamp,
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
pub struct Matcher {
    pub job: Vec<Name>,
    pub owner: Vec<Name>,
    pub labels: BTreeMap<Name, Name>,
    pub host: Vec<Name>,
    pub pool: Vec<Name>,
    pub source: Vec<Name>,
    pub kind: Vec<Name>,
    pub severity: Vec<Name>,
}

//! The evidence behind an alert. `diagnosis` puts it into words.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Bounds, Kind, Name, Severity};
use crate::schedule::Dialect;
use crate::time::{Span, Timestamp};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Finding {
    Missed {
        first: Timestamp,
        latest: Timestamp,
        count: u32,
        grace: Span,
        overtaken: bool,
        cause: MissCause,
    },
    Slow {
        started: Timestamp,
        took: Option<Span>,
        limit: Span,
        baseline: Span,
    },
    Failing {
        count: u32,
        host: Option<Name>,
        shard: Option<u32>,
        attempts: u32,
        exit_code: Option<i32>,
        business: bool,
    },
    /// `offset` is the host's clock less ours.
    ClockSkew {
        offset: Span,
        proof: SkewProof,
    },
    PoolFull {
        size: u32,
        since: Timestamp,
        queued: Option<u32>,
        holders: Vec<Holder>,
        waiting: Option<Holder>,
        waited: Span,
    },
    PoolRejecting {
        count: u64,
        size: Option<u32>,
    },
    Stuck {
        started: Timestamp,
        host: Option<Name>,
        timeout: Span,
        across_gap: bool,
        overtaken: bool,
    },
    Overlap {
        earlier: Timestamp,
        later: Timestamp,
        alive: Timestamp,
    },
    Duplicate {
        fire: Timestamp,
        hosts: Vec<Name>,
    },
    ShardMissing {
        fire: Timestamp,
        total: u32,
        missing: Vec<u32>,
    },
    ShardSkew {
        index: u32,
        host: Option<Name>,
        took: Span,
        others: Span,
    },
    /// `offset` is the UTC offset, in seconds, at which the expression gives the observed start.
    WrongZone {
        due: Timestamp,
        started: Timestamp,
        offset: i32,
    },
    WrongDialect {
        due: Timestamp,
        started: Timestamp,
        declared: Dialect,
        actual: Dialect,
    },
    Slowing {
        before: Span,
        now: Span,
        days: u32,
    },
    BadResult(Flaw),
    UpstreamFailed {
        upstream: Name,
        started: Timestamp,
        due: Option<Timestamp>,
        state: UpstreamState,
    },
    HostSilent {
        heard: Timestamp,
        jobs: Vec<Name>,
        count: u32,
    },
    SourceDown {
        error: String,
    },
    MonitorGap {
        from: Timestamp,
        until: Timestamp,
        jobs: Vec<Name>,
        count: u32,
    },
    DeliveryFailing {
        error: String,
    },
    StoreDown {
        error: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum MissCause {
    Unknown,
    NeverReported,
    Locked,
    Overrun {
        since: Timestamp,
    },
    PoolBlocked {
        pool: Name,
        holders: Vec<Holder>,
    },
    HostSilent {
        host: Name,
        heard: Timestamp,
    },
    /// A job with nearly its name, and no schedule, ran instead.
    Misspelt {
        twin: Name,
    },
}

/// A job, and since when it has held a thread or waited for one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Holder {
    pub job: Name,
    pub since: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum SkewProof {
    SentAt,
    FromTheFuture,
    SteadilyBehind,
    EndedBeforeStart,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Flaw {
    Count { name: Name, value: f64, min: Option<f64>, max: Option<f64> },
    TooQuick { took: Span, least: Span },
    LoggedError,
}

impl Flaw {
    pub fn of_count(name: &Name, value: f64, bounds: Bounds) -> Option<Self> {
        let (min, max) = (bounds.min.filter(|min| value < *min), bounds.max.filter(|max| value > *max));
        min.or(max).map(|_| Self::Count { name: name.clone(), value, min, max })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum UpstreamState {
    Failed,
    Running,
    Missed,
}

impl Finding {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Missed { .. } => Kind::Missed,
            Self::Slow { .. } => Kind::Slow,
            Self::Failing { .. } => Kind::Failing,
            Self::ClockSkew { .. } => Kind::ClockSkew,
            Self::PoolFull { .. } | Self::PoolRejecting { .. } => Kind::PoolSaturated,
            Self::Stuck { .. } => Kind::Stuck,
            Self::Overlap { .. } => Kind::Overlap,
            Self::Duplicate { .. } => Kind::Duplicate,
            Self::ShardMissing { .. } => Kind::ShardMissing,
            Self::ShardSkew { .. } => Kind::ShardSkew,
            Self::WrongZone { .. } | Self::WrongDialect { .. } => Kind::WrongSchedule,
            Self::Slowing { .. } => Kind::Slowing,
            Self::BadResult(_) => Kind::BadResult,
            Self::UpstreamFailed { .. } => Kind::UpstreamFailed,
            Self::HostSilent { .. } => Kind::HostSilent,
            Self::SourceDown { .. } => Kind::SourceDown,
            Self::MonitorGap { .. } => Kind::MonitorGap,
            Self::DeliveryFailing { .. } => Kind::DeliveryFailing,
            Self::StoreDown { .. } => Kind::StoreDown,
        }
    }

    pub fn severity(&self) -> Severity {
        match self {
            Self::Missed { overtaken: false, .. }
            | Self::Failing { business: false, .. }
            | Self::Stuck { across_gap: false, overtaken: false, .. }
            | Self::ShardMissing { .. }
            | Self::HostSilent { .. }
            | Self::DeliveryFailing { .. }
            | Self::StoreDown { .. }
            | Self::SourceDown { .. } => Severity::Critical,
            _ => Severity::Warning,
        }
    }

    pub fn runs_lost(&self) -> Option<u32> {
        match self {
            Self::Missed { count, .. } | Self::Failing { count, .. } => Some(*count),
            _ => None,
        }
    }

    pub fn cause(&self) -> Option<&'static str> {
        match self {
            Self::Missed { cause: MissCause::Overrun { .. }, .. } => Some("overrun"),
            Self::Missed { cause: MissCause::PoolBlocked { .. }, .. } => Some("pool_blocked"),
            Self::Missed { cause: MissCause::HostSilent { .. }, .. } => Some("host_silent"),
            Self::Missed { .. } => Some("unknown"),
            Self::WrongZone { .. } => Some("timezone"),
            Self::WrongDialect { .. } => Some("dialect"),
            _ => None,
        }
    }
}

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Name, Run, Shard, Status};
use crate::time::Timestamp;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct RunView {
    pub id: u64,
    pub run_id: Option<Name>,
    pub status: Status,
    pub host: Option<Name>,
    /// The fire time that it belongs to. An extra run has none.
    pub scheduled_at: Option<Timestamp>,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub duration_ms: Option<i64>,
    pub start_delay_ms: Option<i64>,
    pub slow: bool,
    pub attempt: u32,
    /// `schedule` or `manual`.
    pub trigger: String,
    pub shard: Option<Shard>,
    pub exit_code: Option<i32>,
    /// `system` or `business`, for a failure.
    pub failure_class: Option<String>,
    pub message: Option<String>,
    /// Where its thread was last seen, for a run that is open, or was slow or lost.
    pub stack: Option<String>,
    pub counts: BTreeMap<Name, serde_json::Number>,
    pub trace_id: Option<Name>,
}

impl From<Run> for RunView {
    fn from(run: Run) -> Self {
        let (ended_at, start_delay_ms) =
            (run.ended.filter(|_| run.has_end()), run.start_delay().map(|delay| delay.millis()));
        let details = *run.details.unwrap_or_default();
        let class = if details.business_failure { "business" } else { "system" };
        let number = |count: f64| {
            if count.fract() == 0.0 && count.abs() < 9e15 {
                Some((count as i64).into())
            } else {
                serde_json::Number::from_f64(count)
            }
        };
        Self {
            id: run.id,
            run_id: run.run_id,
            status: run.status,
            host: run.host,
            scheduled_at: run.fire,
            started_at: run.started,
            ended_at,
            duration_ms: run.duration.map(|duration| duration.millis()),
            start_delay_ms,
            slow: run.slow,
            attempt: run.attempt.max(1),
            trigger: if run.manual { "manual" } else { "schedule" }.into(),
            shard: run.shard,
            exit_code: details.exit_code,
            failure_class: (run.status == Status::Failure).then(|| class.into()),
            message: Some(details.message).filter(|message| !message.is_empty()),
            counts: details.counts.into_iter().filter_map(|(name, count)| Some((name, number(count)?))).collect(),
            trace_id: details.trace_id,
            stack: details.stack,
        }
    }
}

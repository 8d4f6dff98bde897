//! One run of a job.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Name, limits, text};
use crate::time::{Span, Timestamp};

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::Display,
    JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    #[default]
    Running,
    Success,
    Failure,
    /// Chose to do nothing.
    Skipped,
    /// Left the work to another host.
    Locked,
    /// Given up on, because its end never came.
    Lost,
    /// From a job that reports no ends.
    Started,
}

impl Status {
    /// Every status that a run can be counted under.
    pub const FINAL: [Self; 6] = [Self::Success, Self::Failure, Self::Skipped, Self::Locked, Self::Lost, Self::Started];

    /// Whether the run is known to have ended after doing work.
    pub fn worked(self) -> bool {
        matches!(self, Self::Success | Self::Failure)
    }

    pub fn idle(self) -> bool {
        matches!(self, Self::Skipped | Self::Locked)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    pub index: u32,
    pub total: u32,
}

/// What a run said about itself. Most runs say nothing, so this is held apart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Details {
    pub message: String,
    pub exit_code: Option<i32>,
    pub business_failure: bool,
    pub counts: BTreeMap<Name, f64>,
    pub trace_id: Option<Name>,
    /// Where its thread was last seen: a summary, and then frames.
    #[serde(default)]
    pub stack: Option<String>,
}

impl Details {
    /// Every source's output comes in here, so that none is stored with a secret in it.
    pub fn add_message(&mut self, more: &str) {
        self.append(&crate::mask::secrets(text::tail(more, limits::MASKED_BYTES)));
    }

    fn append(&mut self, more: &str) {
        if !self.message.is_empty() && !more.is_empty() && !self.message.ends_with('\n') {
            self.message.push('\n');
        }
        self.message.push_str(text::tail(more, limits::MESSAGE_BYTES));
        let excess = self.message.len() - text::tail(&self.message, limits::MESSAGE_BYTES).len();
        self.message.drain(..excess);
    }

    pub fn absorb(&mut self, later: Self) {
        self.append(&later.message);
        self.exit_code = later.exit_code.or(self.exit_code);
        self.business_failure |= later.business_failure;
        self.trace_id = later.trace_id.or(self.trace_id.take());
        self.stack = later.stack.or(self.stack.take());
        for (name, count) in later.counts {
            if self.counts.len() < limits::COUNTS || self.counts.contains_key(&name) {
                self.counts.insert(name, count);
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// Counts up across all jobs, in order of first arrival.
    pub id: u64,
    pub run_id: Option<Name>,
    pub host: Option<Name>,
    pub shard: Option<Shard>,
    pub attempt: u32,
    pub manual: bool,
    pub status: Status,
    /// The fire time it belongs to. An extra run has none.
    pub fire: Option<Timestamp>,
    /// Reported, or else worked out from the end.
    pub started: Timestamp,
    pub has_start: bool,
    /// Whether `started` is by the sender's clock.
    pub start_stated: bool,
    /// When it ended, or was given up as lost.
    pub ended: Option<Timestamp>,
    pub duration: Option<Span>,
    /// What an open run is timed from, by our clock.
    pub timed_from: Timestamp,
    pub slow: bool,
    pub logged_error: bool,
    /// It may have ended while tickwatch was down.
    pub across_gap: bool,
    /// It began before anyone watched, so it raises nothing by staying open.
    pub historical: bool,
    /// The zone's offset in seconds when the run was first counted, so that an edit moves it to no other day.
    pub day_offset: Option<i32>,
    pub details: Option<Box<Details>>,
    /// It counts its fire time as expected.
    #[serde(default)]
    pub expected: bool,
    /// Tells the log, application or direct sender that reported it from the others.
    #[serde(default)]
    pub channel: u32,
    /// A fingerprint of the instance that runs it, or 0.
    #[serde(default)]
    pub instance: u64,
}

impl Run {
    pub fn message(&self) -> &str {
        self.details.as_ref().map_or("", |details| &details.message)
    }

    pub fn stack(&self) -> Option<&str> {
        self.details.as_ref()?.stack.as_deref()
    }

    pub fn text_bytes(&self) -> usize {
        self.message().len() + self.stack().map_or(0, str::len)
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.details.as_ref()?.exit_code
    }

    pub fn shard_index(&self) -> Option<u32> {
        self.shard.map(|shard| shard.index)
    }

    /// Whether its own end has arrived.
    pub fn has_end(&self) -> bool {
        self.status.worked() || self.status.idle()
    }

    /// How late it started. Unknown for a lone end that gives no duration.
    pub fn start_delay(&self) -> Option<Span> {
        let knows_its_start = self.has_start || self.duration.is_some();
        if knows_its_start { Some(self.started - self.fire?) } else { None }
    }
}

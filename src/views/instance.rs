use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::{Engine, Instance, Liveness};
use crate::model::{Kind, Name};
use crate::time::{Span, Timestamp};

/// In order of urgency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum InstanceState {
    /// Its heartbeats have stopped.
    Silent,
    /// Its source cannot be polled.
    Unreachable,
    /// It said goodbye.
    Stopped,
    Live,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct InstanceView {
    pub application: Name,
    pub instance: Name,
    pub host: Option<Name>,
    pub state: InstanceState,
    pub first_seen_at: Timestamp,
    /// When its last inventory came. One that is polled gives one only on a change.
    pub last_seen_at: Timestamp,
    /// Null for one that is polled.
    pub heartbeat_ms: Option<i64>,
    /// The polled source that speaks for it.
    pub source: Option<Name>,
    /// How many it lists.
    pub jobs: usize,
}

impl InstanceView {
    pub fn new(engine: &Engine, instance: &Instance) -> Self {
        let is_down = |source: &Name| engine.alert(Kind::SourceDown, source, None).is_some();
        Self {
            application: instance.application.clone(),
            instance: instance.id.clone(),
            host: instance.host.clone(),
            state: match instance.liveness {
                Liveness::Live if instance.source.as_ref().is_some_and(is_down) => InstanceState::Unreachable,
                Liveness::Live => InstanceState::Live,
                Liveness::Silent => InstanceState::Silent,
                Liveness::Stopped => InstanceState::Stopped,
            },
            first_seen_at: instance.started,
            last_seen_at: instance.heard,
            heartbeat_ms: instance.heartbeat.map(Span::millis),
            source: instance.source.clone(),
            jobs: instance.jobs.len(),
        }
    }
}

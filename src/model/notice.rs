//! What one receiver is to be told of one alert.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Alert;
use crate::time::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    Opened,
    Resolved,
    /// It is still open, and nobody has acknowledged it.
    Reminder,
    /// A warning has become critical.
    Worsened,
    /// Another receiver has left it unacknowledged.
    Escalated,
    /// It keeps reopening, and nothing more is said until it is steady.
    Flapping,
    /// It has ended because its job is no longer declared. Nothing has recovered.
    Retired,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub created: Timestamp,
    pub reason: Reason,
    pub alert: Alert,
}

//! What one receiver is to be told of one alert.

use serde::{Deserialize, Serialize};

use super::Alert;
use crate::time::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    Opened,
    Resolved,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub created: Timestamp,
    pub reason: Reason,
    pub alert: Alert,
}

//! What the turns since the last checkpoint have brought about.

use std::collections::BTreeMap;

use super::set_aside::SetAside;
use crate::model::{Alert, Control, HistoryEntry, Name, Notice};
use crate::time::Timestamp;

/// It is committed in one transaction, with the records that have changed.
#[derive(Default)]
pub struct Checkpoint {
    /// Counts checkpoints, so that a replica can ask for the records that changed.
    pub revision: i64,
    /// What has not been taken ahead of it.
    pub history: Vec<HistoryEntry>,
    /// The latest form of each that changed.
    pub alerts: BTreeMap<u64, Alert>,
    /// What people did, and when.
    pub controls: Vec<(Timestamp, Control)>,
    /// Each with its receiver.
    pub notices: Vec<(Name, Notice)>,
    pub set_aside: Vec<SetAside>,
    /// The inbox rows that all this comes from.
    pub consumed: Vec<i64>,
}

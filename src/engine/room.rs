//! What the limits have cost, and who is to make way at the next.

use super::timers::Armed;
use crate::model::JobId;
use crate::time::Timestamp;

/// Why something that was taken in is not kept.
#[derive(Clone, Copy, Debug, strum::IntoStaticStr, strum::VariantArray, strum::EnumCount)]
#[strum(serialize_all = "snake_case")]
pub enum Dropped {
    JobForgotten,
    HostForgotten,
    PoolForgotten,
    /// An event or a listing, for a job that found no room.
    JobLimit,
    /// An open run was given up on.
    OpenRunLimit,
    /// What a limited token said of another team's host.
    ForeignHost,
}

#[derive(Default)]
pub struct Room {
    pub dropped: [u64; <Dropped as strum::EnumCount>::COUNT],
    /// The jobs that make way next, the first one last.
    pub leaving: Vec<JobId>,
    /// When a search for those last found too few.
    pub searched_in_vain: Option<Timestamp>,
    /// For the end of the warnings.
    pub armed: Armed,
}

impl Room {
    pub fn count(&mut self, reason: Dropped, more: usize) {
        self.dropped[reason as usize] += more as u64;
    }
}

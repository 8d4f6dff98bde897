//! What every polled scheduler gives.

use crate::model::Action;
use crate::time::Timestamp;

/// What one look at a scheduler found. It is all committed together.
#[derive(Debug, Default)]
pub struct Poll {
    pub actions: Vec<Action>,
    /// Where to go on from, if that has changed.
    pub position: Option<String>,
    /// There is a backlog, so deadlines wait and the next poll comes at once.
    pub has_more: bool,
}

pub trait Polled {
    /// `position` is the last one that was committed: whatever a poll must remember belongs in it. An error is shown to
    /// people, and holds no secret.
    fn poll(&mut self, position: Option<&str>, now: Timestamp) -> impl Future<Output = Result<Poll, String>> + Send;
}

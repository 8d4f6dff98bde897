//! Sends the open alerts again, to a receiver that would otherwise take them to be over.

use super::channels::{Failure, Sender};
use crate::clock;
use crate::model::{Notice, Reason};
use crate::monitor::Monitor;

/// It needs no database. None if nothing is open.
pub async fn send_open(monitor: &Monitor, sender: &Sender) -> Option<Result<(), Failure>> {
    let (now, config) = (clock::now(), monitor.config());
    let notice = |alert| Notice { created: now, reason: Reason::Reminder, alert };
    let open: Vec<Notice> = monitor.live().router.believed_open(&sender.receiver.name).map(notice).collect();
    if open.is_empty() {
        return None;
    }
    let mut outcome = Ok(());
    for notices in open.chunks(sender.batch_limit()) {
        match sender.send_what_is_taken(notices, config.external_url.as_deref()).await {
            Ok(()) => {}
            Err(failure) if failure.may_be_content() => outcome = Err(failure),
            Err(failure) => return Some(Err(failure)),
        }
    }
    Some(outcome)
}

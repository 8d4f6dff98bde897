//! Delivers one receiver's notices from the outbox, in order, and at least once.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::channels::{Failure, Sender};
use crate::clock;
use crate::config::receivers::Receiver;
use crate::model::Notice;
use crate::monitor::Monitor;
use crate::store::{self, Attempt, Queued};
use crate::time::Span;

const GIVE_UP_AFTER: Span = Span::DAY;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How long a receiver that refuses our credentials is left alone. A reload ends the wait.
const DENIED_PAUSE: Duration = Duration::from_secs(600);

struct Courier {
    monitor: Monitor,
    receiver: Receiver,
    sender: Sender,
    /// The attempts that have failed in a row, and how many notices the last one held.
    failures: u32,
    failed_batch: usize,
}

/// Runs until `stop`, but does not abandon a message half sent.
pub async fn run(monitor: Monitor, receiver: Receiver, stop: CancellationToken) {
    let mut outbox = monitor.watch_outbox();
    let sender = Sender::new(&receiver);
    let mut courier = Courier { monitor, receiver, sender, failures: 0, failed_batch: 0 };
    while !stop.is_cancelled() {
        outbox.mark_unchanged();
        let pause = courier.round().await.unwrap_or_else(|error| {
            tracing::warn!("cannot read the outbox of {}: {error}", courier.receiver.name);
            Some(Duration::from_secs(1))
        });
        match pause {
            Some(pause) => drop(stop.run_until_cancelled(tokio::time::sleep(pause)).await),
            None => _ = stop.run_until_cancelled(outbox.changed()).await,
        }
    }
}

impl Courier {
    /// Sends at most one message. Returns how long to wait, or None if there is nothing to send.
    async fn round(&mut self) -> store::Result<Option<Duration>> {
        let (name, now) = (&self.receiver.name, clock::now());
        // A retry repeats its message exactly, so that a receiver that did get it can tell.
        let limit = if self.failures > 0 && self.sender.is_idempotent() {
            self.failed_batch
        } else {
            self.sender.batch_limit()
        };
        let queued = self.monitor.store.queued(name, limit as i64).await?;
        let Some(first) = queued.first() else { return Ok(None) };
        let wait = first.notice.created + self.receiver.group_wait - now;
        if wait > Span::ZERO && wait <= self.receiver.group_wait && queued.len() < limit {
            return Ok(Some(wait.to_std()));
        }
        let (ids, notices): (Vec<i64>, Vec<Notice>) =
            queued.into_iter().map(|Queued { id, notice }| (id, notice)).unzip();
        let outcome = self.sender.send(&notices, self.monitor.config().external_url.as_deref()).await;

        let expired = notices.iter().take_while(|notice| now - notice.created > GIVE_UP_AFTER).count();
        let (done, pause) = match &outcome {
            Ok(()) | Err(Failure::Refused(_)) => (ids.len(), Duration::ZERO),
            Err(Failure::Denied(_)) => (expired, DENIED_PAUSE),
            Err(Failure::Passing { retry_after, .. }) => {
                (expired, backoff(self.failures).max(retry_after.unwrap_or_default()))
            }
        };
        let error = outcome.as_ref().err().map(ToString::to_string);
        self.count(error.as_deref(), done);
        (self.failures, self.failed_batch) =
            if done == ids.len() { (0, 0) } else { (self.failures + 1, ids.len() - done) };
        let attempt = |notice: &Notice| Attempt {
            alert: notice.alert.id,
            receiver: self.receiver.name.clone(),
            at: now,
            resolved: notice.alert.resolved.is_some(),
            error: error.clone(),
        };
        self.monitor.store.settle(&notices.iter().map(attempt).collect::<Vec<_>>(), &ids[..done]).await?;
        Ok(Some(pause))
    }

    fn count(&self, error: Option<&str>, done: usize) {
        let name = &self.receiver.name;
        let mut deliveries = self.monitor.health.deliveries.lock();
        let counts = deliveries.entry(name.clone()).or_default();
        let Some(error) = error else { return counts.delivered += 1 };
        counts.failed += 1;
        counts.dropped += done as u64;
        match done {
            0 => tracing::warn!("cannot deliver to {name}, and will try again: {error}"),
            _ => tracing::error!("gave up delivering {done} notices to {name}: {error}"),
        }
    }
}

/// Doubles from a second, with a little jitter so that receivers behind one server do not retry in step.
fn backoff(failures: u32) -> Duration {
    let jitter = 1.0 - (clock::now().millis() % 200) as f64 / 1000.0;
    Duration::from_secs(1 << failures.min(10)).min(LONGEST_PAUSE).mul_f64(jitter)
}

//! Delivers one receiver's notices from the outbox, in order, and at least once.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::channels::{Failure, Sender};
use crate::clock;
use crate::config::receivers::Receiver;
use crate::model::{Action, Kind, Notice, Reason};
use crate::monitor::Monitor;
use crate::store::{self, Attempt, Queued};
use crate::time::{Span, Timestamp};

const GIVE_UP_AFTER: Span = Span::DAY;
/// A notice that grew old while tickwatch was down still gets this many tries.
const LEAST_TRIES: u32 = 10;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How long a receiver that refuses our credentials is left alone. Changing its settings ends the wait.
const DENIED_PAUSE: Duration = Duration::from_secs(600);
/// How long a receiver may be away before the others are told.
const AWAY_TOO_LONG: Span = Span::MINUTE;

struct Courier {
    monitor: Monitor,
    sender: Sender,
    /// The attempts that have failed in a row, and when the first was.
    failures: u32,
    failing_since: Option<Timestamp>,
    /// How many notices the next message may take, if fewer than usual.
    next_batch: Option<usize>,
    /// When the open alerts were last sent again, to a receiver that forgets them.
    refreshed: Timestamp,
}

/// Runs until `stop`, but does not abandon a message half sent.
pub async fn run(monitor: Monitor, receiver: Receiver, stop: CancellationToken) {
    let mut outbox = monitor.watch_outbox();
    let sender = Sender::new(receiver);
    let mut courier =
        Courier { monitor, sender, failures: 0, failing_since: None, next_batch: None, refreshed: Timestamp::MIN };
    while !stop.is_cancelled() {
        outbox.mark_unchanged();
        let pause = courier.round().await.unwrap_or_else(|error| {
            tracing::warn!("cannot use the outbox of {}: {error}", courier.sender.receiver.name);
            Some(Duration::from_secs(5))
        });
        let idle = courier.sender.refresh_interval().map_or(Duration::MAX, Span::to_std);
        match pause {
            Some(pause) => _ = stop.run_until_cancelled(tokio::time::sleep(pause)).await,
            None => _ = stop.run_until_cancelled(tokio::time::timeout(idle, outbox.changed())).await,
        }
    }
}

impl Courier {
    /// Sends at most one message. Returns how long to wait, or None if there is nothing to send.
    async fn round(&mut self) -> store::Result<Option<Duration>> {
        let (name, now) = (self.sender.receiver.name.clone(), clock::now());
        let limit = self.next_batch.unwrap_or(self.sender.batch_limit());
        let queued = self.monitor.store.queued(&name, limit as i64).await?;
        let Some(first) = queued.first() else { return Ok(self.refresh(now).await) };
        let group_wait = self.sender.receiver.group_wait;
        let wait = first.notice.created + group_wait - now;
        if wait > Span::ZERO && wait <= group_wait && queued.len() < limit {
            return Ok(Some(wait.to_std()));
        }
        let (ids, notices): (Vec<i64>, Vec<Notice>) =
            queued.into_iter().map(|Queued { id, notice }| (id, notice)).unzip();
        let outcome = self.send(&notices, now).await;
        let is_spent = |notice: &&Notice| now - notice.created > GIVE_UP_AFTER && self.failures >= LEAST_TRIES;
        let done = match &outcome {
            Ok(()) => ids.len(),
            Err(Failure::Refused(_)) => usize::from(ids.len() == 1),
            Err(_) => notices.iter().take_while(is_spent).count(),
        };
        self.next_batch = match &outcome {
            _ if done == ids.len() => None,
            // Halving finds the one notice that is at fault, or a size that is taken.
            Err(Failure::Refused(_)) => Some(ids.len() / 2),
            // A retry repeats its message exactly, so that a receiver that did get it can tell.
            _ => self.sender.is_idempotent().then_some(ids.len() - done),
        };
        let error = outcome.as_ref().err().map(ToString::to_string);
        if error.is_some() && done > 0 {
            tracing::error!("gave up delivering {done} notices to {name}");
            self.monitor.health.deliveries.lock().entry(name.clone()).or_default().dropped += done as u64;
        }
        let attempt = |notice: &Notice| Attempt {
            alert: notice.alert.id,
            receiver: name.clone(),
            at: now,
            reason: notice.reason,
            error: error.clone(),
        };
        let attempts: Vec<Attempt> = notices.iter().map(attempt).collect();
        // Until this is stored, the next round would send the same message again.
        while self.monitor.store.settle(&attempts, &ids[..done]).await.is_err() {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        Ok(Some(self.pause_after(&outcome)))
    }

    async fn refresh(&mut self, now: Timestamp) -> Option<Duration> {
        self.sender.refresh_interval().filter(|interval| now - self.refreshed >= *interval - Span::SECOND)?;
        let notice = |alert| Notice { created: now, reason: Reason::Reminder, alert };
        let open: Vec<Notice> =
            self.monitor.live().router.believed_open(&self.sender.receiver.name).map(notice).collect();
        for notices in open.chunks(self.sender.batch_limit()) {
            let outcome = self.send(notices, now).await;
            if outcome.is_err() {
                return Some(self.pause_after(&outcome));
            }
        }
        self.refreshed = now;
        None
    }

    /// Makes one attempt, counts it, and tells the engine if the receiver's health has changed.
    async fn send(&mut self, notices: &[Notice], now: Timestamp) -> Result<(), Failure> {
        let outcome = self.sender.send(notices, self.monitor.config().external_url.as_deref()).await;
        let receiver = self.sender.receiver.name.clone();
        (self.failures, self.failing_since) =
            if outcome.is_ok() { (0, None) } else { (self.failures + 1, self.failing_since.or(Some(now))) };
        {
            let mut deliveries = self.monitor.health.deliveries.lock();
            let counts = deliveries.entry(receiver.clone()).or_default();
            *if outcome.is_ok() { &mut counts.delivered } else { &mut counts.failed } += 1;
        }
        let is_reported = self.monitor.live().engine.alert(Kind::DeliveryFailing, &receiver, None).is_some();
        let has_changed =
            match outcome.as_ref().inspect_err(|error| tracing::warn!("cannot deliver to {receiver}: {error}")) {
                Ok(()) => is_reported,
                Err(_) if is_reported => false,
                Err(Failure::Passing { .. }) => self.failing_since.is_some_and(|since| now - since >= AWAY_TOO_LONG),
                Err(Failure::Refused(_)) => notices.len() == 1,
                Err(Failure::Denied(_)) => true,
            };
        if has_changed {
            let error = outcome.as_ref().err().map(ToString::to_string);
            let _ = self.monitor.submit([Action::ReceiverHealth { receiver, error }]).await;
        }
        outcome
    }

    fn pause_after(&self, outcome: &Result<(), Failure>) -> Duration {
        self.sender.pace().max(match outcome {
            Ok(()) | Err(Failure::Refused(_)) => Duration::ZERO,
            Err(Failure::Denied(_)) => DENIED_PAUSE,
            Err(Failure::Passing { retry_after, .. }) => {
                backoff(self.failures - 1).max(retry_after.unwrap_or_default())
            }
        })
    }
}

/// Doubles from a second, with a little jitter so that receivers behind one server do not retry in step.
pub(super) fn backoff(failures: u32) -> Duration {
    let jitter = 1.0 - (clock::now().millis() % 200) as f64 / 1000.0;
    Duration::from_secs(1 << failures.min(10)).min(LONGEST_PAUSE).mul_f64(jitter)
}

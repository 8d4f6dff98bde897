//! Delivers one receiver's notices from the outbox, at least once.

use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::backlog::Backlog;
use super::channels::{Failure, Sender};
use super::detail::Detail;
use super::refresh;
use crate::clock;
use crate::config::receivers::Receiver;
use crate::model::{Action, Kind, Notice};
use crate::monitor::Monitor;
use crate::store::{self, Attempt, Queued};
use crate::time::{Span, Timestamp};

const GIVE_UP_AFTER: Span = Span::DAY;
/// A notice that grew old while tickwatch was down still gets this many tries.
const LEAST_TRIES: u32 = 10;
const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A receiver that took a message this recently is in order, so a refusal is the notice's own fault.
const RECENTLY: Duration = Duration::from_secs(60);
/// How long a receiver may be away before the others are told.
const AWAY_TOO_LONG: Span = Span::MINUTE;
const INDEXED_AT_ONCE: usize = 2000;

struct Courier {
    monitor: Monitor,
    sender: Sender,
    backlog: Backlog,
    /// The next message, if the last one decides it.
    retry: Option<Batch>,
    /// The attempts that have failed in a row, and when the first was.
    failures: u32,
    failing_since: Option<Timestamp>,
    last_taken: Option<Instant>,
    /// No notice leaves before this.
    paused_until: Instant,
    /// When the refused notices get another try, unless another message gets through sooner.
    set_aside_until: Instant,
    /// For a receiver that forgets its open alerts.
    next_refresh: Option<Instant>,
}

/// What one message holds.
struct Batch {
    /// The most urgent first.
    ids: Vec<i64>,
    detail: Detail,
}

/// Runs until `stop`, but does not abandon a message half sent.
pub async fn run(monitor: Monitor, receiver: Receiver, stop: CancellationToken) {
    let mut outbox = monitor.watch_outbox();
    let mut courier = Courier::new(monitor, Sender::new(receiver));
    while !stop.is_cancelled() {
        outbox.mark_unchanged();
        courier.refresh().await;
        let mut is_idle = false;
        if courier.paused_until <= Instant::now() {
            let pause = courier.round().await.unwrap_or_else(|error| {
                tracing::warn!("cannot use the outbox of {}: {error}", courier.sender.receiver.name);
                courier.monitor.health.outbox_failed(&error);
                Some(Duration::from_secs(5))
            });
            is_idle = pause.is_none();
            courier.paused_until = Instant::now() + pause.unwrap_or_default();
        }
        let wake = courier.wake(is_idle);
        tokio::select! {
            () = stop.cancelled() => {}
            () = tokio::time::sleep_until(wake.unwrap_or_else(Instant::now)), if wake.is_some() => {}
            _ = outbox.changed(), if is_idle => {}
        }
    }
}

impl Courier {
    fn new(monitor: Monitor, sender: Sender) -> Self {
        let now = Instant::now();
        Self {
            monitor,
            backlog: Backlog::default(),
            retry: None,
            failures: 0,
            failing_since: None,
            last_taken: None,
            paused_until: now,
            set_aside_until: now,
            next_refresh: sender.refresh_interval().map(|_| now),
            sender,
        }
    }

    /// When there is work to do, even if no notice comes.
    fn wake(&self, is_idle: bool) -> Option<Instant> {
        let next_message = match is_idle {
            false => Some(self.paused_until),
            true if self.backlog.count_set_aside() > 0 => Some(self.set_aside_until),
            true => None,
        };
        next_message.into_iter().chain(self.next_refresh).min()
    }

    /// It keeps its own time, so that no backlog or pause lets an open alert lapse.
    async fn refresh(&mut self) {
        let (Some(due), Some(interval)) = (self.next_refresh, self.sender.refresh_interval()) else { return };
        if Instant::now() < due {
            return;
        }
        if let Some(outcome) = refresh::send_open(&self.monitor, &self.sender).await {
            if outcome.is_ok() {
                self.paused_until = Instant::now();
            }
            self.count(&outcome);
            self.report(&outcome).await;
        }
        self.next_refresh = Some(Instant::now() + interval.to_std());
    }

    /// Sends at most one message. Returns how long to wait, or None if there is nothing to send.
    async fn round(&mut self) -> store::Result<Option<Duration>> {
        let Some(batch) = self.next_batch().await? else { return Ok(None) };
        let queued = self.monitor.store.notices(&batch.ids).await?;
        let (ids, notices): (Vec<i64>, Vec<Notice>) = queued.into_iter().map(|it| (it.id, it.notice)).unzip();
        if ids.len() < batch.ids.len() {
            // Someone else has emptied the outbox.
            self.backlog = Backlog::default();
            return Ok(Some(Duration::ZERO));
        }
        let (now, group_wait) = (clock::now(), self.sender.receiver.group_wait);
        let wait = notices[0].created + group_wait - now;
        if wait > Span::ZERO && wait <= group_wait && ids.len() < self.sender.batch_limit() {
            return Ok(Some(wait.to_std()));
        }

        let config = self.monitor.config();
        let outcome = self.sender.send_with(batch.detail, &notices, config.external_url.as_deref()).await;
        self.count(&outcome);
        let is_spent = |notice: &&Notice| now - notice.created > GIVE_UP_AFTER && self.failures > LEAST_TRIES;
        let mut done = &ids[..notices.iter().take_while(is_spent).count()];
        let mut pause = Duration::ZERO;
        match &outcome {
            Ok(()) | Err(Failure::Partial { .. }) => done = &ids,
            Err(failure @ (Failure::Refused(_) | Failure::Unexplained(_))) => {
                self.retry = self.smaller(batch);
                if self.retry.is_some() {
                    if let [_] = ids[..] {
                        self.settle(&notices, now, &outcome, &[]).await;
                    }
                    return Ok(Some(self.sender.pace()));
                }
                let takes_others = self.last_taken.is_some_and(|taken| taken.elapsed() < RECENTLY);
                if takes_others && matches!(failure, Failure::Refused(_)) {
                    done = &ids;
                } else if done.is_empty() {
                    pause = self.set_aside(ids[0]);
                }
            }
            Err(Failure::Denied(_)) => pause = long_backoff(self.failures - 1),
            Err(Failure::Passing { retry_after, .. }) => {
                pause = backoff(self.failures - 1).max(retry_after.unwrap_or_default());
                // A retry repeats its message exactly, so that a receiver that did get it can tell.
                if done.is_empty() && (self.sender.is_idempotent() || batch.detail != Detail::Full) {
                    self.retry = Some(batch);
                }
            }
        }
        self.report(&outcome).await;
        self.settle(&notices, now, &outcome, done).await;
        Ok(Some(pause.max(self.sender.pace())))
    }

    /// Never an empty one.
    async fn next_batch(&mut self) -> store::Result<Option<Batch>> {
        loop {
            let (name, after) = (&self.sender.receiver.name, self.backlog.last_id());
            let queued = self.monitor.store.queued(name, after, INDEXED_AT_ONCE).await?;
            queued.iter().for_each(|Queued { id, notice }| self.backlog.push(*id, notice));
            if queued.len() < INDEXED_AT_ONCE {
                break;
            }
        }
        if self.retry.is_some() {
            return Ok(self.retry.take());
        }
        let mut ids = self.backlog.next(self.sender.batch_limit());
        if ids.is_empty() && self.set_aside_until <= Instant::now() {
            self.backlog.take_back();
            ids = self.backlog.next(self.sender.batch_limit());
        }
        Ok((!ids.is_empty()).then_some(Batch { ids, detail: Detail::Full }))
    }

    /// What to try after a refusal. Halving finds the one notice that is at fault, or a size that is taken. People
    /// are better served by one prompt message with less in it, so for them halving comes last.
    fn smaller(&self, Batch { mut ids, detail }: Batch) -> Option<Batch> {
        match detail.less() {
            Some(detail) if ids.len() == 1 || self.sender.is_for_people() => Some(Batch { ids, detail }),
            _ if ids.len() == 1 => None,
            _ => {
                ids.truncate(ids.len() / 2);
                Some(Batch { ids, detail })
            }
        }
    }

    /// Returns a pause, which grows if the receiver turns out to refuse everything.
    fn set_aside(&mut self, id: i64) -> Duration {
        self.backlog.set_aside(id);
        self.set_aside_until = Instant::now() + long_backoff(self.failures / 3);
        backoff(self.backlog.count_set_aside() as u32 / 4)
    }

    /// Records the attempt, and takes the notices that are `done` out of the outbox.
    async fn settle(&mut self, notices: &[Notice], at: Timestamp, outcome: &Result<(), Failure>, done: &[i64]) {
        let name = &self.sender.receiver.name;
        if !is_taken(outcome) && !done.is_empty() {
            tracing::error!("gave up delivering {} notices to {name}", done.len());
            self.monitor.health.deliveries.lock().entry(name.clone()).or_default().dropped += done.len() as u64;
        }
        let attempt = |notice: &Notice| Attempt {
            alert: notice.alert.id,
            receiver: name.clone(),
            at,
            reason: notice.reason,
            error: outcome.as_ref().err().map(ToString::to_string),
        };
        let attempts: Vec<Attempt> = notices.iter().map(attempt).collect();
        // Until this is stored, a restart would send the same message again.
        while let Err(error) = self.monitor.store.settle(&attempts, done).await {
            self.monitor.health.outbox_failed(&error);
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        self.backlog.remove(done);
    }

    fn count(&mut self, outcome: &Result<(), Failure>) {
        let name = &self.sender.receiver.name;
        let mut deliveries = self.monitor.health.deliveries.lock();
        let counts = deliveries.entry(name.clone()).or_default();
        if let Err(error) = outcome {
            tracing::warn!("cannot deliver to {name}: {error}");
            counts.failed += 1;
            self.failures += 1;
            self.failing_since.get_or_insert_with(clock::now);
        } else {
            counts.delivered += 1;
            self.failing_since = None;
        }
        if is_taken(outcome) {
            (self.failures, self.last_taken) = (0, Some(Instant::now()));
            self.backlog.take_back();
        }
    }

    /// Tells the engine if the receiver's health has changed.
    async fn report(&self, outcome: &Result<(), Failure>) {
        let is_brief = self.failing_since.is_some_and(|since| clock::now() - since < AWAY_TOO_LONG);
        if is_brief && matches!(outcome, Err(Failure::Passing { .. } | Failure::Partial { is_passing: true, .. })) {
            return;
        }
        let receiver = self.sender.receiver.name.clone();
        let reported = match self.monitor.live().engine.alert(Kind::DeliveryFailing, &receiver, None) {
            Some(alert) => alert.finding.error().map(String::from),
            None => None,
        };
        let error = outcome.as_ref().err().map(ToString::to_string);
        if error != reported {
            let _ = self.monitor.submit([Action::ReceiverHealth { receiver, error }]).await;
        }
    }
}

fn is_taken(outcome: &Result<(), Failure>) -> bool {
    matches!(outcome, Ok(()) | Err(Failure::Partial { .. }))
}

/// Doubles from a second, with a little jitter so that receivers behind one server do not retry in step.
pub(super) fn backoff(failures: u32) -> Duration {
    let jitter = 1.0 - (clock::now().millis() % 200) as f64 / 1000.0;
    Duration::from_secs(1 << failures.min(10)).min(LONGEST_PAUSE).mul_f64(jitter)
}

/// From ten seconds to ten minutes, for a fault that someone must mend.
pub(super) fn long_backoff(failures: u32) -> Duration {
    backoff(failures) * 10
}

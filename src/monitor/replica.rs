//! A replica that does not lead. It appends to the inbox, and keeps a copy of the leader's state for its views.

use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::batch::{Batch, acknowledge};
use super::handle::Monitor;
use crate::clock;
use crate::model::Action;
use crate::store::{self, TOMBSTONE_REVISIONS};
use crate::turn::TakeOver;

const SYNC: Duration = Duration::from_millis(250);
/// How long a command waits to be seen here. It is stored either way.
const VISIBLE_WITHIN: Duration = Duration::from_secs(3);

pub struct Replica {
    monitor: Monitor,
    revision: i64,
    synced: Instant,
    /// Commands whose answers show their outcome, by inbox row.
    waiting: Vec<(i64, Instant, Vec<oneshot::Sender<()>>)>,
}

impl Replica {
    pub async fn load(monitor: Monitor) -> store::Result<Self> {
        let revision = load(&monitor).await?;
        Ok(Self { monitor, revision, synced: Instant::now(), waiting: Vec::new() })
    }

    pub fn idle_for(&self) -> Duration {
        SYNC.saturating_sub(self.synced.elapsed())
    }

    /// True if this process has become the leader.
    pub async fn take(&mut self, batch: Batch) -> store::Result<bool> {
        let Batch { turn, journal, mut senders, stop } = batch;
        if !journal.is_empty() {
            let row = self.monitor.store.append(journal, false).await?;
            if turn.inputs.iter().any(|input| matches!(input.action, Action::Control(_))) {
                self.waiting.push((row, Instant::now(), std::mem::take(&mut senders)));
            }
        }
        acknowledge(senders);
        if turn.config.is_none() && !stop && !self.idle_for().is_zero() {
            return Ok(false);
        }
        let mut done = Vec::new();
        for (row, since, senders) in std::mem::take(&mut self.waiting) {
            let is_pending = !stop && since.elapsed() < VISIBLE_WITHIN && self.monitor.store.is_in_inbox(row).await?;
            if is_pending { self.waiting.push((row, since, senders)) } else { done.extend(senders) }
        }
        self.sync(turn.config.is_some()).await?;
        acknowledge(done);
        let leads = !stop && self.monitor.store.try_lead().await?;
        if leads {
            acknowledge(self.waiting.drain(..).flat_map(|(.., senders)| senders));
        }
        Ok(leads)
    }

    async fn sync(&mut self, has_new_config: bool) -> store::Result<()> {
        let (records, revision) = self.monitor.store.records(self.revision).await?;
        if revision != self.revision {
            self.monitor.health.progress.lock().saw_checkpoint();
        }
        let is_absorbed = !has_new_config
            && !records.iter().any(store::is_wrapped)
            && revision - self.revision < TOMBSTONE_REVISIONS
            && self.monitor.compute(|| self.monitor.core.write().absorb(&records));
        self.revision = if is_absorbed { revision } else { load(&self.monitor).await? };
        self.monitor.publish(&self.monitor.live().engine);
        self.synced = Instant::now();
        Ok(())
    }
}

/// Replaces what the views read with the last checkpoint, and returns its revision.
async fn load(monitor: &Monitor) -> store::Result<i64> {
    let (records, revision) = monitor.store.records(0).await?;
    let core = monitor.compute(|| TakeOver::follow(monitor.config(), records, clock::now()));
    monitor.replace_core(core.map_err(store::Error::Refused)?);
    Ok(revision)
}

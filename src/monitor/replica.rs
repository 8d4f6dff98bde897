//! A replica that does not lead. It appends to the inbox, and keeps a copy of the leader's state for its views.

use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::driver::Turn;
use super::{Live, Monitor};
use crate::model::Action;
use crate::store::{self, TOMBSTONE_REVISIONS};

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
        let revision = Live::load(&monitor).await?;
        Ok(Self { monitor, revision, synced: Instant::now(), waiting: Vec::new() })
    }

    pub fn idle_for(&self) -> Duration {
        SYNC.saturating_sub(self.synced.elapsed())
    }

    /// True if this process has become the leader.
    pub async fn take(&mut self, mut turn: Turn) -> store::Result<bool> {
        if !turn.journal.is_empty() {
            let row = self.monitor.store.append(turn.journal, false).await?;
            if turn.inputs.iter().any(|input| matches!(input.action, Action::Control(_))) {
                self.waiting.push((row, Instant::now(), std::mem::take(&mut turn.senders)));
            }
        }
        turn.senders.into_iter().for_each(|sender| _ = sender.send(()));
        if turn.config.is_none() && !turn.stop && !self.idle_for().is_zero() {
            return Ok(false);
        }
        let mut done = Vec::new();
        for (row, since, senders) in std::mem::take(&mut self.waiting) {
            let is_pending = !turn.stop
                && since.elapsed() < VISIBLE_WITHIN
                && !self.monitor.store.inbox_rows(row, row).await?.is_empty();
            if is_pending { self.waiting.push((row, since, senders)) } else { done.extend(senders) }
        }
        self.sync(turn.config.is_some()).await?;
        done.into_iter().for_each(|sender| _ = sender.send(()));
        let leads = !turn.stop && self.monitor.store.try_lead().await?;
        self.waiting.extract_if(.., |_| leads).flat_map(|(.., senders)| senders).for_each(|sender| _ = sender.send(()));
        Ok(leads)
    }

    async fn sync(&mut self, has_new_config: bool) -> store::Result<()> {
        let (records, revision) = self.monitor.store.records(self.revision).await?;
        self.revision = if has_new_config || revision - self.revision >= TOMBSTONE_REVISIONS {
            Live::load(&self.monitor).await?
        } else {
            let live = &mut *self.monitor.live.write();
            live.engine.absorb(&records);
            for record in &records {
                live.router.absorb(record).map_err(store::Error::Refused)?;
            }
            self.monitor.publish(&live.engine);
            revision
        };
        self.synced = Instant::now();
        Ok(())
    }
}

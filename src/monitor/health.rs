//! What this process knows of its own working. None of it is stored.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::watch;

use super::progress::{Progress, Trouble};
use crate::model::{Name, text};
use crate::time::Timestamp;

const REJECTIONS_KEPT: usize = 100;

#[derive(Default)]
pub struct Health {
    accepted: AtomicU64,
    rejected: AtomicU64,
    rejections: Mutex<VecDeque<Rejection>>,
    pub(super) progress: Mutex<Progress>,
    trouble: watch::Sender<Option<Trouble>>,
    /// Why the config file, as it is now, is not the one in use.
    pub config_error: Mutex<Option<String>>,
    pub sources: Mutex<BTreeMap<Name, SourceStatus>>,
    /// Attempts that delivered and that failed, by receiver.
    pub deliveries: Mutex<BTreeMap<Name, Deliveries>>,
    workers: Mutex<BTreeMap<Name, WorkerStatus>>,
}

/// An event or a line that was invalid. Its content is not kept, as it may hold anything.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Rejection {
    pub at: Timestamp,
    /// Where it came from: a source's name, or `http`.
    pub source: Name,
    /// Where in the request or the file.
    pub place: String,
    pub error: String,
}

#[derive(Clone, Debug, Default)]
pub struct SourceStatus {
    pub lines: u64,
    pub events: u64,
    pub rejected: u64,
    pub files: usize,
    pub warning: Option<String>,
    pub last_event: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub struct Deliveries {
    pub delivered: u64,
    pub failed: u64,
    /// Notices that were given up on.
    pub dropped: u64,
}

/// A worker that has died at least once.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct WorkerStatus {
    /// Such as `courier ops`.
    pub name: Name,
    pub restarts: u64,
    pub died_at: Timestamp,
    pub error: String,
    /// It has since run for a minute, or is no longer needed.
    pub is_well: bool,
}

impl Health {
    pub fn worker_died(&self, name: &Name, error: &str) {
        let mut workers = self.workers.lock();
        let restarts = workers.get(name).map_or(0, |status| status.restarts) + 1;
        let (died_at, error) = (crate::clock::now(), error.into());
        workers.insert(name.clone(), WorkerStatus { name: name.clone(), restarts, died_at, error, is_well: false });
    }

    pub fn worker_recovered(&self, name: &Name) {
        if let Some(status) = self.workers.lock().get_mut(name) {
            status.is_well = true;
        }
    }

    pub fn workers(&self) -> Vec<WorkerStatus> {
        self.workers.lock().values().cloned().collect()
    }

    pub fn accept(&self, events: usize) {
        self.accepted.fetch_add(events as u64, Ordering::Relaxed);
    }

    pub fn took_from(&self, source: &Name, events: usize, now: Timestamp) {
        self.accept(events);
        let mut sources = self.sources.lock();
        let status = sources.entry(source.clone()).or_default();
        status.events += events as u64;
        status.last_event = (events > 0).then_some(now).or(status.last_event);
    }

    pub fn reject(&self, source: &str, place: String, error: &str) {
        self.rejected.fetch_add(1, Ordering::Relaxed);
        let mut rejections = self.rejections.lock();
        rejections.truncate(REJECTIONS_KEPT - 1);
        rejections.push_front(Rejection {
            at: crate::clock::now(),
            source: source.into(),
            place,
            error: text::clip(&crate::mask::secrets(error), 500),
        });
    }

    /// Events accepted and rejected.
    pub fn totals(&self) -> (u64, u64) {
        (self.accepted.load(Ordering::Relaxed), self.rejected.load(Ordering::Relaxed))
    }

    /// Newest first.
    pub fn rejections(&self) -> Vec<Rejection> {
        self.rejections.lock().iter().cloned().collect()
    }

    /// Why this process cannot do its job. The alert, the probe, the metric and the heartbeat all go by this.
    pub fn store_error(&self) -> Option<String> {
        self.trouble.borrow().as_ref().map(|trouble| trouble.cause.clone())
    }

    pub fn is_stalled(&self) -> bool {
        self.trouble.borrow().as_ref().is_some_and(|trouble| trouble.is_stall)
    }

    pub async fn until_stalled(&self) {
        let _ = self.trouble.subscribe().wait_for(|it| it.as_ref().is_some_and(|trouble| trouble.is_stall)).await;
    }

    /// Returns the cause.
    pub async fn until_down(&self) -> String {
        let mut troubles = self.trouble.subscribe();
        let trouble = troubles.wait_for(Option::is_some).await.ok().and_then(|trouble| trouble.clone());
        trouble.map(|trouble| trouble.cause).unwrap_or_default()
    }

    pub async fn until_up(&self) {
        let _ = self.trouble.subscribe().wait_for(Option::is_none).await;
    }

    /// The loop may be well while no notice can leave.
    pub fn outbox_failed(&self, error: &crate::store::Error) {
        self.progress.lock().note_failure(error.to_string());
    }

    /// Takes note of something, and makes known what follows from it.
    pub(super) fn judge(&self, note: impl FnOnce(&mut Progress)) {
        let mut progress = self.progress.lock();
        note(&mut progress);
        let trouble = progress.trouble();
        if *self.trouble.borrow() == trouble {
            return;
        }
        match &trouble {
            Some(trouble) => tracing::error!("not ready: {}", trouble.cause),
            None => tracing::info!("ready again: the database is back"),
        }
        self.trouble.send_replace(trouble);
    }
}

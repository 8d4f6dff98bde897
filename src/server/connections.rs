//! The open connections. At the limit, the one that has done nothing for longest makes way.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

const MOST: u64 = 4096;
/// File descriptors that are left for the database, the logs and the receivers.
const RESERVED: u64 = 256;
/// A connection is safe for this long after it was accepted or answered, since a request may be on its way.
const BETWEEN_REQUESTS: Duration = Duration::from_millis(250);
/// The same from the start of a request. One that takes longer has a stalled body, or is in the queue already.
const IN_A_REQUEST: Duration = Duration::from_secs(5);

pub struct Connections {
    limit: usize,
    began: Instant,
    last_id: AtomicU64,
    open: Mutex<HashMap<u64, Arc<Activity>>>,
}

pub struct Activity {
    began: Instant,
    /// In microseconds from `began`.
    safe_until: AtomicU64,
    evicted: CancellationToken,
    closed: CancellationToken,
}

/// One connection's place, which is free again when this is dropped.
pub struct Place {
    among: Arc<Connections>,
    id: u64,
    pub activity: Arc<Activity>,
}

impl Connections {
    pub fn new() -> Arc<Self> {
        let files = getrlimit(Resource::RLIMIT_NOFILE).map_or(u64::MAX, |(soft, _)| soft);
        let limit = MOST.min(files - RESERVED.min(files / 2)) as usize;
        Arc::new(Self { limit, began: Instant::now(), last_id: AtomicU64::new(0), open: Mutex::default() })
    }

    pub fn is_full(&self) -> bool {
        self.open.lock().len() >= self.limit
    }

    pub fn admit(self: &Arc<Self>) -> Place {
        let (safe_until, evicted, closed) = Default::default();
        let activity = Arc::new(Activity { began: self.began, safe_until, evicted, closed });
        activity.rests();
        let id = self.last_id.fetch_add(1, Ordering::Relaxed);
        self.open.lock().insert(id, activity.clone());
        Place { among: self.clone(), id, activity }
    }

    /// Closes the connection that has been idle for longest. False if all are at work.
    pub async fn evict(&self) -> bool {
        let now = self.began.elapsed().as_micros() as u64;
        let idlest = self.open.lock().values().min_by_key(|each| each.safe_until()).cloned();
        let Some(idlest) = idlest.filter(|idlest| idlest.safe_until() <= now) else { return false };
        idlest.evicted.cancel();
        idlest.closed.cancelled().await;
        true
    }
}

impl Activity {
    pub fn works(&self) {
        self.keep_for(IN_A_REQUEST);
    }

    pub fn rests(&self) {
        self.keep_for(BETWEEN_REQUESTS);
    }

    fn keep_for(&self, time: Duration) {
        self.safe_until.store((self.began.elapsed() + time).as_micros() as u64, Ordering::Relaxed);
    }

    fn safe_until(&self) -> u64 {
        self.safe_until.load(Ordering::Relaxed)
    }
}

impl Place {
    /// Serves the connection until it ends or has to make way.
    pub async fn hold(self, serving: impl Future) {
        self.activity.evicted.run_until_cancelled(serving).await;
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.among.open.lock().remove(&self.id);
        self.activity.closed.cancel();
    }
}

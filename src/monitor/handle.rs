//! How everything else reaches the loop, and reads what it holds.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::batch::{Request, Submission};
use super::health::Health;
use crate::config::Config;
use crate::engine::Engine;
use crate::model::{Action, Blind, Control, Name};
use crate::store::Store;
use crate::time::{Span, Timestamp};
use crate::turn::{Core, Door, Moment};

/// How many senders can wait for a commit.
const QUEUE: usize = 8192;
/// No ordinary turn holds the core for longer.
const LONG_TURN: Duration = Duration::from_millis(100);

/// The store cannot take input just now.
#[derive(Debug, thiserror::Error)]
#[error("the database cannot take events just now: send them again shortly")]
pub struct Unavailable;

#[derive(Clone)]
pub struct Monitor(Arc<Shared>);

pub struct Shared {
    pub store: Store,
    pub health: Health,
    pub(super) core: RwLock<Core>,
    door: Mutex<Door>,
    /// A reader has waited for the core in vain, and none has had it since.
    is_held_up: AtomicBool,
    job_count: AtomicUsize,
    /// How many jobs the requests on their way to the engine may add.
    pub promised_jobs: AtomicUsize,
    /// How often a limited token has named a pool that is not its own.
    pub foreign_pools: AtomicUsize,
    /// Jobs that have just had more runs open than the limit, and when.
    runaways: RwLock<Vec<(Name, Timestamp)>>,
    pub(super) config: watch::Sender<Arc<Config>>,
    /// Holds a token while this process is the one that judges. It is cancelled when that ends.
    pub(super) term: watch::Sender<Option<CancellationToken>>,
    /// Changes when notices have been committed.
    pub(super) outbox: watch::Sender<()>,
    requests: mpsc::Sender<Request>,
}

impl std::ops::Deref for Monitor {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

fn moment() -> Moment {
    Moment { wall: crate::clock::now(), steady: crate::clock::steady() }
}

impl Monitor {
    /// With the queue that its loop is to read.
    pub(super) fn new(config: Arc<Config>, store: Store) -> (Self, mpsc::Receiver<Request>) {
        let (requests, queue) = mpsc::channel(QUEUE);
        let shared = Shared {
            store,
            health: Health::default(),
            core: RwLock::new(Core::empty(config.clone(), crate::clock::now())),
            door: Mutex::default(),
            is_held_up: AtomicBool::new(false),
            job_count: AtomicUsize::new(0),
            promised_jobs: AtomicUsize::new(0),
            foreign_pools: AtomicUsize::new(0),
            runaways: RwLock::default(),
            config: watch::Sender::new(config),
            term: watch::Sender::new(None),
            outbox: watch::Sender::new(()),
            requests,
        };
        (Self(Arc::new(shared)), queue)
    }

    /// Returns once the actions would survive a power cut, and the views show them. It waits through a stall, so
    /// that a worker knows whether they were stored, and reads nothing twice.
    pub async fn submit(&self, actions: impl IntoIterator<Item = Action>) -> Result<(), Unavailable> {
        self.enqueue(Submission::new(crate::clock::now(), actions)).await
    }

    /// For a request, which is refused during a stall. What it had queued before that may yet be stored.
    pub async fn send(&self, submission: Submission) -> Result<(), Unavailable> {
        let received = submission.received;
        let outcome = tokio::select! {
            biased;
            () = self.health.until_stalled() => Err(Unavailable),
            outcome = self.enqueue(submission) => outcome,
        };
        outcome.inspect_err(|_| self.door.lock().refused(received))
    }

    /// A sender would be let in now. Unless this is said every [`Door::TICK`], tickwatch counts as blind.
    pub fn door_is_open(&self) {
        // During a long turn, requests wait outside.
        if self.is_held_up.load(Ordering::Relaxed) {
            return;
        }
        let mut door = self.door.lock();
        door.is_open(moment());
        if door.has_seen_jump() {
            // A full queue brings a turn as well.
            let _ = self.requests.try_send(Request::Wake);
        }
    }

    pub fn close_door(&self) {
        self.door.lock().close();
    }

    pub(super) fn take_blind(&self) -> Option<Blind> {
        self.door.lock().take(moment())
    }

    pub async fn send_one(&self, action: Action) -> Result<(), Unavailable> {
        self.send(Submission::new(crate::clock::now(), [action])).await
    }

    pub async fn control(&self, control: Control) -> Result<(), Unavailable> {
        self.send_one(Action::Control(control)).await
    }

    async fn enqueue(&self, submission: Submission) -> Result<(), Unavailable> {
        let (stored, confirmation) = oneshot::channel();
        let request = Request::Submit(submission, stored);
        self.requests.try_send(request).map_err(|_| Unavailable)?;
        confirmation.await.map_err(|_| Unavailable)
    }

    /// All that the source held at `until` has been submitted.
    pub async fn source_read(&self, source: Name, until: Timestamp) {
        let _ = self.requests.send(Request::SourceRead { source, until }).await;
    }

    pub async fn configure(&self, config: Arc<Config>) {
        let _ = self.requests.send(Request::Configure(config)).await;
    }

    pub async fn stop(&self) {
        let _ = self.requests.send(Request::Stop).await;
    }

    /// Hold it briefly, and never across an `await`: events wait for it.
    pub fn live(&self) -> RwLockReadGuard<'_, Core> {
        if let Some(core) = self.try_live() {
            return core;
        }
        // The other tasks of this thread move to another, so that a turn that hangs stops only those who need it.
        let core = match Handle::try_current().map(|runtime| runtime.runtime_flavor()) {
            Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(|| self.core.read()),
            _ => self.core.read(),
        };
        self.is_held_up.store(false, Ordering::Relaxed);
        core
    }

    /// None during a long turn.
    fn try_live(&self) -> Option<RwLockReadGuard<'_, Core>> {
        let was_held_up = self.is_held_up.load(Ordering::Relaxed);
        let core = if was_held_up { self.core.try_read() } else { self.core.try_read_for(LONG_TURN) };
        if was_held_up != core.is_none() {
            self.is_held_up.store(core.is_none(), Ordering::Relaxed);
        }
        core
    }

    /// None if a turn hangs.
    pub async fn live_unless_stalled(&self) -> Option<RwLockReadGuard<'_, Core>> {
        loop {
            if let Some(core) = self.try_live() {
                return Some(core);
            }
            if self.health.is_stalled() {
                return None;
            }
            tokio::time::sleep(LONG_TURN / 4).await;
        }
    }

    /// Sits out a long turn without holding a thread.
    pub async fn until_readable(&self) {
        while self.is_held_up.load(Ordering::Relaxed) && self.try_live().is_none() {
            tokio::time::sleep(LONG_TURN / 4).await;
        }
    }

    /// As of the last turn, without waiting for the engine.
    pub fn job_count(&self) -> usize {
        self.job_count.load(Ordering::Relaxed)
    }

    pub fn is_runaway(&self, job: &str) -> bool {
        self.runaways.read().iter().any(|(name, at)| name == job && (crate::clock::now() - *at).abs() < Span::SECOND)
    }

    /// Copies out what a sender's request needs to know, so that it does not wait for the engine.
    pub(super) fn publish(&self, engine: &Engine) {
        self.is_held_up.store(false, Ordering::Relaxed);
        self.job_count.store(engine.job_count(), Ordering::Relaxed);
        if *self.runaways.read() != engine.runaways() {
            *self.runaways.write() = engine.runaways().into();
        }
    }

    pub(super) fn replace_core(&self, core: Core) {
        self.publish(&core.engine);
        let old = std::mem::replace(&mut *self.core.write(), core);
        // A large one takes a while to free, for which no reader should wait.
        drop(old);
    }

    pub(super) fn configure_soon(&self) {
        let _ = self.requests.try_send(Request::Configure(self.config()));
    }

    /// Stops the workers that only a leader runs.
    pub(super) fn step_down(&self) {
        self.term.send_replace(None).inspect(CancellationToken::cancel);
    }

    pub fn config(&self) -> Arc<Config> {
        self.config.borrow().clone()
    }

    pub fn watch_config(&self) -> watch::Receiver<Arc<Config>> {
        self.config.subscribe()
    }

    pub fn watch_term(&self) -> watch::Receiver<Option<CancellationToken>> {
        self.term.subscribe()
    }

    pub fn watch_outbox(&self) -> watch::Receiver<()> {
        self.outbox.subscribe()
    }

    pub fn is_leader(&self) -> bool {
        self.term.borrow().is_some()
    }
}

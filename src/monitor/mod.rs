//! The one loop that owns the engine, and the handle through which everything else reaches it.

mod driver;
mod health;
mod history;
mod leader;
mod replica;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use health::{Deliveries, Health, Rejection, SourceStatus};
pub use history::RunFilter;
use parking_lot::{RwLock, RwLockReadGuard};
use tokio::sync::{mpsc, oneshot, watch};
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::engine::Engine;
use crate::model::{Action, Control, Input, Name};
use crate::routing::Router;
use crate::store::{self, Journal, Store};
use crate::time::{Span, Timestamp};
use crate::turn::Positions;

/// How many senders can wait for a commit.
const QUEUE: usize = 8192;

/// What the views read.
pub struct Live {
    pub engine: Engine,
    pub router: Router,
    pub positions: Positions,
}

impl Live {
    /// Replaces what the views read with the last checkpoint, and returns its revision.
    async fn load(monitor: &Monitor) -> store::Result<i64> {
        let (records, revision) = monitor.store.records(0).await?;
        let mut router = Router::default();
        let mut positions = Positions::default();
        records.iter().try_for_each(|it| router.absorb(it).and(positions.absorb(it))).map_err(store::Error::Refused)?;
        let (engine, _) = Engine::restore(monitor.config().plan.clone(), &records, crate::clock::now());
        monitor.publish(&engine);
        *monitor.live.write() = Self { engine, router, positions };
        Ok(revision)
    }
}

/// Everything that can set the loop to work, other than a deadline.
enum Message {
    Submit(Submission, oneshot::Sender<()>),
    SourceRead { source: Name, until: Timestamp },
    Configure(Arc<Config>),
    Stop,
}

/// Inputs, already encoded by their sender, so that the one loop only joins bytes.
pub struct Submission {
    inputs: Vec<Input>,
    journal: Journal,
}

impl Submission {
    pub fn new(received: Timestamp, actions: impl IntoIterator<Item = Action>) -> Self {
        let inputs: Vec<Input> = actions.into_iter().map(|action| Input { received, action }).collect();
        Self { journal: Journal::of(&inputs), inputs }
    }
}

/// The store cannot take input just now.
#[derive(Debug, thiserror::Error)]
#[error("the database cannot take events just now: send them again shortly")]
pub struct Unavailable;

#[derive(Clone)]
pub struct Monitor(Arc<Shared>);

pub struct Shared {
    pub store: Store,
    pub health: Health,
    live: RwLock<Live>,
    job_count: AtomicUsize,
    /// Jobs that have just had more runs open than the limit, and when.
    runaways: RwLock<Vec<(Name, Timestamp)>>,
    config: watch::Sender<Arc<Config>>,
    /// Holds a token while this process is the one that judges. It is cancelled when that ends.
    term: watch::Sender<Option<CancellationToken>>,
    /// Changes when notices have been committed.
    outbox: watch::Sender<()>,
    messages: mpsc::Sender<Message>,
}

impl std::ops::Deref for Monitor {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Monitor {
    /// Returns once the stored state is loaded. The task ends after [`Monitor::stop`].
    pub async fn start(config: Arc<Config>, store: Store) -> store::Result<(Self, tokio::task::JoinHandle<()>)> {
        let (messages, queue) = mpsc::channel(QUEUE);
        let engine = Engine::empty(config.plan.clone(), crate::clock::now());
        let live = Live { engine, router: Router::default(), positions: Positions::default() };
        let monitor = Self(Arc::new(Shared {
            store,
            health: Health::default(),
            live: RwLock::new(live),
            job_count: AtomicUsize::new(0),
            runaways: RwLock::default(),
            config: watch::Sender::new(config),
            term: watch::Sender::new(None),
            outbox: watch::Sender::new(()),
            messages,
        }));
        let driver = driver::Driver::start(monitor.clone(), queue).await?;
        Ok((monitor, tokio::spawn(driver.run())))
    }

    /// Returns once the actions would survive a power cut, and the views show them.
    pub async fn submit(&self, actions: impl IntoIterator<Item = Action>) -> Result<(), Unavailable> {
        self.send(Submission::new(crate::clock::now(), actions)).await
    }

    pub async fn send(&self, submission: Submission) -> Result<(), Unavailable> {
        let (stored, confirmation) = oneshot::channel();
        let message = Message::Submit(submission, stored);
        self.messages.try_send(message).map_err(|_| Unavailable)?;
        confirmation.await.map_err(|_| Unavailable)
    }

    pub async fn control(&self, control: Control) -> Result<(), Unavailable> {
        self.submit([Action::Control(control)]).await
    }

    /// All that the source held at `until` has been submitted.
    pub async fn source_read(&self, source: Name, until: Timestamp) {
        let _ = self.messages.send(Message::SourceRead { source, until }).await;
    }

    pub async fn configure(&self, config: Arc<Config>) {
        let _ = self.messages.send(Message::Configure(config)).await;
    }

    pub async fn stop(&self) {
        let _ = self.messages.send(Message::Stop).await;
    }

    /// Hold it briefly, and never across an `await`: events wait for it.
    pub fn live(&self) -> RwLockReadGuard<'_, Live> {
        self.live.read()
    }

    /// As of the last turn, without waiting for the engine.
    pub fn job_count(&self) -> usize {
        self.job_count.load(Ordering::Relaxed)
    }

    pub fn is_runaway(&self, job: &str) -> bool {
        self.runaways.read().iter().any(|(name, at)| name == job && (crate::clock::now() - *at).abs() < Span::SECOND)
    }

    /// Copies out what a sender's request needs to know, so that it does not wait for the engine.
    fn publish(&self, engine: &Engine) {
        self.job_count.store(engine.job_count(), Ordering::Relaxed);
        if *self.runaways.read() != engine.runaways() {
            *self.runaways.write() = engine.runaways().into();
        }
    }

    fn configure_soon(&self) {
        let _ = self.messages.try_send(Message::Configure(self.config()));
    }

    /// Stops the workers that only a leader runs.
    fn step_down(&self) {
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

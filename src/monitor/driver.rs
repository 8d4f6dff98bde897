//! The loop: take what waits, commit it in one write, and hand it to whichever role this process has.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use super::leader::Leader;
use super::replica::Replica;
use super::{Message, Monitor, Submission};
use crate::clock;
use crate::config::Config;
use crate::model::{Input, Name};
use crate::store::{self, Journal};
use crate::time::Timestamp;

/// One commit takes no more senders once it is this large.
const COMMIT_BYTES: usize = 4 << 20;
const RETRY: Duration = Duration::from_secs(1);
/// A database server that has not answered by then is cut off.
const TURN_LIMIT: Duration = Duration::from_secs(10);
const LOAD_LIMIT: Duration = Duration::from_secs(120);

pub struct Driver {
    monitor: Monitor,
    queue: mpsc::Receiver<Message>,
    role: Role,
}

enum Role {
    Leader(Box<Leader>),
    Replica(Replica),
}

/// What was waiting when the loop came round.
#[derive(Default)]
pub struct Turn {
    pub inputs: Vec<Input>,
    pub journal: Journal,
    pub senders: Vec<oneshot::Sender<()>>,
    pub sources_read: Vec<(Name, Timestamp)>,
    pub config: Option<Arc<Config>>,
    pub stop: bool,
    /// Deadlines are judged only up to a time at which nothing was left waiting.
    pub drained_at: Option<Timestamp>,
}

impl Turn {
    fn add(&mut self, message: Message) {
        match message {
            Message::Submit(Submission { inputs, journal }, stored) => {
                self.inputs.extend(inputs);
                self.journal.append(journal);
                self.senders.push(stored);
            }
            Message::SourceRead { source, until } => self.sources_read.push((source, until)),
            Message::Configure(config) => self.config = Some(config),
            Message::Stop => self.stop = true,
        }
    }
}

async fn within<T>(
    monitor: &Monitor,
    limit: Duration,
    work: impl Future<Output = store::Result<T>>,
) -> store::Result<T> {
    if !monitor.store.is_shared() {
        return work.await;
    }
    tokio::time::timeout(limit, work).await.unwrap_or(Err(store::Error::Silent(limit)))
}

impl Role {
    async fn assume(monitor: &Monitor, leads: bool) -> store::Result<Self> {
        if monitor.store.is_shared() {
            tracing::info!("this replica {}", if leads { "leads" } else { "follows" });
        }
        monitor.store.make_room(monitor.config().retention).await;
        let loading = async {
            Ok(if leads {
                Self::Leader(Leader::take_over(monitor.clone()).await?.into())
            } else {
                Self::Replica(Replica::load(monitor.clone()).await?)
            })
        };
        within(monitor, LOAD_LIMIT, loading).await
    }
}

impl Driver {
    pub async fn start(monitor: Monitor, queue: mpsc::Receiver<Message>) -> store::Result<Self> {
        let role = Role::assume(&monitor, monitor.store.try_lead().await?).await?;
        Ok(Self { monitor, queue, role })
    }

    pub async fn run(mut self) {
        loop {
            let turn = self.gather().await;
            let stop = turn.stop;
            let outcome = self.take(turn).await;
            if stop || outcome.is_err() {
                self.monitor.step_down();
            }
            if let Err(error) = &outcome {
                tracing::error!("the database failed: {error}");
                self.monitor.health.set_store_error(Some(error.to_string()));
            }
            if stop || (outcome.is_err() && !self.recover().await) {
                return;
            }
        }
    }

    async fn gather(&mut self) -> Turn {
        let mut turn = Turn::default();
        let idle_for = match &self.role {
            Role::Leader(leader) => leader.idle_for(),
            Role::Replica(replica) => replica.idle_for(),
        };
        if let Ok(message) = tokio::time::timeout(idle_for, self.queue.recv()).await {
            turn.add(message.unwrap_or(Message::Stop));
        }
        let now = clock::now();
        while turn.journal.len() < COMMIT_BYTES
            && let Ok(message) = self.queue.try_recv()
        {
            turn.add(message);
        }
        turn.drained_at = (turn.journal.len() < COMMIT_BYTES).then_some(now);
        turn
    }

    async fn take(&mut self, turn: Turn) -> store::Result<()> {
        if let Some(config) = &turn.config {
            self.monitor.config.send_replace(config.clone());
        }
        match &mut self.role {
            Role::Leader(leader) => within(&self.monitor, TURN_LIMIT, leader.take(turn)).await?,
            Role::Replica(replica) => {
                if within(&self.monitor, TURN_LIMIT, replica.take(turn)).await? {
                    self.role = Role::assume(&self.monitor, true).await?;
                }
            }
        }
        Ok(())
    }

    /// Refuses input until the database is back, then starts again from what it holds, so that memory is never
    /// ahead of it. False if told to stop meanwhile.
    async fn recover(&mut self) -> bool {
        let Self { monitor, queue, role } = self;
        let refuse = async {
            loop {
                match queue.recv().await {
                    Some(Message::Configure(config)) => drop(monitor.config.send_replace(config)),
                    Some(Message::Stop) | None => return,
                    Some(Message::Submit(..) | Message::SourceRead { .. }) => {}
                }
            }
        };
        let reopen = async || {
            let leads = within(monitor, TURN_LIMIT / 2, async {
                monitor.store.reconnect().await.and(monitor.store.try_lead().await)
            });
            Role::assume(monitor, leads.await?).await
        };
        let retry = async {
            loop {
                tokio::time::sleep(RETRY).await;
                match reopen().await {
                    Ok(role) => return role,
                    Err(error) => monitor.health.set_store_error(Some(error.to_string())),
                }
            }
        };
        tokio::select! {
            () = refuse => return false,
            assumed = retry => *role = assumed,
        }
        tracing::info!("the database is back");
        monitor.health.set_store_error(None);
        // A reload that came while the state was loading may not have reached the engine.
        monitor.configure_soon();
        true
    }
}

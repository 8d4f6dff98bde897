//! The loop: take what waits, commit it in one write, and hand it to whichever role this process has.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::batch::{Batch, Request};
use super::handle::Monitor;
use super::leader::Leader;
use super::replica::Replica;
use crate::clock;
use crate::config::Config;
use crate::store::{self, Store};

/// One commit takes no more senders once it is this large.
const COMMIT_BYTES: usize = 4 << 20;
const RETRY: Duration = Duration::from_secs(1);
/// A database server that has not answered by then is cut off.
const TURN_LIMIT: Duration = Duration::from_secs(10);
const LOAD_LIMIT: Duration = Duration::from_secs(120);

struct Driver {
    monitor: Monitor,
    queue: mpsc::Receiver<Request>,
    role: Role,
}

enum Role {
    Leader(Leader),
    Replica(Replica),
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
                Self::Leader(Leader::take_over(monitor.clone()).await?)
            } else {
                Self::Replica(Replica::load(monitor.clone()).await?)
            })
        };
        within(monitor, LOAD_LIMIT, loading).await
    }
}

impl Monitor {
    /// Returns once the stored state is loaded. The task ends after [`Monitor::stop`].
    pub async fn start(config: Arc<Config>, store: Store) -> store::Result<(Self, JoinHandle<()>)> {
        let (monitor, queue) = Self::new(config, store);
        let role = Role::assume(&monitor, monitor.store.try_lead().await?).await?;
        Ok((monitor.clone(), tokio::spawn(Driver { monitor, queue, role }.run())))
    }
}

impl Driver {
    async fn run(mut self) {
        loop {
            let batch = self.gather().await;
            let stop = batch.stop;
            let outcome = self.take(batch).await;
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

    async fn gather(&mut self) -> Batch {
        let mut batch = Batch::default();
        let idle_for = match &self.role {
            Role::Leader(leader) => leader.idle_for(),
            Role::Replica(replica) => replica.idle_for(),
        };
        if let Ok(request) = tokio::time::timeout(idle_for, self.queue.recv()).await {
            batch.add(request.unwrap_or(Request::Stop));
        }
        let now = clock::now();
        while batch.journal.len() < COMMIT_BYTES
            && let Ok(request) = self.queue.try_recv()
        {
            batch.add(request);
        }
        batch.turn.drained_at = (batch.journal.len() < COMMIT_BYTES).then_some(now);
        if let Some(blind) = self.monitor.take_blind() {
            batch.begin_with(blind);
        }
        batch
    }

    async fn take(&mut self, batch: Batch) -> store::Result<()> {
        if let Some(config) = &batch.turn.config {
            self.monitor.config.send_replace(config.clone());
        }
        match &mut self.role {
            Role::Leader(leader) => within(&self.monitor, TURN_LIMIT, leader.take(batch)).await?,
            Role::Replica(replica) => {
                if within(&self.monitor, TURN_LIMIT, replica.take(batch)).await? {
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
                    Some(Request::Configure(config)) => drop(monitor.config.send_replace(config)),
                    Some(Request::Stop) | None => return,
                    Some(Request::Submit(..) | Request::SourceRead { .. }) => {}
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

//! The loop: take what waits, commit it in one write, and hand it to whichever role this process has.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::task::{JoinHandle, JoinSet};

use super::batch::{Batch, Request};
use super::handle::Monitor;
use super::leader::Leader;
use super::progress::{CUT_OFF, Progress, Stage};
use super::replica::Replica;
use super::thread::on_own_thread;
use super::watchdog;
use crate::clock;
use crate::config::Config;
use crate::store::{self, Store};

/// One commit takes no more senders once it is this large.
const COMMIT_BYTES: usize = 4 << 20;
const RETRY: Duration = Duration::from_secs(1);

struct Driver {
    monitor: Monitor,
    queue: mpsc::Receiver<Request>,
    role: Role,
}

enum Role {
    Leader(Leader),
    Replica(Replica),
}

/// Gives the work up only if the database server is cut off. However slow, it would be no faster a second time.
async fn attempt<T>(monitor: &Monitor, work: impl Future<Output = store::Result<T>>) -> store::Result<T> {
    monitor.health.progress.lock().enter(Stage::Store);
    let cut_off = async {
        while !monitor.health.progress.lock().is_cut_off() {
            tokio::time::sleep(RETRY / 4).await;
        }
    };
    let outcome = tokio::select! {
        biased;
        outcome = work => outcome,
        () = cut_off, if monitor.store.is_shared() => Err(store::Error::Silent(CUT_OFF)),
    };
    monitor.health.judge(|progress| {
        progress.enter(Stage::Idle);
        if let Err(error) = &outcome {
            progress.failed(error.to_string());
        }
    });
    outcome
}

impl Role {
    async fn assume(monitor: &Monitor, leads: bool) -> store::Result<Self> {
        if monitor.store.is_shared() {
            tracing::info!("this replica {}", if leads { "leads" } else { "follows" });
        }
        monitor.health.progress.lock().assume(leads);
        monitor.store.make_room(monitor.config().retention).await;
        Ok(if leads {
            Self::Leader(Leader::take_over(monitor.clone()).await?)
        } else {
            Self::Replica(Replica::load(monitor.clone()).await?)
        })
    }

    async fn seek(monitor: &Monitor) -> store::Result<Self> {
        Self::assume(monitor, monitor.store.try_lead().await?).await
    }
}

impl Monitor {
    /// Its health is judged from now on. The future loads the stored state, and gives the loop's task, which ends
    /// after [`Monitor::stop`].
    pub fn start(config: Arc<Config>, store: Store) -> (Self, impl Future<Output = store::Result<JoinHandle<()>>>) {
        let (monitor, queue) = Self::new(config, store);
        let mut watching = JoinSet::new();
        watching.spawn(watchdog::run(monitor.clone()));
        (monitor.clone(), async move {
            let role = attempt(&monitor, Role::seek(&monitor)).await?;
            Ok(tokio::spawn(async move {
                let _watching = watching;
                on_own_thread(Driver { monitor, queue, role }.run()).await;
            }))
        })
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
        let Self { monitor, role, .. } = self;
        let work = async {
            match role {
                Role::Leader(leader) => leader.take(batch).await?,
                Role::Replica(replica) => {
                    if replica.take(batch).await? {
                        *role = Role::assume(monitor, true).await?;
                    }
                }
            }
            Ok(())
        };
        attempt(monitor, work).await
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
                    Some(Request::Submit(..) | Request::SourceRead { .. } | Request::Wake) => {}
                }
            }
        };
        let reopen = async || {
            monitor.store.reconnect().await?;
            Role::seek(monitor).await
        };
        let retry = async {
            loop {
                tokio::time::sleep(RETRY).await;
                if let Ok(role) = attempt(monitor, reopen()).await {
                    return role;
                }
            }
        };
        tokio::select! {
            () = refuse => return false,
            assumed = retry => *role = assumed,
        }
        monitor.health.judge(Progress::recovered);
        // A reload that came while the state was loading may not have reached the engine.
        monitor.configure_soon();
        true
    }
}

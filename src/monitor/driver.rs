//! The loop: take what waits, commit it in one write, apply it, acknowledge it, judge what is due.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use super::leader::Leader;
use super::{Message, Monitor};
use crate::clock;
use crate::config::Config;
use crate::model::{Input, Name};
use crate::store::{self, Journal};
use crate::time::Timestamp;

/// One commit takes no more senders once it is this large.
const COMMIT_BYTES: usize = 4 << 20;
const RETRY: Duration = Duration::from_secs(1);

pub struct Driver {
    monitor: Monitor,
    queue: mpsc::Receiver<Message>,
    leader: Leader,
}

/// What was waiting when the loop came round.
#[derive(Default)]
struct Turn {
    inputs: Vec<Input>,
    journal: Journal,
    senders: Vec<oneshot::Sender<()>>,
    sources_read: Vec<(Name, Timestamp)>,
    config: Option<Arc<Config>>,
    stop: bool,
}

impl Turn {
    fn add(&mut self, message: Message) {
        match message {
            Message::Submit { inputs, journal, stored } => {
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

impl Driver {
    pub async fn start(monitor: Monitor, queue: mpsc::Receiver<Message>) -> store::Result<Self> {
        let leader = Leader::take_over(monitor.clone()).await?;
        monitor.health.set_store_error(None);
        Ok(Self { monitor, queue, leader })
    }

    pub async fn run(mut self) {
        loop {
            let mut turn = Turn::default();
            if let Ok(message) = tokio::time::timeout(self.leader.idle_for(), self.queue.recv()).await {
                turn.add(message.unwrap_or(Message::Stop));
            }
            // Deadlines are judged only up to a time at which nothing was left waiting.
            let mut drained_at = Some(clock::now());
            while let Ok(message) = self.queue.try_recv() {
                turn.add(message);
                if turn.journal.len() >= COMMIT_BYTES {
                    drained_at = None;
                    break;
                }
            }
            let stop = turn.stop;
            let outcome = self.take(turn, drained_at).await;
            if let Err(error) = &outcome {
                tracing::error!("the database failed: {error}");
                self.monitor.health.set_store_error(Some(error.to_string()));
            }
            if stop || (outcome.is_err() && !self.recover().await) {
                return self.leader.step_down();
            }
        }
    }

    async fn take(&mut self, turn: Turn, drained_at: Option<Timestamp>) -> store::Result<()> {
        if let Some(config) = &turn.config {
            self.monitor.config.send_replace(config.clone());
        }
        let row = if turn.journal.is_empty() { None } else { Some(self.monitor.store.append(turn.journal).await?) };
        self.leader.work(|work| {
            work.apply(row, turn.inputs);
            if turn.config.is_some() {
                work.configure();
            }
            turn.sources_read.iter().for_each(|(source, until)| work.engine().source_read(source, *until));
            drained_at.inspect(|now| work.engine().advance(*now));
        });
        for sender in turn.senders {
            let _ = sender.send(());
        }
        self.leader.checkpoint_if_due(turn.stop).await
    }

    /// Refuses input until the database is back, then starts again from what it holds, so that memory is never
    /// ahead of it. False if told to stop meanwhile.
    async fn recover(&mut self) -> bool {
        self.leader.step_down();
        loop {
            let retry = tokio::time::Instant::now() + RETRY;
            while let Ok(message) = tokio::time::timeout_at(retry, self.queue.recv()).await {
                match message {
                    Some(Message::Configure(config)) => drop(self.monitor.config.send_replace(config)),
                    Some(Message::Stop) | None => return false,
                    Some(Message::Submit { .. } | Message::SourceRead { .. }) => {}
                }
            }
            let reopened = async {
                self.monitor.store.reconnect().await?;
                Leader::take_over(self.monitor.clone()).await
            };
            let outcome = reopened.await.map(|leader| self.leader = leader);
            self.monitor.health.set_store_error(outcome.as_ref().err().map(ToString::to_string));
            if outcome.is_ok() {
                tracing::info!("the database is back");
                return true;
            }
        }
    }
}

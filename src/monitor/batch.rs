//! What is sent to the loop, and how it adds up to one turn's work.

use std::sync::Arc;

use tokio::sync::oneshot;

use crate::config::Config;
use crate::model::{Action, Blind, Input, Name};
use crate::time::Timestamp;
use crate::turn::{Journal, Turn};

/// Everything that can set the loop to work, other than a deadline.
pub enum Request {
    Submit(Submission, oneshot::Sender<()>),
    SourceRead {
        source: Name,
        until: Timestamp,
    },
    Configure(Arc<Config>),
    /// The door has something to tell.
    Wake,
    Stop,
}

/// Inputs, already encoded by their sender, so that the one loop only joins bytes.
pub struct Submission {
    pub(super) received: Timestamp,
    inputs: Vec<Input>,
    journal: Journal,
}

impl Submission {
    pub fn new(received: Timestamp, actions: impl IntoIterator<Item = Action>) -> Self {
        let inputs: Vec<Input> = actions.into_iter().map(|action| Input { received, action }).collect();
        Self { received, journal: Journal::of(&inputs), inputs }
    }
}

/// What was waiting when the loop came round.
#[derive(Default)]
pub struct Batch {
    pub turn: Turn,
    /// The turn's inputs, for the inbox.
    pub journal: Journal,
    pub senders: Vec<oneshot::Sender<()>>,
    pub stop: bool,
}

impl Batch {
    /// It goes through the inbox like any input, so that no crash forgets it.
    pub fn begin_with(&mut self, blind: Blind) {
        let first = Journal::of(std::slice::from_ref(self.turn.begin_with(blind)));
        let rest = std::mem::replace(&mut self.journal, first);
        self.journal.append(rest);
    }

    pub fn add(&mut self, request: Request) {
        match request {
            Request::Submit(Submission { inputs, journal, .. }, stored) => {
                self.turn.inputs.extend(inputs);
                self.journal.append(journal);
                self.senders.push(stored);
            }
            Request::SourceRead { source, until } => self.turn.sources_read.push((source, until)),
            Request::Configure(config) => self.turn.config = Some(config),
            Request::Wake => {}
            Request::Stop => self.stop = true,
        }
    }
}

pub fn acknowledge(senders: impl IntoIterator<Item = oneshot::Sender<()>>) {
    for sender in senders {
        // One that has hung up needs no answer.
        let _ = sender.send(());
    }
}

//! The leader's turn on a virtual clock, with its store in memory.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use serde_json::Value;
use tickwatch::config::Config;
use tickwatch::engine::{AlertChange, Change, Record};
use tickwatch::model::{Action, Alert, HistoryEntry, Input, Name, Notice, Origin, Run};
use tickwatch::sources::events::SentEvent;
use tickwatch::time::{Span, Timestamp};
use tickwatch::turn::{Core, InboxRow, Journal, TakeOver, Turn};

pub use crate::support::Dice;

/// It has the fields of its [`Core`] too.
pub struct Sim {
    pub config: Arc<Config>,
    core: Core,
    /// The last version of each closed run, with its job.
    pub runs: BTreeMap<u64, (Name, Run)>,
    pub history: Vec<HistoryEntry>,
    pub changes: Vec<AlertChange>,
    /// The outbox: each with its receiver.
    pub notices: Vec<(Name, Notice)>,
    pub records: BTreeMap<String, Vec<u8>>,
    inbox: Vec<InboxRow>,
    /// How much of `history` and of `changes` a crash leaves.
    committed: (usize, usize),
}

impl Deref for Sim {
    type Target = Core;

    fn deref(&self) -> &Core {
        &self.core
    }
}

impl DerefMut for Sim {
    fn deref_mut(&mut self) -> &mut Core {
        &mut self.core
    }
}

pub fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

impl Sim {
    pub fn new(config: &str, start: Timestamp) -> Self {
        let config = Arc::new(crate::config::parse(config).unwrap());
        let (runs, history, changes, notices, records, inbox, committed) = Default::default();
        let core = Core::empty(config.clone(), start);
        let mut sim = Self { config, core, runs, history, changes, notices, records, inbox, committed };
        sim.crash(start);
        sim
    }

    pub fn post(&mut self, received: Timestamp, event: &Value) {
        let event = SentEvent::parse(&event.to_string()).unwrap().check(received).unwrap();
        self.act(received, Action::Events { origin: Origin::Single, events: vec![event] });
    }

    pub fn act(&mut self, received: Timestamp, action: Action) {
        self.advance(received);
        let (id, inputs) = (self.inbox.len() as i64, vec![Input { received, action }]);
        self.inbox.push(InboxRow { id, journal: Journal::of(&inputs) });
        self.turn(Turn { rows: vec![id], inputs, ..Turn::virtual_at(received) });
    }

    pub fn reload(&mut self, at: Timestamp, config: &str) {
        self.advance(at);
        self.config = Arc::new(crate::config::parse(config).unwrap());
        self.turn(Turn { config: Some(self.config.clone()), ..Turn::virtual_at(at) });
        self.checkpoint();
    }

    /// Watches until then, with a turn for each deadline.
    pub fn advance(&mut self, to: Timestamp) {
        while let Some(due) = self.next_deadline().filter(|due| *due < to) {
            self.judge_until(due + Span::MILLISECOND);
        }
        self.judge_until(to);
    }

    fn judge_until(&mut self, now: Timestamp) {
        self.turn(Turn { drained_at: Some(now), ..Turn::virtual_at(now) });
    }

    /// The next turn finds the clock at this time, as after a freeze or a step.
    pub fn jump(&mut self, now: Timestamp) {
        self.turn(Turn { now, drained_at: Some(now), ..Turn::default() });
    }

    /// Only a notice brings a checkpoint, so that a crash leaves as much as it can to be done again.
    fn turn(&mut self, turn: Turn) {
        self.turn_unsaved(turn);
        if self.has_notices() {
            self.checkpoint();
        }
    }

    /// Stores the turn's inputs in the inbox and takes it. The checkpoint is up to the caller.
    pub fn take(&mut self, mut turn: Turn) {
        if !turn.inputs.is_empty() {
            let id = self.inbox.len() as i64;
            self.inbox.push(InboxRow { id, journal: Journal::of(&turn.inputs) });
            turn.rows.push(id);
        }
        self.turn_unsaved(turn);
    }

    fn turn_unsaved(&mut self, turn: Turn) {
        self.core.turn(turn).unwrap();
        let (history, output) = (self.core.take_history(), self.core.take_output());
        self.changes.extend(output.alerts);
        for entry in &history {
            if let HistoryEntry::Run { job, run, .. } = entry {
                self.runs.insert(run.id, (self.core.engine.job_by_id(*job).unwrap().job.name.clone(), run.clone()));
            }
        }
        self.history.extend(history);
    }

    /// Returns the keys of the records that it wrote.
    pub fn checkpoint(&mut self) -> Vec<String> {
        let (checkpoint, mut keys) = (self.core.begin_checkpoint(), Vec::new());
        for Record { key, data } in std::iter::from_fn(|| self.core.next_records()).flatten() {
            keys.push(key.clone());
            match data {
                Some(data) => self.records.insert(key, data),
                None => self.records.remove(&key),
            };
        }
        assert!(self.inbox.drain(..).map(|row| row.id).eq(checkpoint.consumed));
        self.notices.extend(checkpoint.notices);
        self.committed = (self.history.len(), self.changes.len());
        self.core.committed(self.core.engine.now(), Span::ZERO);
        keys
    }

    /// Stops now, and starts again at `back` from what was stored.
    pub fn restart(&mut self, back: Timestamp) {
        self.checkpoint();
        self.crash(back);
    }

    /// The same without a last checkpoint, as after a kill or a failed commit.
    pub fn crash(&mut self, back: Timestamp) {
        self.history.truncate(self.committed.0);
        self.changes.truncate(self.committed.1);
        let records = self.records.iter().map(|(key, data)| Record { key: key.clone(), data: Some(data.clone()) });
        let from = || TakeOver {
            config: self.config.clone(),
            records: records.clone().collect(),
            revision: 0,
            latest: Default::default(),
            inbox: self.inbox.clone(),
            now: back,
            awaits_sources: false,
            panic: None,
        };
        let taken = from().run_once().unwrap_or_else(|| from().run().unwrap());
        // Only a test that spoils a record expects that.
        let is_spoilt = |data: &[u8]| data == b"spoilt";
        assert!(taken.set_aside.iter().all(|item| is_spoilt(&item.data)), "{:?}", taken.set_aside);
        self.core = taken.core;
        self.turn(Turn { set_aside: taken.set_aside, ..Turn::virtual_at(back) });
        self.checkpoint();
    }

    pub fn opened(&self) -> Vec<&Alert> {
        self.changes.iter().filter(|change| change.change == Change::Opened).map(|change| &change.alert).collect()
    }

    /// A line for each opening and resolving.
    pub fn story(&self) -> Vec<String> {
        let told = self.changes.iter().filter(|change| change.change != Change::Updated);
        let mut lines: Vec<String> =
            told.map(|it| format!("{} {:?} {} {:?}", it.at, it.change, it.alert.kind(), it.alert.subject)).collect();
        lines.sort();
        lines
    }
}

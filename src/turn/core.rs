//! The engine, the router and the positions, and the one turn that moves them together.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::checkpoint::Checkpoint;
use super::pace::{Pace, Unsaved, WENT_BACK};
use super::positions::Positions;
use super::set_aside::{self, SetAside};
use crate::config::Config;
use crate::engine::{AlertChange, Engine, Record, UnreadableRecord};
use crate::model::{Action, Blind, HistoryEntry, Input, Name, text};
use crate::routing::Router;
use crate::time::{Span, Timestamp};

/// Bounds the work that a crash leaves to be done again. A checkpoint writes every job, so a larger fleet gathers more.
const UNCOVERED_EVENTS: usize = 300_000;
const UNCOVERED_EVENTS_PER_JOB: usize = 10;
const JOBS_AT_ONCE: usize = 512;
/// The rest of a backlog is left to the turns that follow at once, between which the state can be read.
const DEADLINES_AT_ONCE: usize = 2_000;

pub struct Core {
    pub engine: Engine,
    pub router: Router,
    pub positions: Positions,
    pub(super) config: Arc<Config>,
    /// Deadlines wait for the logs and the polled sources.
    pub(super) awaits_sources: bool,
    pub(super) sources_read: BTreeMap<Name, Timestamp>,
    /// The jobs with an event that has been set aside.
    pub(super) blamed_jobs: BTreeSet<Name>,
    pub(super) pending: Checkpoint,
    /// Set until the first turn after a start, which accounts for the time since the last checkpoint.
    pub(super) start: Option<Start>,
    /// Batches of records that the checkpoint has yet to take, the next one last.
    pub(super) records: Vec<Vec<Record>>,
    /// How many events the pending checkpoint covers.
    events: usize,
    is_urgent: bool,
    pace: Pace,
    output: Output,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    Fresh,
    FromCheckpoint,
}

/// What has come since the last turn.
#[derive(Default)]
pub struct Turn {
    pub now: Timestamp,
    /// The clock is a virtual one, which may skip to `now` without anything having gone unwatched.
    pub is_virtual: bool,
    /// The inbox rows that hold `inputs`.
    pub rows: Vec<i64>,
    pub inputs: Vec<Input>,
    pub config: Option<Arc<Config>>,
    /// All that each source held at that time is among the inputs, or earlier ones.
    pub sources_read: Vec<(Name, Timestamp)>,
    /// Found unusable, by the store or by a take-over.
    pub set_aside: Vec<SetAside>,
    /// Deadlines are judged only up to a time at which nothing was left waiting.
    pub drained_at: Option<Timestamp>,
}

impl Turn {
    /// Puts an outage ahead of the inputs, so that none of them has a deadline judged without it.
    pub fn begin_with(&mut self, blind: Blind) -> &Input {
        let received = self.inputs.first().map_or(blind.from, |first| first.received.min(blind.from));
        self.inputs.insert(0, Input { received, action: Action::Blind(blind) });
        &self.inputs[0]
    }

    /// Takes in those of a later turn's inputs that came before its own, so that no deadline is judged without them.
    pub fn interleave(&mut self, later: &mut Self) {
        let mut waiting = VecDeque::from(std::mem::take(&mut later.inputs));
        for input in std::mem::take(&mut self.inputs) {
            let earlier = waiting.iter().take_while(|other| other.received <= input.received).count();
            self.inputs.extend(waiting.drain(..earlier).chain([input]));
        }
        later.inputs = waiting.into();
    }

    pub fn virtual_at(now: Timestamp) -> Self {
        Self { now, is_virtual: true, ..Self::default() }
    }
}

/// What the turns have to tell, which is not stored.
#[derive(Default)]
pub struct Output {
    pub alerts: Vec<AlertChange>,
    pub warnings: Vec<String>,
}

/// A turn has panicked, and its core may be half changed. This is what a new core needs to take that turn again.
#[derive(Debug)]
pub struct Panic {
    pub cause: String,
    pub(super) now: Timestamp,
    pub(super) down_since: Option<Timestamp>,
    pub(super) drained_at: Option<Timestamp>,
    pub(super) sources_read: BTreeMap<Name, Timestamp>,
    pub(super) blamed_jobs: BTreeSet<Name>,
}

/// What a panic said, fit to be shown.
pub fn panic_message(payload: &(dyn Any + Send)) -> String {
    let said = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    format!("panic: {}", text::printable(&text::clip(&crate::mask::secrets(said.unwrap_or("no message")), 200)))
}

/// Whatever `task` has changed must not be used after an error.
pub(super) fn catch<T>(task: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(task)).map_err(|payload| panic_message(&*payload))
}

impl Core {
    /// It knows no jobs until its first turn.
    pub fn empty(config: Arc<Config>, now: Timestamp) -> Self {
        Self {
            engine: Engine::empty(config.plan.clone(), now),
            router: Router::default(),
            positions: Positions::default(),
            config,
            awaits_sources: false,
            sources_read: BTreeMap::new(),
            blamed_jobs: BTreeSet::new(),
            pending: Checkpoint::default(),
            start: Some(Start::Fresh),
            records: Vec::new(),
            events: 0,
            is_urgent: false,
            pace: Pace::new(now),
            output: Output::default(),
        }
    }

    /// Takes the leader's records in place of what is held. After false, a new core is needed.
    pub fn absorb(&mut self, records: &[Record]) -> bool {
        catch(|| self.absorb_readable(records)).is_ok()
    }

    /// Returns those that cannot be read.
    pub(super) fn absorb_readable(&mut self, records: &[Record]) -> Vec<UnreadableRecord> {
        let mut unreadable = self.engine.absorb(records);
        for record in records {
            unreadable.extend(self.router.absorb(record, &self.engine).err());
            unreadable.extend(self.positions.absorb(record).err());
        }
        unreadable
    }

    /// After an error, a new core is needed.
    pub fn turn(&mut self, turn: Turn) -> Result<(), Box<Panic>> {
        let Turn { now, is_virtual, rows, inputs, mut config, sources_read, set_aside, drained_at } = turn;
        let overslept = self.pace.begin_turn(now, self.next_deadline());
        let start = self.start.take();
        let down_since = match start {
            Some(Start::FromCheckpoint) if self.engine.now() < now => Some(self.engine.now()),
            // What waited in the queue during the last turn has not been seen either.
            None if !is_virtual => overslept.map(|last_turn| last_turn.min(self.engine.now())),
            _ => None,
        };
        if start.is_some() {
            self.pace.start(now);
            // What the config file changed meanwhile applies from now, not from then.
            config.get_or_insert_with(|| self.config.clone());
        }
        self.pending.consumed.extend(rows);
        self.sources_read.extend(sources_read.iter().cloned());
        let work = catch(|| {
            // Before anything that waited through it is judged.
            if let Some(since) = down_since {
                self.was_down(since, now);
            } else if !is_virtual {
                self.notice_step_back(now);
            }
            // What was queued before the clock stepped back must not take the engine forward again.
            let present = |time: Timestamp| if !is_virtual && time - now > WENT_BACK { now } else { time };
            inputs.into_iter().for_each(|input| self.apply(Input { received: present(input.received), ..input }));
            if let Some(config) = config {
                self.configure(config);
            }
            sources_read.iter().for_each(|(source, until)| self.engine.source_read(source, *until));
            if let Some(drained_at) = drained_at {
                self.engine.advance_some(present(drained_at), if is_virtual { usize::MAX } else { DEADLINES_AT_ONCE });
            }
            if let Some(action) = set_aside::alert(&set_aside, &self.engine) {
                self.apply(Input { received: self.engine.now(), action });
            }
            self.is_urgent |= !set_aside.is_empty();
            self.pending.set_aside.extend(set_aside);
            self.route();
        });
        work.map_err(|cause| {
            let (sources_read, blamed_jobs) = (self.sources_read.clone(), self.blamed_jobs.clone());
            Panic { cause, now, down_since, drained_at, sources_read, blamed_jobs }.into()
        })
    }

    pub(super) fn was_down(&mut self, from: Timestamp, until: Timestamp) {
        self.engine.was_down(from, until);
        // It is in no inbox row, so a crash would forget it.
        self.is_urgent = true;
    }

    pub(super) fn notice_step_back(&mut self, now: Timestamp) {
        let step = self.engine.now() - now;
        if step > WENT_BACK {
            self.output.warnings.push(format!("the clock has gone back by {step}"));
            self.engine.rewind(now);
            self.router.rewind(now);
            self.is_urgent = true;
        }
    }

    pub(super) fn apply(&mut self, input: Input) {
        self.events += input.action.events();
        match input.action {
            Action::Position { source, part, position } => {
                self.engine.advance(input.received);
                return self.positions.set(source, part, position);
            }
            Action::Expire { before } => self.positions.expire(before),
            Action::Control(ref control) => {
                // What opened before the command is routed without it.
                self.engine.advance(input.received);
                self.route();
                self.router.control(control, self.engine.now());
                self.pending.controls.push((self.engine.now(), control.clone()));
                self.is_urgent = true;
                self.engine.apply(input);
                return self.route();
            }
            _ => {}
        }
        self.engine.apply(input);
    }

    pub(super) fn configure(&mut self, config: Arc<Config>) {
        self.engine.configure(config.plan.clone());
        self.positions.configure(&config.plan.sources, self.engine.now());
        self.router.reconsider();
        self.sources_read.retain(|source, _| config.plan.sources.contains(source));
        self.config = config;
        self.await_sources();
        self.is_urgent = true;
    }

    pub(super) fn await_sources(&mut self) {
        if self.awaits_sources {
            self.config.plan.sources.iter().for_each(|source| self.engine.await_source(source));
        }
    }

    /// Hands what the engine has done to the router, the checkpoint and the output.
    pub(super) fn route(&mut self) {
        let effects = self.engine.take_effects();
        let routed = self.router.route(&effects.alerts, &self.engine, &self.config);
        #[cfg(test)]
        super::tests::trip(&self.engine, &effects);
        self.pending.notices.extend(routed.notices);
        let alerts = effects.alerts.iter().map(|change| change.alert.clone()).chain(routed.dismissed);
        self.pending.alerts.extend(alerts.map(|alert| (alert.id, alert)));
        self.pending.history.extend(effects.history);
        self.output.alerts.extend(effects.alerts);
    }

    /// The history so far, for a store that takes it ahead of the checkpoint.
    pub fn take_history(&mut self) -> Vec<HistoryEntry> {
        std::mem::take(&mut self.pending.history)
    }

    pub fn take_output(&mut self) -> Output {
        std::mem::take(&mut self.output)
    }

    /// Without input, a turn has nothing to judge or send until after this.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.engine.next_deadline().into_iter().chain(self.router.next_deadline()).min()
    }

    /// How long it may be until the next turn, even if nothing comes.
    pub fn idle_for(&self, now: Timestamp) -> Span {
        let deadline = self.next_deadline();
        let after_deadline = deadline.map_or(Timestamp::MAX, |deadline| deadline + Span::MILLISECOND);
        (after_deadline.min(self.checkpoint_due()) - now).clamp(Span::ZERO, self.pace.heartbeat(deadline))
    }

    pub fn has_notices(&self) -> bool {
        !self.pending.notices.is_empty()
    }

    pub fn checkpoint_due(&self) -> Timestamp {
        let is_full = self.events >= UNCOVERED_EVENTS.max(self.engine.job_count() * UNCOVERED_EVENTS_PER_JOB);
        let is_dirty = self.engine.dirty_jobs() > 0 || self.router.is_dirty() || !self.pending.consumed.is_empty();
        let unsaved = if self.is_urgent || is_full {
            Unsaved::Urgent
        } else if self.has_notices() {
            Unsaved::Notices
        } else if !self.pending.alerts.is_empty() {
            Unsaved::Alerts
        } else if is_dirty {
            Unsaved::State
        } else {
            Unsaved::Nothing
        };
        self.pace.checkpoint_due(unsaved, self.next_deadline())
    }

    /// No turn may be taken until it is committed.
    pub fn begin_checkpoint(&mut self) -> Checkpoint {
        let parts = [self.engine.snapshot(), self.router.snapshot(), self.positions.snapshot()];
        self.records.insert(0, parts.into_iter().flatten().collect());
        (self.events, self.is_urgent) = (0, false);
        let revision = self.pending.revision + 1;
        let next = Checkpoint { revision, ..Checkpoint::default() };
        Checkpoint { revision, ..std::mem::replace(&mut self.pending, next) }
    }

    /// The checkpoint's records, to be written in order. A few at a time keep a large one small in memory.
    pub fn next_records(&mut self) -> Option<Vec<Record>> {
        self.records.pop().or_else(|| (self.engine.dirty_jobs() > 0).then(|| self.engine.snapshot_jobs(JOBS_AT_ONCE)))
    }

    /// `cost` is how long the checkpoint took.
    pub fn committed(&mut self, now: Timestamp, cost: Span) {
        self.pace.committed(now, cost);
    }

    /// For a caller that stores nothing: the checkpoint without its records.
    pub fn skip_checkpoint(&mut self) -> Checkpoint {
        std::mem::take(&mut self.pending)
    }
}

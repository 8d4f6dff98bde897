//! Running the engine, and keeping the database up with it.
//!
//! An input is safe once it is in the inbox. What it causes is committed later, by a checkpoint that also deletes it
//! from the inbox, so a crash between the two only means doing the same work again.

use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::driver::Turn;
use super::{Live, Monitor};
use crate::clock;
use crate::config::Config;
use crate::engine::{Change, Engine};
use crate::model::{Action, Input, text};
use crate::store::{self, Checkpoint};
use crate::time::{Span, Timestamp};

/// A checkpoint also says "alive until now". After a crash, the time since the last one counts as unwatched.
const HEARTBEAT: Duration = Duration::from_secs(1);
const IDLE_HEARTBEAT: Duration = Duration::from_secs(30);
/// With no deadline this near, the slower heartbeat will do.
const NEAR: Span = Span::from_mins(3);
/// A loop that comes round this much later than it meant to was frozen, or the clock has jumped.
const OVERSLEPT: Span = Span::from_secs(5);
/// A smaller step back only delays the deadlines by as much.
const WENT_BACK: Span = Span::from_secs(10);
const DRAIN: Duration = Duration::from_millis(100);
/// Bounds the work that a crash leaves to be done again. A checkpoint writes every job, so a larger fleet gathers more.
const UNCOVERED_EVENTS: usize = 300_000;
const UNCOVERED_EVENTS_PER_JOB: usize = 10;
const JOBS_AT_ONCE: usize = 512;

pub struct Leader {
    monitor: Monitor,
    pending: Checkpoint,
    revision: i64,
    last_checkpoint: Instant,
    last_cost: Duration,
    last_turn: Timestamp,
    next_deadline: Option<Timestamp>,
    is_dirty: bool,
    is_full: bool,
    /// When other replicas' input was last taken.
    last_drain: Instant,
}

/// One turn's access to the engine.
pub struct Work<'a> {
    live: &'a mut Live,
    pending: &'a mut Checkpoint,
    config: &'a Config,
}

impl Work<'_> {
    pub fn engine(&mut self) -> &mut Engine {
        &mut self.live.engine
    }

    pub fn apply(&mut self, row: Option<i64>, inputs: Vec<Input>) {
        self.pending.consumed.extend(row);
        for input in inputs {
            self.pending.events += input.action.events();
            if let Action::Control(control) = &input.action {
                // What opened before the command is routed without it.
                self.live.engine.advance(input.received);
                self.collect();
                self.live.router.control(control, self.live.engine.now());
                self.pending.controls.push((self.live.engine.now(), control.clone()));
                self.pending.is_urgent = true;
            }
            match &input.action {
                Action::Position { source, part, position } => {
                    self.live.positions.set(source.clone(), part.clone(), position.clone())
                }
                Action::Expire { before } => self.live.positions.expire(*before),
                _ => {}
            }
            self.live.engine.apply(input);
        }
    }

    pub fn configure(&mut self) {
        let config = self.config;
        self.live.router.reconsider();
        self.live.positions.configure(&config.plan.sources, self.live.engine.now());
        self.live.engine.configure(config.plan.clone());
        config.plan.sources.iter().for_each(|source| self.live.engine.await_source(source));
    }

    fn collect(&mut self) {
        let Live { engine, router, .. } = &mut *self.live;
        let effects = engine.take_effects();
        self.pending.history.extend(effects.history);
        self.pending.notices.extend(router.route(&effects.alerts, engine, self.config).notices);
        for change in effects.alerts {
            if change.change != Change::Updated && engine.now() - change.at < Span::HOUR {
                let alert = &change.alert;
                tracing::info!("{} {}: {}", alert.state(), alert.kind(), text::printable(&alert.diagnosis().facts));
            }
            self.pending.alerts.insert(change.alert.id, change.alert);
        }
    }
}

impl Leader {
    /// Loads the last checkpoint, works through the inbox, and accounts for the time since.
    pub async fn take_over(monitor: Monitor) -> store::Result<Self> {
        let (store, revision) = (monitor.store.clone(), Live::load(&monitor).await?);
        monitor.config().plan.sources.iter().for_each(|source| monitor.live.write().engine.await_source(source));

        let mut leader = Self {
            monitor,
            pending: Checkpoint::default(),
            revision,
            last_checkpoint: Instant::now(),
            last_cost: Duration::ZERO,
            last_turn: Timestamp::MAX,
            next_deadline: None,
            is_dirty: false,
            is_full: false,
            last_drain: Instant::now(),
        };
        let last_run = leader.monitor.live().engine.last_run_id();
        store.drop_runs_after(last_run).await?;
        for ids in store.inbox_ids().await?.chunks(64) {
            let mut rows = store.inbox_rows(ids[0], ids[ids.len() - 1]).await?;
            rows.retain(|(row, _)| ids.binary_search(row).is_ok());
            leader.work_on(|work| rows.into_iter().for_each(|(row, inputs)| work.apply(Some(row), inputs)));
        }
        leader.drain_replicas().await?;
        leader.work(|work| {
            let last_alive = work.engine().now();
            work.engine().was_down(if revision == 0 { Timestamp::MAX } else { last_alive }, clock::now());
            // What the config file changed meanwhile applies from now, not from then.
            work.configure();
        });
        leader.checkpoint().await?;
        leader.monitor.term.send_replace(Some(CancellationToken::new()));
        Ok(leader)
    }

    pub async fn take(&mut self, turn: Turn) -> store::Result<()> {
        let row =
            if turn.journal.is_empty() { None } else { Some(self.monitor.store.append(turn.journal, true).await?) };
        // Notices a freeze before anything that waited through it is judged.
        self.work(|_| {});
        if self.last_drain.elapsed() >= DRAIN || self.next_deadline.is_some_and(|deadline| deadline < clock::now()) {
            self.drain_replicas().await?;
        }
        let has_runs = self.monitor.store.has_runs_to_write();
        // On a thread of its own, so that the database writes the earlier runs while the engine makes more.
        let writing = has_runs.then(|| {
            let (store, runtime) = (self.monitor.store.clone(), tokio::runtime::Handle::current());
            // If this turn is given up on, a write that hangs must not keep the connection.
            let abandoned = CancellationToken::new();
            let guard = abandoned.clone().drop_guard();
            (
                guard,
                tokio::task::spawn_blocking(move || {
                    runtime.block_on(abandoned.run_until_cancelled(store.write_ahead()))
                }),
            )
        });
        self.work_on(|work| {
            work.apply(row, turn.inputs);
            if turn.config.is_some() {
                work.configure();
            }
            turn.sources_read.iter().for_each(|(source, until)| work.engine().source_read(source, *until));
            turn.drained_at.inspect(|now| work.engine().advance(*now));
        });
        turn.senders.into_iter().for_each(|sender| _ = sender.send(()));
        if let Some((_guard, writing)) = writing {
            writing.await.ok().flatten().ok_or(sqlx::Error::WorkerCrashed)??;
        }
        if turn.stop || self.checkpoint_due() <= Instant::now() {
            return self.checkpoint().await;
        }
        Ok(())
    }

    /// Applies what other replicas had acknowledged by now.
    async fn drain_replicas(&mut self) -> store::Result<()> {
        let began = clock::now();
        while self.monitor.store.is_shared() {
            let rows = self.monitor.store.take_from_replicas().await?;
            let is_last = rows.last().is_none_or(|(_, inputs)| inputs.iter().any(|input| input.received >= began))
                || rows.len() < store::TAKEN_AT_ONCE;
            self.work_on(|work| rows.into_iter().for_each(|(row, inputs)| work.apply(Some(row), inputs)));
            if is_last {
                break;
            }
        }
        self.last_drain = Instant::now();
        Ok(())
    }

    /// Accounts first for any time in which the loop stood still, or the clock jumped.
    fn work(&mut self, task: impl FnOnce(&mut Work)) {
        let now = clock::now();
        let last_turn = std::mem::replace(&mut self.last_turn, now);
        let overslept = now - last_turn > OVERSLEPT + Span::from(self.heartbeat_at(last_turn) + self.last_cost);
        self.work_on(|work| {
            if overslept {
                work.engine().was_down(last_turn, now);
            } else if work.engine().now() - now > WENT_BACK {
                tracing::warn!("the clock has gone back by {}", work.engine().now() - now);
                work.engine().rewind(now);
                work.live.router.rewind(now);
                work.pending.is_urgent = true;
            }
            task(work);
        });
    }

    fn work_on(&mut self, task: impl FnOnce(&mut Work)) {
        let config = self.monitor.config();
        let mut live = self.monitor.live.write();
        let mut work = Work { live: &mut live, pending: &mut self.pending, config: &config };
        task(&mut work);
        work.collect();
        self.monitor.store.stage(self.pending.history.drain(..));
        self.monitor.publish(&live.engine);
        self.next_deadline = live.engine.next_deadline().into_iter().chain(live.router.next_deadline()).min();
        self.is_dirty = live.engine.dirty_jobs() > 0
            || live.router.is_dirty()
            || live.positions.is_dirty()
            || !self.pending.consumed.is_empty();
        self.is_full = self.pending.events >= UNCOVERED_EVENTS.max(live.engine.job_count() * UNCOVERED_EVENTS_PER_JOB);
    }

    fn heartbeat_at(&self, now: Timestamp) -> Duration {
        if self.next_deadline.is_some_and(|deadline| deadline < now + NEAR) { HEARTBEAT } else { IDLE_HEARTBEAT }
    }

    /// A checkpoint holds up acknowledgements, so the more one costs, the rarer they are. A notice goes at once.
    fn checkpoint_due(&self) -> Instant {
        let pause = if self.is_full || self.pending.is_urgent {
            Duration::ZERO
        } else if !self.pending.notices.is_empty() {
            self.last_cost.min(Duration::from_millis(100))
        } else if !self.pending.alerts.is_empty() {
            (self.last_cost * 20).min(Duration::from_secs(10))
        } else if self.is_dirty {
            (self.last_cost * 200).clamp(Duration::from_millis(200), Duration::from_secs(10))
        } else {
            self.heartbeat_at(self.last_turn)
        };
        self.last_checkpoint + pause
    }

    /// How long the loop may wait for a message.
    pub fn idle_for(&self) -> Duration {
        let until_deadline =
            self.next_deadline.map_or(Duration::MAX, |deadline| (deadline + Span::MILLISECOND - clock::now()).to_std());
        self.checkpoint_due()
            .saturating_duration_since(Instant::now())
            .min(until_deadline)
            .min(if self.monitor.store.is_shared() { DRAIN } else { self.heartbeat_at(self.last_turn) })
    }

    async fn checkpoint(&mut self) -> store::Result<()> {
        let began = Instant::now();
        self.revision += 1;
        let checkpoint = Checkpoint { revision: self.revision, ..std::mem::take(&mut self.pending) };
        let mut first = {
            let mut live = self.monitor.live.write();
            Some(
                [live.engine.snapshot(), live.router.snapshot(), live.positions.snapshot()]
                    .into_iter()
                    .flatten()
                    .collect(),
            )
        };
        // Only this loop changes the engine, so it stands still between one part and the next.
        let records = || {
            first.take().or_else(|| {
                let engine = &mut self.monitor.live.write().engine;
                (engine.dirty_jobs() > 0).then(|| engine.snapshot_jobs(JOBS_AT_ONCE))
            })
        };
        let has_notices = !checkpoint.notices.is_empty();
        self.monitor.store.commit(checkpoint, records).await?;
        if has_notices {
            self.monitor.outbox.send_replace(());
        }
        if began.elapsed() > Duration::from_millis(20) {
            crate::memory::release();
        }
        (self.last_checkpoint, self.last_cost) = (Instant::now(), began.elapsed());
        (self.is_dirty, self.is_full) = (false, false);
        Ok(())
    }
}

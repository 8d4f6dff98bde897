//! The leader's shell: it gives the core the time and its inputs, and keeps the database up with it.
//!
//! An input is safe once it is in the inbox. What it causes is committed later, by a checkpoint that also deletes it
//! from the inbox, so a crash between the two only means doing the same work again.

use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::batch::{Batch, acknowledge};
use super::handle::Monitor;
use super::thread::on_own_thread;
use crate::clock;
use crate::engine::Change;
use crate::model::text;
use crate::store;
use crate::time::Span;
use crate::turn::{Core, Journal, Panic, TakeOver, TakenOver, Turn};

/// How often other replicas' input is taken.
const DRAIN: Duration = Duration::from_millis(100);
/// Once a core has panicked, a new one has this many chances before the leader steps down to try again later.
const TAKE_OVERS: usize = 3;

pub struct Leader {
    monitor: Monitor,
    last_drain: Instant,
}

impl Leader {
    pub async fn take_over(monitor: Monitor) -> store::Result<Self> {
        let leader = Self { monitor, last_drain: Instant::now() };
        leader.load(None).await?;
        leader.monitor.term.send_replace(Some(CancellationToken::new()));
        Ok(leader)
    }

    async fn replay<T>(&self, panic: Option<Box<Panic>>, run: fn(TakeOver) -> T) -> store::Result<T> {
        let store = &self.monitor.store;
        let ((records, revision), inbox) = (store.records(0).await?, store.inbox().await?);
        let (latest, config, now) = (store.latest().await?, self.monitor.config(), clock::now());
        let stored = TakeOver { config, records, revision, latest, inbox, now, awaits_sources: true, panic };
        Ok(self.monitor.compute(|| run(stored)))
    }

    /// Makes a new core from the last checkpoint and the inbox, and commits what it has done.
    async fn load(&self, mut panic: Option<Box<Panic>>) -> store::Result<()> {
        let (monitor, store) = (&self.monitor, &self.monitor.store);
        for _ in 0..TAKE_OVERS {
            if let Some(panic) = &panic {
                tracing::error!("a turn has failed ({}): loading the state again, to find the cause", panic.cause);
            }
            let at_once = if panic.is_none() { self.replay(None, TakeOver::run_once).await? } else { None };
            let TakenOver { core, last_run, set_aside } = match at_once {
                Some(taken) => taken,
                None => self.replay(panic, |stored| stored.run()).await?.map_err(store::Error::Refused)?,
            };
            store.drop_runs_after(last_run.unwrap_or(u64::MAX)).await?;
            set_aside.into_iter().for_each(|item| store.report(item));
            monitor.replace_core(core);
            match self.turn(Turn { set_aside: store.unwritten_set_aside(), ..Turn::default() }) {
                Ok(()) => return self.commit().await,
                Err(again) => panic = Some(again),
            }
        }
        Err(store::Error::Refused(panic.map(|panic| panic.cause).unwrap_or_default()))
    }

    pub async fn take(&mut self, batch: Batch) -> store::Result<()> {
        let (Batch { mut turn, journal, mut senders, stop }, store) = (batch, self.monitor.store.clone());
        if !journal.is_empty() {
            turn.rows.push(store.append(journal, true).await?);
        }
        let mut outcome = self.drain_replicas(&mut turn).await?;
        let writing = store.has_runs_to_write().then(|| self.write_ahead());
        if outcome.is_ok() {
            outcome = self.turn(turn);
        }
        if outcome.is_ok() {
            acknowledge(senders.drain(..));
        }
        if let Some(writing) = writing {
            writing.await?;
        }
        if let Err(panic) = outcome {
            // The new core finds this batch in the inbox.
            self.load(Some(panic)).await?;
            acknowledge(senders);
        }
        self.checkpoint_if_due(stop).await
    }

    /// On a thread of its own, so that the database writes the earlier runs while the engine makes more.
    fn write_ahead(&self) -> impl Future<Output = store::Result<()>> + use<> {
        let store = self.monitor.store.clone();
        let writing = on_own_thread(async move { store.write_ahead().await });
        async move { writing.await.ok_or(sqlx::Error::WorkerCrashed)? }
    }

    /// Applies what other replicas had acknowledged by now, before any deadline that it could meet. What is older in
    /// the leader's `own` turn goes first.
    async fn drain_replicas(&mut self, own: &mut Turn) -> store::Result<Result<(), Box<Panic>>> {
        let store = &self.monitor.store;
        if !store.is_shared() {
            return Ok(Ok(()));
        }
        let began = clock::now();
        let is_deadline_due = self.monitor.live().next_deadline().is_some_and(|deadline| deadline < began);
        while is_deadline_due || self.last_drain.elapsed() >= DRAIN {
            let mut turn = Turn::default();
            for row in store.take_from_replicas().await? {
                let (inputs, unreadable) = row.read();
                unreadable.into_iter().for_each(|item| store.report(item));
                turn.inputs.extend(inputs);
                turn.rows.push(row.id);
            }
            let is_last =
                turn.rows.len() < store::TAKEN_AT_ONCE || turn.inputs.last().is_some_and(|it| it.received >= began);
            turn.interleave(own);
            // The leader may have been frozen since it gathered its own.
            if !turn.inputs.is_empty()
                && let Some(blind) = self.monitor.take_blind()
            {
                let journal = Journal::of(std::slice::from_ref(turn.begin_with(blind)));
                turn.rows.push(store.append(journal, true).await?);
            }
            let outcome = self.turn(turn);
            if is_last || outcome.is_err() {
                self.last_drain = Instant::now();
                return Ok(outcome);
            }
        }
        Ok(Ok(()))
    }

    fn turn(&self, turn: Turn) -> Result<(), Box<Panic>> {
        let mut core = self.monitor.core.write();
        self.monitor.compute(|| core.turn(Turn { now: clock::now(), ..turn }))?;
        self.monitor.store.stage(core.take_history());
        self.monitor.publish(&core.engine);
        log(&mut core);
        Ok(())
    }

    /// How long the loop may wait for a request.
    pub fn idle_for(&self) -> Duration {
        let pause = self.monitor.live().idle_for(clock::now()).to_std();
        if self.monitor.store.is_shared() { pause.min(DRAIN) } else { pause }
    }

    async fn checkpoint_if_due(&self, is_last: bool) -> store::Result<()> {
        let set_aside = self.monitor.store.unwritten_set_aside();
        if !set_aside.is_empty()
            && let Err(panic) = self.turn(Turn { set_aside, ..Turn::default() })
        {
            return self.load(Some(panic)).await;
        }
        let is_due = self.monitor.live().checkpoint_due() <= clock::now();
        if is_due || is_last { self.commit().await } else { Ok(()) }
    }

    async fn commit(&self) -> store::Result<()> {
        let (monitor, began) = (&self.monitor, Instant::now());
        let checkpoint = monitor.core.write().begin_checkpoint();
        let has_notices = !checkpoint.notices.is_empty();
        // Only this loop changes the core, so it stands still between one part and the next.
        monitor.store.commit(checkpoint, || monitor.core.write().next_records()).await?;
        if has_notices {
            monitor.outbox.send_replace(());
        }
        if began.elapsed() > Duration::from_millis(20) {
            crate::memory::release();
        }
        monitor.core.write().committed(clock::now(), began.elapsed().into());
        Ok(())
    }
}

fn log(core: &mut Core) {
    let output = core.take_output();
    output.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    for change in output.alerts {
        if change.change != Change::Updated && core.engine.now() - change.at < Span::HOUR {
            let alert = &change.alert;
            let state = if alert.retired { "retired" } else { alert.state() };
            tracing::info!("{state} {}: {}", alert.kind(), text::printable(&alert.diagnosis().facts));
        }
    }
}

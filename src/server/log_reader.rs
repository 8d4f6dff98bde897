//! Feeds one log to the monitor, committing each batch of events together with the position after it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::pulse::{self, Pulse};
use crate::clock;
use crate::config::logs::Log;
use crate::model::{Action, Event, Origin, Phase, Plan, Stated};
use crate::monitor::{Monitor, Unavailable};
use crate::sources::events::check_ahead;
use crate::sources::logs::follower::{Backlog, Chunk, Follower, Stop};
use crate::sources::logs::formats::{self, Lines, ParsedEvent, Parser, ParserState};
use crate::sources::logs::position;
use crate::sources::logs::stdin::PIPE;
use crate::time::{Span, Timestamp};

const POLL: Duration = Duration::from_millis(100);
const POLL_PER_FILE: Duration = Duration::from_millis(1);
const SLOWEST_POLL: Duration = Duration::from_secs(2);
/// Rotation leaves a moment with no file, and an application may start after its sidecar.
const MISSING_PATIENCE: Span = Span::from_secs(10);
/// Lines that gave no event are harmless to read again, so their position can wait.
const IDLE_COMMIT: Span = Span::from_secs(5);

struct Reader {
    monitor: Monitor,
    log: Log,
    plan: Arc<Plan>,
    parser: Parser,
    memories: BTreeMap<PathBuf, ParserState>,
    /// The streams whose memory may differ from what is stored.
    changed_streams: BTreeSet<PathBuf>,
    /// The streams that gave lines in this round, and whether those were backlog.
    active: BTreeMap<PathBuf, Option<Backlog>>,
    stop: CancellationToken,
    runtime: Handle,
    pulse: Arc<Pulse>,
    /// What the engine was last told of this log's health.
    reported: Option<Option<String>>,
    last_had_files: Timestamp,
    /// Since when the position has been ahead of the stored one.
    unstored_since: Option<Timestamp>,
    /// Some line has given an event, in this process or an earlier one.
    has_matched: bool,
}

pub async fn run(monitor: Monitor, log: Log, stop: CancellationToken) {
    let (runtime, pulse) = (Handle::current(), Arc::new(Pulse::default()));
    let watching = {
        let (pulse, monitor, name) = (pulse.clone(), monitor.clone(), log.name.clone());
        async move { pulse.watch(&monitor, &name, pulse::INTERVAL).await }
    };
    let reading = tokio::task::spawn_blocking(move || {
        let plan = monitor.config().plan.clone();
        let mut reader = Reader {
            parser: Parser::new(&log, &plan),
            monitor,
            log,
            plan,
            memories: BTreeMap::new(),
            changed_streams: BTreeSet::new(),
            active: BTreeMap::new(),
            stop,
            runtime,
            pulse,
            reported: None,
            last_had_files: clock::now(),
            unstored_since: None,
            has_matched: false,
        };
        // After a refusal nothing in memory can be trusted to match the store, so it is read from there again.
        while reader.follow().is_err() && !reader.stop.is_cancelled() {
            std::thread::sleep(POLL);
        }
    });
    let outcome = tokio::select! {
        outcome = reading => outcome,
        () = watching => return,
    };
    if let Err(Ok(panic)) = outcome.map_err(tokio::task::JoinError::try_into_panic) {
        std::panic::resume_unwind(panic);
    }
}

impl Reader {
    fn follow(&mut self) -> Result<(), Unavailable> {
        let (mut follower, memories) = {
            let positions = &self.monitor.live().positions;
            (Follower::resume(positions.parts(&self.log.name)), position::memories(positions.parts(&self.log.name)))
        };
        self.changed_streams.clear();
        self.memories = memories;
        self.has_matched |= self.monitor.live().engine.jobs().any(|job| job.source() == Some(&self.log.name));
        self.adopt(self.monitor.config().plan.clone());
        let began = clock::now();
        while !self.stop.is_cancelled() {
            self.pulse.beat();
            let (now, plan) = (clock::now(), self.monitor.config().plan.clone());
            if !Arc::ptr_eq(&plan, &self.plan) {
                self.adopt(plan);
            }
            let earlier = std::mem::take(&mut self.active);
            let health = if self.log.is_stdin() {
                self.read_pipe(began, &mut follower)?
            } else {
                self.read_files(&mut follower, now)?
            };
            let quiet =
                self.memories.iter().filter(|(stream, it)| it.is_holding() && !self.active.contains_key(*stream));
            for stream in quiet.map(|(stream, _)| stream.clone()).collect::<Vec<_>>() {
                let backlog = earlier.get(&stream).copied().flatten();
                self.take(
                    Chunk { stream: &stream, lines: &[], offset: 0, dropped_line: false, backlog },
                    &mut follower,
                )?;
            }
            if follower.moved || self.unstored_since.is_some_and(|since| now - since > IDLE_COMMIT) {
                let streams: BTreeSet<&Path> = follower.streams().collect();
                let gone =
                    self.memories.extract_if(.., |stream, _| !self.log.is_stdin() && !streams.contains(&**stream));
                self.changed_streams.extend(gone.map(|(stream, _)| stream));
                self.submit(Vec::new(), &mut follower)?;
            }
            self.warn_if_unmatched();
            // While a file may yet appear, its jobs' deadlines wait.
            if let Some(error) = health {
                self.report(error)?;
                self.runtime.block_on(self.monitor.source_read(self.log.name.clone(), now));
            }
            if !self.log.is_stdin() || self.reported != Some(None) {
                self.rest(&follower);
            }
        }
        Ok(())
    }

    fn adopt(&mut self, plan: Arc<Plan>) {
        if !Arc::ptr_eq(&plan, &self.plan) {
            (self.parser, self.plan) = (Parser::new(&self.log, &plan), plan);
        }
        self.memories.values().for_each(|memory| self.parser.recall(memory));
        // `check` refuses these. Here the other jobs must still be watched.
        if !self.log.repeats_format {
            for conflict in formats::conflicts(std::slice::from_ref(&self.log), &self.plan, clock::now()) {
                tracing::warn!("{conflict}");
            }
        }
    }

    /// It is no alert, since a log may hold other lines for a long time before its first run.
    fn warn_if_unmatched(&self) {
        let mut sources = self.monitor.health.sources.lock();
        let status = sources.entry(self.log.name.clone()).or_default();
        if self.has_matched || status.lines == 0 {
            status.warning = None;
        } else if status.warning.is_none() && !self.memories.values().any(ParserState::is_holding) {
            let Log { name, format, .. } = &self.log;
            let warning = format!(
                "no line has matched: check its {}, and try them with `tickwatch replay --log {name}`",
                format.deciding_settings()
            );
            tracing::warn!("log {name}: {warning}");
            status.warning = Some(warning);
        }
    }

    /// A round looks at every file, so a quiet log of many files is looked at less often.
    fn rest(&self, follower: &Follower) {
        let quiet_files = if self.active.is_empty() { follower.streams().count() as u32 } else { 0 };
        let pause = (POLL_PER_FILE * quiet_files).clamp(POLL, SLOWEST_POLL);
        self.runtime.block_on(self.stop.run_until_cancelled(async { tokio::time::sleep(pause).await }));
    }

    /// What is wrong with the log, if that is known yet.
    fn read_files(&mut self, follower: &mut Follower, now: Timestamp) -> Result<Option<Option<String>>, Unavailable> {
        let pattern = self.log.path.clone();
        let files = match follower
            .poll(&pattern, now, &mut |chunk: Chunk, follower: &mut Follower| self.take(chunk, follower))
        {
            Err(Stop::Sink(refusal)) => return Err(refusal),
            Err(Stop::Unreadable(error)) => return Ok(Some(Some(error))),
            Ok(files) => files,
        };
        self.monitor.health.sources.lock().entry(self.log.name.clone()).or_default().files = files;
        if files > 0 {
            self.last_had_files = now;
            return Ok(Some(None));
        }
        Ok((now - self.last_had_files > MISSING_PATIENCE).then(|| Some(format!("no file matches {pattern}"))))
    }

    /// Reads until the pipe is quiet, or for one round's time. Its writer may begin with old lines, as `tail -f` does.
    fn read_pipe(&mut self, began: Timestamp, follower: &mut Follower) -> Result<Option<Option<String>>, Unavailable> {
        let (mut pipe, until) = (PIPE.lock(), std::time::Instant::now() + POLL);
        let backlog = Some(Backlog::before(began - Span::MINUTE));
        while let Some(patience) = until.checked_duration_since(std::time::Instant::now()) {
            if !pipe.fill(patience) {
                return Ok(Some(Some("standard input has ended".into())));
            }
            if !pipe.unstored.is_empty() {
                self.take(
                    Chunk { stream: Path::new("-"), lines: &pipe.unstored, offset: 0, dropped_line: false, backlog },
                    follower,
                )?;
                pipe.unstored.clear();
            }
        }
        Ok(Some(None))
    }

    fn report(&mut self, error: Option<String>) -> Result<(), Unavailable> {
        if self.pulse.take_reported() || self.reported.as_ref() != Some(&error) {
            let health = Action::SourceHealth { source: self.log.name.clone(), error: error.clone() };
            self.runtime.block_on(self.monitor.submit([health]))?;
            self.reported = Some(error);
        }
        Ok(())
    }

    fn take(&mut self, chunk: Chunk, follower: &mut Follower) -> Result<(), Unavailable> {
        self.pulse.beat();
        let (name, now) = (self.log.name.clone(), clock::now());
        let memory = self.memories.entry(chunk.stream.to_owned()).or_default();
        let mut found = self.parser.read(&Lines { stream: chunk.stream, bytes: chunk.lines, first: 1, now }, memory);
        let is_holding = memory.is_holding();
        found.extend(chunk.dropped_line.then(|| ParsedEvent { line: 1, event: Err(formats::too_long()) }));
        self.changed_streams.insert(chunk.stream.to_owned());
        self.active.insert(chunk.stream.to_owned(), chunk.backlog);
        let (mut history, mut events, mut problems) = (Vec::new(), Vec::new(), Vec::new());
        for ParsedEvent { line, event } in found {
            let timely = |event: Event| check_ahead(event.at(), now).map(|_| event).map_err(|it| format!("at: {it}"));
            match (event.and_then(timely), chunk.backlog) {
                (Ok(event), Some(backlog)) if self.is_history(&event, backlog, now) => {
                    history.extend(as_history(event, backlog))
                }
                (Ok(event), _) => events.push(event),
                (Err(error), _) => problems.push((line, error)),
            }
        }
        let count = history.len() + events.len();
        self.has_matched |= count > 0;
        let batches = [(Origin::History(name.clone()), history), (Origin::Source(name.clone()), events)];
        let batches = batches.into_iter().filter(|(_, events)| !events.is_empty());
        if count > 0 || chunk.lines.is_empty() || (is_holding && self.log.is_stdin()) {
            self.submit(batches.map(|(origin, events)| Action::Events { origin, events }).collect(), follower)?;
        } else {
            self.unstored_since.get_or_insert(now);
        }
        let health = &self.monitor.health;
        for (line, error) in &problems {
            health.reject(&name, format!("{} line {line} after byte {}", chunk.stream.display(), chunk.offset), error);
        }
        health.took_from(&name, count, now);
        let mut sources = health.sources.lock();
        let status = sources.entry(name).or_default();
        status.lines += memchr::memchr_iter(b'\n', chunk.lines).count() as u64;
        status.rejected += problems.len() as u64;
        Ok(())
    }

    fn submit(&mut self, mut actions: Vec<Action>, follower: &mut Follower) -> Result<(), Unavailable> {
        if self.stop.is_cancelled() {
            return Err(Unavailable);
        }
        let mut parts = follower.take_changes();
        for stream in std::mem::take(&mut self.changed_streams) {
            let memory = self.memories.get(&stream).filter(|memory| **memory != ParserState::default());
            parts.push(position::part(position::of_stream(&stream), memory));
        }
        let source = &self.log.name;
        actions.extend(parts.into_iter().map(|(part, position)| Action::Position {
            source: source.clone(),
            part,
            position,
        }));
        self.unstored_since = None;
        self.runtime.block_on(self.monitor.submit(actions))
    }

    fn is_history(&self, event: &Event, backlog: Backlog, now: Timestamp) -> bool {
        let is_old = |at: Stated| at.resolve(self.plan.zone_of(event), now) < backlog.since;
        event.at().map_or(backlog.written.is_some(), is_old)
    }
}

/// An old line without a time is dated by its file. Its start is left out, since the duration would be false.
fn as_history(mut event: Event, backlog: Backlog) -> Option<Event> {
    match &mut event {
        Event::Job(job) if job.at.is_none() && job.phase != Phase::Start => {
            job.at = backlog.written.map(Stated::Instant)
        }
        other => drop(other.at()?),
    }
    Some(event)
}

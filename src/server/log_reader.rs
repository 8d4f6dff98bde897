//! Feeds one log to the monitor, committing each batch of events together with the position after it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::clock;
use crate::config::logs::Log;
use crate::model::{Action, Event, Origin, Phase, Stated, limits};
use crate::monitor::{Monitor, Unavailable};
use crate::schedule::Zone;
use crate::sources::logs::follower::{Backlog, Chunk, Follower, Stop};
use crate::sources::logs::formats::{Memory, Parser};
use crate::time::{Span, Timestamp};

const POLL: Duration = Duration::from_millis(100);
/// Rotation leaves a moment with no file, and an application may start after its sidecar.
const MISSING_PATIENCE: Span = Span::MINUTE;

#[derive(Default, Serialize, Deserialize)]
struct Position<F, M> {
    files: F,
    memories: M,
}

struct Reader {
    monitor: Monitor,
    log: Log,
    parser: Parser,
    memories: BTreeMap<PathBuf, Memory>,
    stop: CancellationToken,
    runtime: Handle,
    /// What the engine was last told of this log's health.
    reported: Option<Option<String>>,
    last_had_files: Timestamp,
}

pub async fn run(monitor: Monitor, log: Log, stop: CancellationToken) {
    let runtime = Handle::current();
    let reading = tokio::task::spawn_blocking(move || {
        let Ok(parser) = Parser::new(&log) else { return };
        let mut reader = Reader {
            monitor,
            log,
            parser,
            memories: BTreeMap::new(),
            stop,
            runtime,
            reported: None,
            last_had_files: clock::now(),
        };
        // After a refusal nothing in memory can be trusted to match the store, so it is read from there again.
        while reader.follow().is_err() && !reader.stop.is_cancelled() {
            std::thread::sleep(POLL);
        }
    });
    if let Err(cause) = reading.await {
        tracing::error!("a log reader stopped: {cause}");
    }
}

impl Reader {
    fn follow(&mut self) -> Result<(), Unavailable> {
        let stored = self
            .monitor
            .live()
            .engine
            .position(&self.log.name)
            .and_then(|position| serde_json::from_str(position).ok());
        let Position { files: mut follower, memories }: Position<Follower, _> = stored.unwrap_or_default();
        self.memories = memories;
        let pattern = self.log.path.clone();
        while !self.stop.is_cancelled() {
            let now = clock::now();
            let error = match follower
                .poll(&pattern, now, &mut |chunk: Chunk, follower: &Follower| self.take(chunk, follower))
            {
                Err(Stop::Sink(refusal)) => return Err(refusal),
                Err(Stop::Unreadable(error)) => Some(error),
                Ok(files) => self.count_files(files, now),
            };
            if std::mem::take(&mut follower.moved) {
                self.submit(Vec::new(), &follower)?;
            }
            if self.reported.as_ref() != Some(&error) {
                self.runtime.block_on(
                    self.monitor.submit([Action::SourceHealth { source: self.log.name.clone(), error: error.clone() }]),
                )?;
                self.reported = Some(error);
            }
            self.runtime.block_on(self.monitor.source_read(self.log.name.clone(), now));
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    /// The error, if there has been no file for too long.
    fn count_files(&mut self, files: usize, now: Timestamp) -> Option<String> {
        self.monitor.health.sources.lock().entry(self.log.name.clone()).or_default().files = files;
        if files > 0 {
            self.last_had_files = now;
        }
        (now - self.last_had_files > MISSING_PATIENCE).then(|| format!("no file matches {}", self.log.path))
    }

    fn take(&mut self, chunk: Chunk, follower: &Follower) -> Result<(), Unavailable> {
        let (name, health, now) = (&self.log.name, &self.monitor.health, clock::now());
        let memory = self.memories.entry(chunk.stream.to_owned()).or_default();
        let (mut history, mut events, mut rejected) = (Vec::new(), Vec::new(), 0);
        let mut reject = |place: String, error: &str| {
            health.reject(name, format!("{} {place}", chunk.stream.display()), error);
            rejected += 1;
        };
        if chunk.dropped_line {
            reject(
                format!("at byte {}", chunk.offset),
                &format!("the line is longer than the limit of {} MiB", limits::LINE_BYTES >> 20),
            );
        }
        let zone = self.monitor.config().plan.zone.clone();
        for (index, event) in self.parser.read(chunk.lines, memory, now) {
            match (event, chunk.backlog) {
                (Ok(event), Some(backlog)) if is_history(&event, backlog, &zone, now) => {
                    history.extend(as_history(event, backlog))
                }
                (Ok(event), _) => events.push(event),
                (Err(error), _) => reject(format!("line {} after byte {}", index + 1, chunk.offset), &error),
            }
        }
        self.memories.retain(|_, memory| *memory != Memory::default());
        let count = history.len() + events.len();
        let batches = [(Origin::History(name.clone()), history), (Origin::Source(name.clone()), events)];
        let actions = batches
            .into_iter()
            .filter(|(_, events)| !events.is_empty())
            .map(|(origin, events)| Action::Events { origin, events });
        self.submit(actions.collect(), follower)?;

        health.accept(count);
        let mut sources = health.sources.lock();
        let status = sources.entry(name.clone()).or_default();
        status.lines += memchr::memchr_iter(b'\n', chunk.lines).count() as u64;
        (status.events, status.rejected) = (status.events + count as u64, status.rejected + rejected);
        status.last_event = (count > 0).then_some(now).or(status.last_event);
        Ok(())
    }

    fn submit(&self, mut actions: Vec<Action>, follower: &Follower) -> Result<(), Unavailable> {
        if self.stop.is_cancelled() {
            return Err(Unavailable);
        }
        let position =
            serde_json::to_string(&Position { files: follower, memories: &self.memories }).map_err(|_| Unavailable)?;
        actions.push(Action::Position { source: self.log.name.clone(), position });
        self.runtime.block_on(self.monitor.submit(actions))
    }
}

fn is_history(event: &Event, backlog: Backlog, zone: &Zone, now: Timestamp) -> bool {
    event.at().map_or(backlog.written.is_some(), |at| at.resolve(zone, now) < backlog.since)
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

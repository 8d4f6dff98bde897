//! Reads recorded files as one stream of arrivals in order of time, in memory that does not grow with them.

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::input::Input;
use super::matches::Matches;
use crate::cli::usage;
use crate::config::Config;
use crate::config::logs::Format;
use crate::model::{Event, Name, Origin, Plan, Stated, limits};
use crate::sources::events::{SentEvent, check_ahead};
use crate::sources::logs::formats::{self, Lines, ParsedEvent, Parser, ParserState};
use crate::time::{Span, Timestamp};

/// A line may stand this many places from where its time puts it.
const REORDER: usize = 20_000;
/// A time before 1980 is some other number that was read as epoch seconds.
const EARLIEST: Timestamp = Timestamp::from_millis(315_532_800_000);
const NO_DATE: &str = "the line has no date, and a replay cannot tell which day it was: log the date, or say where it is with `timestamp` or (?<time>…)";
const PROBLEMS_SHOWN: u64 = 20;
/// Smaller input is over before a progress bar could be read.
const LONG_INPUT: u64 = 8 << 20;

pub struct Arrival {
    pub time: Timestamp,
    pub origin: Origin,
    pub event: Event,
}

struct Recording {
    name: String,
    input: Input,
    has_ended: bool,
    /// Whether it is known yet if its lines give a year.
    is_year_checked: bool,
    memory: ParserState,
    waiting: VecDeque<Box<Arrival>>,
}

/// How to read the files as one of the config's logs.
pub struct AsLog {
    pub name: Name,
    pub parser: Parser,
    pub format: Format,
    pub from: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl AsLog {
    /// Settles the year of lines that give none: they are from the twelve months up to this.
    fn written_by(&self, file: &Input) -> Timestamp {
        let modified = file.modified.unwrap_or_else(crate::clock::now);
        match (self.from, self.until) {
            (None, None) => modified,
            (Some(from), None) => from + Span::from_days(300),
            // The file may go on past --until, and those lines are not last year's.
            (from, Some(until)) => {
                let earliest = from.unwrap_or(until - Span::from_days(180));
                modified.min(earliest + Span::from_days(360)).max(until)
            }
        }
    }

    /// The time that the first event is given, if its line has no year.
    fn guessed_time(&self, lines: &Lines) -> Option<Stated> {
        let first_time = |now| {
            let read = |bytes, memory: &mut ParserState| self.parser.read(&Lines { bytes, now, ..*lines }, memory);
            let mut memory = ParserState::default();
            let mut found = [lines.bytes, &[]].into_iter().flat_map(|bytes| read(bytes, &mut memory));
            found.find_map(|found| found.event.ok()?.at())
        };
        let (time, other) = (first_time(lines.now)?, first_time(lines.now - Span::from_days(800))?);
        let wall = |(Stated::Instant(time) | Stated::Local(time))| time;
        (wall(time) - wall(other) > Span::DAY).then_some(time)
    }
}

pub struct Recordings {
    log: Option<AsLog>,
    pub matches: Matches,
    files: Vec<Recording>,
    /// The time of each file's next arrival, with its index.
    fronts: BTreeSet<(Timestamp, usize)>,
    /// The files that are not among those yet.
    unfilled: Vec<usize>,
    /// The latest time that has been read.
    furthest: Option<Timestamp>,
    plan: Arc<Plan>,
    progress: ProgressBar,
    latest: Timestamp,
    usable: u64,
    skipped: u64,
    first_problem: Option<String>,
    out_of_order: u64,
}

impl Recordings {
    pub fn open(paths: &[PathBuf], config: &Config, log: Option<AsLog>, show_progress: bool) -> anyhow::Result<Self> {
        let style = ProgressStyle::with_template("{bar:40} {bytes}/{total_bytes}, {eta} left")?;
        let progress = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden()).with_style(style);
        let files = paths.iter().map(|path| {
            let input = Input::open(path, &progress)
                .map_err(|cause| usage(format!("cannot read {}: {cause}", path.display())))?;
            Ok(Recording {
                name: path.display().to_string(),
                input,
                has_ended: false,
                is_year_checked: false,
                memory: ParserState::default(),
                waiting: VecDeque::new(),
            })
        });
        let files = files.collect::<anyhow::Result<_>>()?;
        if show_progress && progress.length() > Some(LONG_INPUT) {
            progress.set_draw_target(ProgressDrawTarget::stderr());
        }
        Ok(Self {
            log,
            matches: Matches::default(),
            files,
            fronts: BTreeSet::new(),
            unfilled: (0..paths.len()).rev().collect(),
            furthest: None,
            plan: config.plan.clone(),
            progress,
            latest: Timestamp::MIN,
            usable: 0,
            skipped: 0,
            first_problem: None,
            out_of_order: 0,
        })
    }

    /// Hands `each` the arrivals up to `until`, while another thread reads on.
    pub fn play(&mut self, until: Timestamp, mut each: impl FnMut(Arrival) -> io::Result<()>) -> anyhow::Result<()> {
        const BATCH: usize = 1024;
        std::thread::scope(|scope| {
            let (sender, batches) = std::sync::mpsc::sync_channel::<anyhow::Result<Vec<Arrival>>>(4);
            scope.spawn(move || {
                loop {
                    let arrivals =
                        std::iter::from_fn(|| self.next().map(|next| next.filter(|it| it.time <= until)).transpose());
                    let batch: anyhow::Result<Vec<Arrival>> = arrivals.take(BATCH).collect();
                    let is_last = !batch.as_ref().is_ok_and(|batch| batch.len() == BATCH);
                    if sender.send(batch).is_err() || is_last {
                        break;
                    }
                }
            });
            batches.into_iter().try_for_each(|batch| Ok(batch?.into_iter().try_for_each(&mut each)?))
        })
    }

    /// When the first event arrived.
    pub fn beginning(&mut self) -> anyhow::Result<Option<Timestamp>> {
        self.fill()?;
        Ok(self.fronts.first().map(|(time, _)| *time))
    }

    fn fill(&mut self) -> anyhow::Result<()> {
        while let Some(index) = self.unfilled.pop() {
            while self.files[index].waiting.len() < REORDER / self.files.len().min(20) && !self.files[index].has_ended {
                self.read_chunk(index)
                    .map_err(|cause| usage(format!("cannot read {}: {cause}", self.files[index].name)))?;
            }
            self.fronts.extend(self.files[index].waiting.front().map(|arrival| (arrival.time, index)));
        }
        Ok(())
    }

    fn next(&mut self) -> anyhow::Result<Option<Arrival>> {
        self.fill()?;
        let Some((_, index)) = self.fronts.pop_first() else { return Ok(None) };
        self.unfilled.push(index);
        let Some(mut arrival) = self.files[index].waiting.pop_front() else { return Ok(None) };
        // The clock cannot go back, and the delay is the file's doing, so it says nothing of the sender's clock.
        if arrival.time < self.latest {
            self.out_of_order += 1;
            arrival.time = self.latest;
            if arrival.origin == Origin::Single {
                arrival.origin = Origin::Batch;
            }
        }
        self.latest = arrival.time;
        Ok(Some(*arrival))
    }

    fn read_chunk(&mut self, index: usize) -> io::Result<()> {
        let file = &mut self.files[index];
        let (first, bytes) = file.input.next_lines()?;
        file.has_ended = bytes.is_empty();
        let Some(log) = &self.log else {
            let text = encoding_rs::UTF_8.decode(&bytes).0;
            for (number, line) in (first..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
                self.take(index, number, self.parse(line));
            }
            return Ok(());
        };
        let lines = Lines { stream: Path::new(&file.name), bytes: &bytes, first, now: log.written_by(&file.input) };
        let (origin, found) = (Origin::Source(log.name.clone()), log.parser.read(&lines, &mut file.memory));
        if !file.is_year_checked && !found.is_empty() {
            file.is_year_checked = true;
            if let (None, None, Some(time)) = (log.from, log.until, log.guessed_time(&lines)) {
                let note = format!(
                    "warning: {} gives no year, so its first event is taken to be at {time}: if it was not, give --until",
                    file.name
                );
                self.progress.suspend(|| eprintln!("{note}"));
            }
        }
        for ParsedEvent { line, event } in found {
            self.matches.note(&self.files[index].name, line, &event);
            let arrival = event.and_then(|event| {
                let at = event.at().ok_or(NO_DATE)?;
                Ok(Arrival { time: self.resolve(&event, at), origin: origin.clone(), event })
            });
            self.take(index, line, arrival);
        }
        Ok(())
    }

    fn parse(&self, line: &str) -> Result<Arrival, String> {
        if line.len() > limits::LINE_BYTES {
            return Err(formats::too_long());
        }
        let written = SentEvent::parse(line.trim().trim_end_matches(','))?;
        let event = written.check(Timestamp::MAX)?;
        let time = self.resolve(
            &event,
            written
                .received_at()?
                .or(event.at())
                .ok_or("at: is missing: a recorded event needs `at` or `received_at`")?,
        );
        check_ahead(event.at(), time).map_err(|problem| format!("at: {problem}"))?;
        Ok(Arrival { time, origin: Origin::Single, event })
    }

    fn resolve(&self, event: &Event, time: Stated) -> Timestamp {
        let Stated::Local(wall) = time else { return time.resolve(&self.plan.zone, self.latest) };
        time.resolve(self.plan.zone_of(event), self.furthest.unwrap_or(wall - Span::DAY))
    }

    fn take(&mut self, index: usize, line: usize, arrival: Result<Arrival, String>) {
        let file = &mut self.files[index];
        let arrival = arrival.and_then(|arrival| match arrival.time {
            time if time < EARLIEST => Err(format!("its time reads as {time}: write a date, or epoch seconds")),
            _ => Ok(arrival),
        });
        match arrival {
            Ok(arrival) => {
                let is_last = file.waiting.back().is_none_or(|last| last.time <= arrival.time);
                let place = if is_last {
                    file.waiting.len()
                } else {
                    file.waiting.partition_point(|other| other.time <= arrival.time)
                };
                self.furthest = self.furthest.max(Some(arrival.time));
                file.waiting.insert(place, Box::new(arrival));
                self.usable += 1;
            }
            Err(problem) => {
                self.skipped += 1;
                if self.skipped <= PROBLEMS_SHOWN {
                    self.progress.suspend(|| eprintln!("{}:{line}: skipped: {problem}", file.name));
                }
                self.first_problem.get_or_insert(problem);
            }
        }
    }

    pub fn lines_read(&self) -> usize {
        self.files.iter().map(|file| file.input.lines_read).sum()
    }

    pub fn nothing_usable(&self) -> anyhow::Error {
        let lines = crate::model::text::counted(self.lines_read(), "line");
        usage(match (&self.log, &self.first_problem) {
            (Some(_), Some(problem)) => format!("no event in {lines}: {problem}"),
            (Some(log), None) => {
                format!("no event in {lines}: for log {}, check its {}", log.name, log.format.deciding_settings())
            }
            (None, _) => {
                format!("no event in {lines}: give files of events as JSON, or read them as a log with --log NAME")
            }
        })
    }

    /// The number of lines that were skipped.
    pub fn finish(&self) -> anyhow::Result<u64> {
        self.progress.finish_and_clear();
        if self.usable == 0 && self.skipped > 0 {
            return Err(self.nothing_usable());
        }
        if self.usable == 0 && self.lines_read() > 0 {
            eprintln!("warning: {}", self.nothing_usable());
        }
        if self.skipped > PROBLEMS_SHOWN {
            eprintln!("{} more lines were skipped", self.skipped - PROBLEMS_SHOWN);
        }
        if self.out_of_order > 0 {
            eprintln!(
                "warning: {} lines were far out of order and count as late, which can look like misses: sort the file by time",
                self.out_of_order
            );
        }
        Ok(self.skipped)
    }
}

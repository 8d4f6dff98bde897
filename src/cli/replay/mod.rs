//! `replay`: the leader's turn over recorded events, on a virtual clock.

mod input;
mod matches;
mod messages;
mod recording;
mod report;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use recording::{AsLog, Recordings};
use report::Report;
use serde::Serialize;

use super::{Format, usage};
use crate::config::{Config, choices};
use crate::engine::{AlertChange, Change};
use crate::model::{Action, HistoryEntry, Input, Name, Run, Stated};
use crate::sources::logs::formats::Parser;
use crate::time::{Span, Timestamp};
use crate::turn::{Checkpoint, Core, Turn};
use crate::views::AlertView;

#[derive(clap::Args)]
pub struct Args {
    /// The config file
    #[arg(short, long, env = "TICKWATCH_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// When to start watching [default: at the first event]
    #[arg(long, value_name = "TIME")]
    from: Option<Stated>,
    /// When to stop [default: at the last event]
    #[arg(long, value_name = "TIME")]
    until: Option<Stated>,
    /// An incident report, or a JSON line for each change of an alert
    #[arg(long, default_value = "text")]
    format: Format,
    /// Read the files as the config's log of this name, and show what matched
    #[arg(long, value_name = "NAME")]
    log: Option<String>,
    /// Files of events (JSON Lines or an array) or of log lines, each in order of time; `.gz` is unpacked, and `-` is standard input
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Line {
    at: Timestamp,
    #[serde(flatten)]
    alert: AlertView,
}

struct Replay<W> {
    core: Core,
    /// None for JSON.
    report: Option<Report>,
    /// How far one turn may go past a deadline. Reminders must go out on time, if anyone would get them.
    stride: Span,
    /// The first that ended.
    runs: Vec<(Name, Run)>,
    out: W,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let config = Config::load(args.config.as_deref())?;
    let resolve = |time: Stated| time.resolve(&config.plan.zone, Timestamp::default());
    let (from, until) = (args.from.map(resolve), args.until.map(resolve));
    if from.zip(until).is_some_and(|(from, until)| until < from) {
        return Err(usage("--until is before --from: swap them"));
    }
    let log = args.log.as_ref().map(|name| as_log(name, &config, from, until)).transpose()?;
    let mut recordings = Recordings::open(&args.files, &config, log, args.format == Format::Text)?;
    let start = from.or(recordings.beginning()?).ok_or_else(|| recordings.nothing_usable())?;
    let report = (args.format == Format::Text).then(|| Report::new(start, &config));
    let mut replay = Replay {
        core: Core::empty(config.clone().into(), start),
        report,
        stride: if config.receivers.is_empty() { Span::DAY } else { Span::MILLISECOND },
        runs: Vec::new(),
        out: io::BufWriter::new(io::stdout().lock()),
    };
    replay.turn(Turn::virtual_at(start))?;
    recordings.play(until.unwrap_or(Timestamp::MAX), |arrival| {
        if arrival.time < start {
            return Ok(());
        }
        replay.advance(arrival.time)?;
        let action = Action::Events { origin: arrival.origin, events: vec![arrival.event] };
        let inputs = vec![Input { received: arrival.time, action }];
        replay.turn(Turn { inputs, ..Turn::virtual_at(arrival.time) })
    })?;
    let end = until.unwrap_or(replay.core.engine.now());
    replay.advance(end + Span::MILLISECOND)?;
    let skipped = recordings.finish()?;
    if let Some(report) = replay.report {
        if args.log.is_some() {
            let open = replay
                .core
                .engine
                .jobs()
                .flat_map(|it| it.open_runs().iter().map(|run| (it.job.name.clone(), run.clone())));
            recordings.matches.write(
                recordings.lines_read(),
                replay.runs.into_iter().chain(open),
                &config.plan.zone,
                &mut replay.out,
            )?;
        }
        report.write(&replay.core.engine, end, skipped, &mut replay.out)?;
    }
    replay.out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn as_log(name: &str, config: &Config, from: Option<Timestamp>, until: Option<Timestamp>) -> anyhow::Result<AsLog> {
    let names: Vec<&str> = config.logs.iter().map(|log| log.name.as_str()).collect();
    let log = config.logs.iter().find(|log| log.name == name);
    let log = log.ok_or_else(|| usage(format!("the config has no log `{name}`: {}", choices(name, &names))))?;
    Ok(AsLog { name: log.name.clone(), parser: Parser::new(log, &config.plan), format: log.format, from, until })
}

impl<W: Write> Replay<W> {
    /// In strides, so that a long silence does not pile up effects.
    fn advance(&mut self, to: Timestamp) -> io::Result<()> {
        let (began, mut next_look) = (self.core.engine.now(), self.core.engine.now() + Span::DAY);
        while let Some(deadline) = self.core.next_deadline().filter(|deadline| *deadline < to) {
            // It looks at every job, so it is done less often as the silence goes on.
            if deadline > next_look {
                self.core.engine.expect_nothing_until(to);
                next_look = deadline + (deadline - began) / 4;
            }
            let now = to.min(deadline.max(self.core.engine.now()) + self.stride);
            self.turn(Turn { drained_at: Some(now), ..Turn::virtual_at(now) })?;
        }
        Ok(())
    }

    fn turn(&mut self, turn: Turn) -> io::Result<()> {
        let (now, events) = (turn.now, turn.inputs.len() as u64);
        self.core
            .turn(turn)
            .map_err(|panic| io::Error::other(format!("the replay failed at {now}: {}", panic.cause)))?;
        let (Checkpoint { history, notices, .. }, alerts) =
            (self.core.skip_checkpoint(), self.core.take_output().alerts);
        if let Some(report) = &mut self.report {
            report.add(events, alerts, &notices);
            for entry in history {
                if let HistoryEntry::Run { job, run, .. } = entry
                    && self.runs.len() < matches::SHOWN
                    && let Some(state) = self.core.engine.job_by_id(job)
                {
                    self.runs.push((state.job.name.clone(), run));
                }
            }
            return Ok(());
        }
        for AlertChange { at, alert, .. } in alerts.into_iter().filter(|change| change.change != Change::Updated) {
            serde_json::to_writer(
                &mut self.out,
                &Line { at, alert: AlertView::new(&alert, Default::default(), Default::default(), None) },
            )?;
            writeln!(self.out)?;
        }
        Ok(())
    }
}

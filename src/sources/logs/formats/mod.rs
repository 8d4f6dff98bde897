//! Turns a log's lines into events. What must be remembered between lines is stored with the log's position.

mod captures;
mod command;
mod cron;
mod cron_line;
mod framing;
mod header;
mod hosts;
mod layout;
mod line;
mod object;
mod owners;
mod quartz;
mod rules;
mod spring;
mod stamp;
mod systemd;
mod threads;

use std::sync::Arc;

use encoding_rs::Encoding;
use line::Line;
pub use line::{Lines, ParsedEvent};
pub use owners::conflicts;
use serde::{Deserialize, Serialize};

use crate::config::logs::{Format, Log};
use crate::model::{Event, Name, Plan, Stated, limits};
use crate::schedule::Zone;
use crate::sources::events::SentEvent;
use crate::time::Timestamp;

/// What a format remembers from one line of a stream to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ParserState {
    fragments: framing::Fragments,
    rules: rules::RulesState,
    cron: cron::CronState,
    systemd: systemd::SystemdState,
    /// The host whose discovered jobs have plain names. Every stream of a log has the same.
    #[serde(skip_serializing_if = "Option::is_none")]
    first_host: Option<Name>,
}

impl ParserState {
    /// Whether an event waits to see the lines after it, which may be its stack trace.
    pub fn is_holding(&self) -> bool {
        self.rules.is_holding()
    }
}

enum Reader {
    Events,
    Rules(Box<rules::Rules>),
    Cron(cron::Commands),
    Systemd(systemd::Units),
}

pub struct Parser {
    reader: Reader,
    encoding: &'static Encoding,
    zone: Option<Zone>,
    host: Option<Name>,
    plan: Arc<Plan>,
}

impl Parser {
    pub fn new(log: &Log, plan: &Arc<Plan>) -> Self {
        let reader = match log.format {
            Format::Events => Reader::Events,
            Format::Cron => Reader::Cron(cron::Commands::new(log, plan)),
            Format::Systemd => Reader::Systemd(systemd::Units::new(log, plan)),
            _ => Reader::Rules(rules::Rules::new(log, plan).into()),
        };
        let encoding = log.decoder().unwrap_or(encoding_rs::UTF_8);
        Self { reader, encoding, zone: log.timezone.clone(), host: log.host.clone(), plan: plan.clone() }
    }

    fn owners(&self) -> Option<&owners::Owners> {
        match &self.reader {
            Reader::Cron(commands) => Some(&commands.owners),
            Reader::Systemd(units) => Some(&units.owners),
            Reader::Events | Reader::Rules(_) => None,
        }
    }

    /// Takes up what a stream remembers of its whole log. Call it for each before a new stream is read.
    pub fn recall(&self, state: &ParserState) {
        if let Some((owners, host)) = self.owners().zip(state.first_host.as_ref()) {
            owners.first_host.get_or_init(|| host.clone());
        }
    }

    pub fn read(&self, lines: &Lines, state: &mut ParserState) -> Vec<ParsedEvent> {
        let (text, ..) = self.encoding.decode(lines.bytes);
        let mut found = Vec::new();
        let with_ends = match self.reader {
            Reader::Cron(_) => cron::HostsLoggingEnds::among(&text, lines.now),
            _ => cron::HostsLoggingEnds::default(),
        };
        self.recall(state);
        for (number, raw) in (lines.first..).zip(text.lines()) {
            let Some((text, framed_at)) = state.fragments.unframe(raw) else { continue };
            if text.len() > limits::LINE_BYTES {
                found.push(ParsedEvent { line: number, event: Err(too_long()) });
            } else if !text.trim_ascii().is_empty() {
                let line = Line { number, text: &text, framed_at };
                match &self.reader {
                    Reader::Events => found.push(ParsedEvent { line: number, event: event(&line) }),
                    Reader::Rules(rules) => rules.read(&line, lines, &mut state.rules, &mut found),
                    Reader::Cron(commands) => {
                        found.extend(commands.read(&line, lines.now, &with_ends, &mut state.cron))
                    }
                    Reader::Systemd(units) => units.read(&line, &mut state.systemd, &mut found),
                }
            }
        }
        if lines.bytes.is_empty() {
            state.rules.release(|_| true, &mut found);
        }
        state.first_host = self.owners().and_then(|owners| owners.first_host.get().cloned());
        let host = self.host.clone().or_else(|| framing::pod(lines.stream));
        for event in found.iter_mut().filter_map(|found| found.event.as_mut().ok()) {
            let (at, own_host, listed) = match event {
                Event::Job(event) => (&mut event.at, &mut event.host, hosts::listed_for(&self.plan, &event.job)),
                Event::Pool(sample) => (&mut sample.at, &mut sample.host, &[][..]),
            };
            let name = own_host.take().or_else(|| host.clone());
            // The engine knows a listed host only as the config spells it.
            let spelling =
                name.as_ref().and_then(|name| hosts::as_listed(listed, hosts::fuller(name, self.host.as_ref())));
            *own_host = spelling.cloned().or(name);
            if let Some((time, zone)) = at.zip(self.zone.as_ref()) {
                *at = Some(Stated::Instant(time.resolve(zone, lines.now)));
            }
        }
        found
    }
}

pub fn too_long() -> String {
    format!("the line is longer than the limit of {} MiB", limits::LINE_BYTES >> 20)
}

fn event(line: &Line) -> Result<Event, String> {
    let mut event = SentEvent::parse(line.text)?.check(Timestamp::MAX)?;
    match &mut event {
        Event::Job(event) => event.at = event.at.or(line.framed_at),
        Event::Pool(sample) => sample.at = sample.at.or(line.framed_at),
    }
    Ok(event)
}

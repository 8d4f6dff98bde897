//! Pairs a cron daemon's lines into runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::cron_line::{Entry, Message};
use super::framing::Fragments;
use super::owners::{Index, Owners};
use super::{Line, ParsedEvent, command, hosts};
use crate::config::logs::Log;
use crate::model::{Job, JobEvent, Name, Phase, Plan, Stated, Status, text};
use crate::schedule::Zone;
use crate::time::{Span, Timestamp};

const OPEN: usize = 1024;
/// How far a job's pid may be above its parent's, for output that names neither.
const PID_GAP: u32 = 16;

pub struct Commands {
    pub owners: Owners,
    jobs: Index,
    /// As BusyBox logs them.
    uncommented: Index,
    plan: Arc<Plan>,
    zone: Zone,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct OpenRun {
    job: Name,
    run_id: Name,
    host: Option<Name>,
    /// Of its user and masked command.
    print: u64,
    pid: u32,
    started: Timestamp,
    /// The process that reported its failure: itself, or the parent that will report its end.
    failed_by: Option<u32>,
    output: String,
}

/// The hosts whose cron logs ends. Debian's logs none by default. A line that names no host counts as the empty name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct HostsLoggingEnds(BTreeSet<Name>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CronState {
    open: Vec<OpenRun>,
    /// Since each daemon started.
    with_ends: HostsLoggingEnds,
    /// By host, why the command that BusyBox logs next did not start.
    errors: BTreeMap<Name, String>,
}

impl HostsLoggingEnds {
    /// Looks ahead, so that a host's first start is not taken for all that it will log.
    pub fn among(lines: &str, now: Timestamp) -> Self {
        let mut found = Self::default();
        for raw in lines.lines().filter(|line| line.contains("END (")) {
            let Some((text, framed_at)) = Fragments::default().unframe(raw) else { continue };
            if let Some(entry) = Entry::parse(&Line { number: 0, text: &text, framed_at }, now)
                && matches!(entry.message(), Some(Message::End { .. }))
            {
                found.0.insert(entry.host.unwrap_or_default());
            }
        }
        found
    }

    fn has(&self, host: &Option<Name>) -> bool {
        let host = host.as_deref().unwrap_or_default();
        self.0.contains(host) || self.0.iter().any(|known| hosts::fit(known, host).is_some())
    }

    fn remove(&mut self, host: &Option<Name>) {
        self.0.retain(|known| hosts::fit(known, host.as_deref().unwrap_or_default()).is_none());
    }
}

impl OpenRun {
    fn new(job: Name, entry: &Entry, pid: u32, print: u64, started: Timestamp) -> Self {
        let run_id = format!("{pid}@{}", started.secs()).into();
        Self { job, run_id, host: entry.host.clone(), print, pid, started, failed_by: None, output: String::new() }
    }

    fn event(&self, phase: Phase, message: &str) -> JobEvent {
        let mut event = JobEvent::new(self.job.clone(), phase);
        (event.run_id, event.host) = (Some(self.run_id.clone()), self.host.clone());
        if !message.is_empty() {
            event.details_mut().add_message(message);
        }
        event
    }

    /// None if it has failed already.
    fn fail(&mut self, reporter: u32, message: &str) -> Option<JobEvent> {
        let is_news = self.failed_by.replace(reporter).is_none();
        is_news.then(|| self.event(Phase::End(Status::Failure), message))
    }
}

impl CronState {
    fn on_host<'a>(&'a mut self, host: &'a Option<Name>) -> impl DoubleEndedIterator<Item = &'a mut OpenRun> {
        self.open.iter_mut().filter(|open| hosts::same(&open.host, host))
    }

    fn start(&mut self, open: OpenRun, will_end: bool) -> JobEvent {
        if !will_end {
            self.open.retain(|other| other.job != open.job || other.host != open.host);
        }
        if self.open.len() >= OPEN {
            let needless = self.open.iter().position(|other| !self.with_ends.has(&other.host));
            self.open.remove(needless.unwrap_or(0));
        }
        let event = open.event(if will_end { Phase::Start } else { Phase::OnlyStart }, "");
        self.open.push(open);
        event
    }

    fn end(&mut self, entry: &Entry, job_pid: Option<u32>, prints: [u64; 2]) -> Option<JobEvent> {
        self.with_ends.0.insert(entry.host.clone().unwrap_or_default());
        // Without the job's pid, the end is logged by its parent, whose own is just below.
        let distance = |open: &OpenRun| match (job_pid, open.failed_by) {
            (Some(pid), _) => (pid == open.pid).then_some(0),
            (None, Some(parent)) if parent != open.pid => (parent == entry.pid).then_some(0),
            (None, _) => Some(open.pid.wrapping_sub(entry.pid)),
        };
        let is_same = |open: &OpenRun| prints.contains(&open.print) && hosts::same(&open.host, &entry.host);
        let same = self.open.iter().enumerate().filter(|(_, open)| is_same(open));
        let (_, index) = same.filter_map(|(index, open)| Some((distance(open)?, index))).min()?;
        let open = self.open.remove(index);
        open.failed_by.is_none().then(|| open.event(Phase::End(Status::Success), &open.output))
    }

    fn output(&mut self, entry: &Entry, output: &str) -> Option<JobEvent> {
        let open = self.on_host(&entry.host).min_by_key(|open| open.pid.wrapping_sub(entry.pid))?;
        if open.pid.wrapping_sub(entry.pid) >= PID_GAP {
            return None;
        }
        // cronie's own words for a shell that cannot be run.
        if open.output.is_empty() && output.starts_with("execl: couldn't exec ") {
            return open.fail(entry.pid, output);
        }
        open.output = text::tail(&format!("{}{output}\n", open.output), 2000).into();
        None
    }
}

impl Commands {
    pub fn new(log: &Log, plan: &Arc<Plan>) -> Self {
        let jobs = Index::commands(plan, |command| command);
        Self {
            owners: Owners::new(log, plan, &jobs),
            jobs,
            uncommented: Index::commands(plan, command::without_comment),
            plan: plan.clone(),
            zone: log.timezone.clone().unwrap_or_else(|| plan.zone.clone()),
        }
    }

    /// The run that a start opens, if its command is a job's.
    fn open(
        &self,
        entry: &Entry,
        (user, pid, logged): (&str, u32, &str),
        candidates: &[Job],
        time: Timestamp,
        state: &CronState,
    ) -> Result<Option<OpenRun>, String> {
        let (masked, host) = (command::masked(logged), &entry.host);
        let print = command::fingerprint(user, &masked);
        let candidates = candidates.iter().filter(|job| job.rules.user.as_ref().is_none_or(|own| own == user));
        let just_started = |job: &Job| {
            let is_recent = |other: &OpenRun| time - other.started < Span::from_secs(30);
            state.open.iter().any(|other| other.job == job.name && other.host == *host && is_recent(other))
        };
        let mut job = None;
        // Commands that are written out with their secrets may differ in nothing else.
        if masked.contains(crate::mask::MASK) {
            let spelled = command::spelled(logged);
            let written = |job: &Job| self.plan.jobs.get(&job.name)?.rest.command.as_deref();
            let is_verbatim = |job: &&Job| written(job).is_some_and(|it| command::spelled(it) == spelled);
            job = self.owners.choose(candidates.clone().filter(is_verbatim), host, time, just_started)?;
        }
        if job.is_none() {
            job = self.owners.choose(candidates, host, time, just_started)?;
        }
        Ok(job.or_else(|| self.job_by_name(&masked, print, host)).map(|job| OpenRun::new(job, entry, pid, print, time)))
    }

    fn job_by_name(&self, masked: &str, print: u64, host: &Option<Name>) -> Option<Name> {
        let name = match command::label(masked) {
            Some(label) => label,
            // The wrapper reports for itself.
            None if masked.contains("tickwatch run ") => return None,
            None => command::program_name(masked, print),
        };
        self.owners.configured(&name, host).or_else(|| self.owners.discovered(&name, host))
    }

    /// `ahead` is from the lines around this one.
    pub(super) fn read(
        &self,
        line: &Line,
        now: Timestamp,
        ahead: &HostsLoggingEnds,
        state: &mut CronState,
    ) -> Option<ParsedEvent> {
        let entry = Entry::parse(line, now)?;
        let time = entry.at.map_or(now, |at| at.resolve(&self.zone, now));
        let event = self.event(&entry, time, ahead, state).transpose()?;
        let at = entry.at.map(|_| Stated::Instant(time));
        Some(ParsedEvent::of(line.number, event.map(|event| JobEvent { at, ..event })))
    }

    fn event(
        &self,
        entry: &Entry,
        time: Timestamp,
        ahead: &HostsLoggingEnds,
        state: &mut CronState,
    ) -> Result<Option<JobEvent>, String> {
        let (Some(message), host) = (entry.message(), &entry.host) else { return Ok(None) };
        Ok(match message {
            Message::Start { user, pid, command } => {
                let candidates = self.jobs.get(&command::masked(command));
                let open = self.open(entry, (user, pid.unwrap_or(entry.pid), command), candidates, time, state)?;
                let will_end = ahead.has(host) || state.with_ends.has(host);
                open.map(|open| state.start(open, will_end))
            }
            Message::End { user, pid, command } => {
                // A stored position may hold the print of a command that was not masked.
                let spellings = [command::masked(command), command::spelled(command)];
                state.end(entry, pid, spellings.map(|command| command::fingerprint(user, &command)))
            }
            Message::Exit { pid, code } => {
                let open = state.on_host(host).rfind(|open| open.pid == pid);
                let mut event = open.and_then(|open| open.fail(entry.pid, ""));
                if let Some(event) = &mut event {
                    event.details_mut().exit_code = code;
                }
                event
            }
            Message::SetupError => {
                let open = state.on_host(host).rfind(|open| open.pid == entry.pid && time - open.started < Span::HOUR);
                open.and_then(|open| open.fail(entry.pid, entry.text.trim_start_matches("(CRON) ")))
            }
            Message::Output(output) => state.output(entry, output),
            Message::DaemonStart => {
                state.with_ends.remove(host);
                None
            }
            Message::BusyBoxError => {
                if state.errors.len() < OPEN {
                    state.errors.insert(host.clone().unwrap_or_default(), text::clip(&entry.text, 200));
                }
                None
            }
            Message::BusyBoxStart { user, pid, command } => {
                let error = state.errors.remove(host.as_deref().unwrap_or_default());
                let error = error.or_else(|| (pid == 0).then(|| "crond could not start it".into()));
                let mut candidates = self.uncommented.get(&command::masked(command));
                if candidates.is_empty() {
                    candidates = self.uncommented.get(&command::masked(command::before_percent(command)));
                }
                match (self.open(entry, (user, pid, command), candidates, time, state)?, error) {
                    (Some(mut open), Some(error)) => open.fail(pid, &error),
                    (open, _) => open.map(|open| state.start(open, false)),
                }
            }
        })
    }
}

//! Reads a log by patterns: the user's own, and those that a format brings.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use regex::{Regex, RegexSet};
use serde::{Deserialize, Serialize};

use super::layout::{Layout, Record};
use super::spring::Uncaught;
use super::stamp::Stamp;
use super::threads::Threads;
use super::{Line, Lines, ParsedEvent, captures, quartz, spring, stamp};
use crate::config::logs::{Format, Log};
use crate::model::{JobEvent, Name, Phase, Plan, Status, limits, text};

/// How many lines of other threads may come between a run's end and the exception that it ended with.
const MOST_LINES_BETWEEN: u32 = 100;
pub const SUCCESS: Phase = Phase::End(Status::Success);
pub const FAILURE: Phase = Phase::End(Status::Failure);
const EVENT_WORDS: [(&str, Phase); 4] = [
    (r"(?i)^(start|started|starting|begin)$", Phase::Start),
    (r"(?i)^(end|ended|finish|finished|complete|completed|done|success|succeeded)$", SUCCESS),
    (r"(?i)^(fail|failed|failure|error)$", FAILURE),
    (r"(?i)^(skip|skipped)$", Phase::End(Status::Skipped)),
];
static TRACE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"^(\s|Caused by:|Traceback |[A-Za-z0-9_.$]*(Exception|Error)(:|$))").ok());

/// An end that waits for the lines after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PendingEnd {
    line: usize,
    event: JobEvent,
    thread: Option<Name>,
    /// Its line began with a time, so one that does not is part of it.
    stamped: bool,
    /// The lines since that were not part of it.
    passed: u32,
    /// The job of the run that last ended on its thread. If its trace names that one, it is no news.
    #[serde(default)]
    counted: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RulesState {
    threads: Threads,
    held: Vec<PendingEnd>,
}

impl RulesState {
    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn release(&mut self, mut due: impl FnMut(&mut PendingEnd) -> bool, found: &mut Vec<ParsedEvent>) {
        let is_news = |held: &PendingEnd| !held.event.job.is_empty() && held.counted.as_ref() != Some(&held.event.job);
        let released = self.held.extract_if(.., |held| due(held)).filter(is_news);
        found.extend(released.map(|held| ParsedEvent::of(held.line, Ok(held.event))));
    }
}

pub struct Rules {
    log: Log,
    plan: Arc<Plan>,
    layout: Layout,
    /// The first that matches decides.
    rules: Vec<(Regex, Phase)>,
    any: Option<RegexSet>,
}

impl Rules {
    pub fn new(log: &Log, plan: &Arc<Plan>) -> Self {
        let has_own = !log.start.is_empty() || !log.end.is_empty();
        let ready: Vec<(&str, Phase)> = match log.format {
            Format::Quartz => quartz::RULES.into(),
            Format::Spring => spring::rules(has_own, !log.end.is_empty()),
            Format::Json if !has_own => EVENT_WORDS.into(),
            _ => Vec::new(),
        };
        let start = if log.end.is_empty() { Phase::OnlyStart } else { Phase::Start };
        let own = [(&log.error, FAILURE), (&log.end, SUCCESS), (&log.start, start), (&log.logged_error, Phase::Error)];
        let own = own.into_iter().flat_map(|(patterns, phase)| patterns.iter().map(move |it| (it.0.clone(), phase)));
        let ready = ready.into_iter().filter_map(|(pattern, phase)| Some((Regex::new(pattern).ok()?, phase)));
        let rules: Vec<(Regex, Phase)> = ready.chain(own).collect();
        let any = RegexSet::new(rules.iter().map(|(regex, _)| regex.as_str())).ok();
        Self { log: log.clone(), plan: plan.clone(), layout: Layout::new(log), rules, any }
    }

    fn find<'a>(&'a self, text: &'a str) -> Option<(&'a Regex, Phase, &'a str)> {
        let candidates = self.any.as_ref().is_none_or(|any| any.is_match(text)).then_some(&self.rules)?;
        candidates.iter().find(|(regex, _)| regex.is_match(text)).map(|(regex, phase)| (regex, *phase, text))
    }

    pub(super) fn read(&self, line: &Line, lines: &Lines, state: &mut RulesState, found: &mut Vec<ParsedEvent>) {
        let text = text::plain(line.text);
        let record = self.layout.record(&text);
        let mut matched = record.readings().find_map(|text| self.find(text));
        let mut uncaught = None;
        if matched.is_some_and(|(regex, ..)| regex.as_str() == spring::UNCAUGHT) {
            uncaught = Uncaught::parse(&record, &text);
            if uncaught.is_none() {
                matched = None;
            }
        }
        if matched.is_none() && !state.is_holding() {
            return;
        }
        let stamp = stamp::leading(&text, self.log.timestamp.as_deref(), lines.now);
        let may_continue =
            record.object.is_none() && uncaught.is_none() && !matches!(matched, Some((_, Phase::Start | SUCCESS, _)));
        if let Some(held) = state.held.last_mut().filter(|held| held.passed == 0 && held.event.phase == FAILURE)
            && may_continue
            && stamp.is_none()
            && (held.stamped || TRACE.as_ref().is_some_and(|trace| trace.is_match(&text)))
        {
            return self.extend_trace(&mut held.event, &text);
        }
        let made = matched.map(|matched| self.event(matched, &record, stamp, line, lines));
        let thread = match &made {
            Some(Ok((_, thread))) => thread.clone(),
            _ => self.layout.values(&record).get("thread").map(|thread| Name::from(&**thread)),
        };
        // An `@Async` method says which job it is, whichever thread logged the start.
        let is_job = |name: &str| self.plan.jobs.contains_key(name) || state.threads.has_started(name);
        let method = uncaught.as_ref().and_then(|uncaught| uncaught.method);
        let named = method.and_then(|method| spring::job_of_method(method, is_job));
        // Most such methods are not jobs, so with no thread to go by, one fails only the job that is named for it.
        let is_stray = method.is_some() && named.is_none() && thread.is_none();
        let threw = |held: &PendingEnd| match (&uncaught, &made) {
            (Some(uncaught), Some(Ok((event, _)))) if held.event.phase == SUCCESS && !is_stray => {
                let is_same = named.as_ref().map_or(held.thread == thread, |job| *job == held.event.job);
                is_same && uncaught.could_follow(&held.event, event.at)
            }
            _ => false,
        };
        let amended = state.held.iter().rposition(threw).map(|index| state.held.remove(index).event);
        let due = |held: &mut PendingEnd| {
            held.passed += 1;
            held.event.phase != SUCCESS
                || held.passed > MOST_LINES_BETWEEN
                || (made.is_some() && (held.thread == thread || held.thread.is_none()))
        };
        state.release(due, found);
        let mut event = match made {
            Some(Ok((event, _))) => event,
            Some(Err(problem)) => return found.push(ParsedEvent::of(line.number, Err(problem))),
            None => return,
        };
        let mut counted = None;
        if let Some(ended) = amended {
            let details = event.details.take().unwrap_or_default();
            event = JobEvent { phase: FAILURE, ..ended };
            event.details_mut().absorb(*details);
        } else if uncaught.is_some() {
            event.job = named.unwrap_or(event.job);
            let mut paired = event.clone();
            let is_open = !is_stray && state.threads.follow(&mut paired, &thread);
            let has_failed = state.threads.take_failure(&paired.job, &thread);
            if is_open {
                event = paired;
            } else if has_failed {
                counted = Some(paired.job);
            }
        } else if !self.pair(&mut event, &thread, lines, &mut state.threads) {
            return;
        }
        if event.phase == FAILURE || (event.phase == SUCCESS && self.log.format == Format::Spring) {
            let trace = self.layout.values(&record).remove("stack_trace").unwrap_or_default();
            trace.lines().for_each(|frame| self.extend_trace(&mut event, frame));
            state.held.push(PendingEnd {
                line: line.number,
                event,
                thread,
                stamped: stamp.is_some(),
                passed: 0,
                counted,
            });
        } else {
            found.push(ParsedEvent::of(line.number, Ok(event)));
        }
    }

    /// The event of a line that matched, and its thread.
    fn event(
        &self,
        (regex, phase, matched): (&Regex, Phase, &str),
        record: &Record,
        stamp: Option<Stamp>,
        line: &Line,
        lines: &Lines,
    ) -> Result<(JobEvent, Option<Name>), String> {
        let mut values = self.layout.values(record);
        let captured = regex.captures(matched);
        let value = |name| Some((name, Cow::Borrowed(captured.as_ref()?.name(name)?.as_str().trim())));
        values.extend(regex.capture_names().flatten().filter_map(value).filter(|(_, value)| !value.is_empty()));
        let mut event = JobEvent::new(self.log.job.clone().unwrap_or_default(), phase);
        for (name, value) in &values {
            captures::apply(&mut event, name, value).map_err(|problem| format!("{name}: {problem}"))?;
        }
        let format = self.log.timestamp.as_deref();
        let stamp = match (values.get("time"), format) {
            (Some(time), _) => {
                Some(stamp::whole(time, format, lines.now).map_err(|problem| format!("time: {problem}"))?)
            }
            (None, Some(format)) if stamp.is_none() && line.framed_at.is_none() => {
                return Err(stamp::mismatch(matched, format));
            }
            (None, _) => stamp,
        };
        event.at = stamp.and_then(Stamp::dated).or(line.framed_at);
        if self.log.format == Format::Quartz {
            quartz::complete(&mut event, matched, &self.plan);
        }
        let went_wrong = matches!(event.phase, FAILURE | Phase::Error);
        let is_captured = captured.as_ref().is_some_and(|it| it.name("message").is_some());
        match values.get("message") {
            Some(message) if went_wrong || is_captured => event.details_mut().add_message(message),
            None if went_wrong => event.details_mut().add_message(&record.text),
            _ => {}
        }
        if event.job.is_empty() && matches!(phase, Phase::Start | Phase::OnlyStart) {
            return Err("job: the line names none: capture it with (?<job>…), map it in `fields`, or set `job`".into());
        }
        Ok((event, values.get("thread").map(|thread| Name::from(&**thread))))
    }

    /// False if the line adds nothing.
    fn pair(&self, event: &mut JobEvent, thread: &Option<Name>, lines: &Lines, threads: &mut Threads) -> bool {
        match event.phase {
            // With both of Quartz's plugins on, each run is said to start twice.
            Phase::Start
                if self.log.format == Format::Quartz && thread.is_some() && threads.is_running(thread, &event.job) =>
            {
                false
            }
            Phase::Start | Phase::OnlyStart => {
                threads.start(event, thread, lines.stream);
                true
            }
            _ => threads.follow(event, thread),
        }
    }

    /// A message keeps its end, but a trace says most at its head and in its causes, so its frames stop early.
    fn extend_trace(&self, event: &mut JobEvent, line: &str) {
        if event.job.is_empty() {
            event.job = spring::job_in_frame(line, &self.plan).unwrap_or_default();
        }
        let details = event.details_mut();
        let room = if line.starts_with("\tat ") { limits::MESSAGE_BYTES * 3 / 4 } else { limits::MESSAGE_BYTES };
        if details.message.len() + line.len() < room {
            details.add_message(line);
        }
    }
}

//! Works out one task's runs from two polls. Spring keeps only the start and outcome of the latest.

use serde::{Deserialize, Serialize};

use super::metrics::{Timer, Totals};
use super::tasks::{Exception, Execution, Progress, Task};
use crate::model::{JobEvent, Phase, Stated, Status};
use crate::time::{Span, Timestamp};

const RESTARTED: &str = "The application restarted before the run was seen to end.";
const OUTCOME_UNSEEN: &str = "It ended between two polls, and its outcome is unknown.";

/// What the last poll showed of a task.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct LastPoll {
    started: Option<Timestamp>,
    running: bool,
    overdue: bool,
    next: Option<Timestamp>,
    /// The timer's totals when a run was last reported as ended.
    totals: Totals,
}

/// The times of two polls, by the application's clock.
#[derive(Clone, Copy)]
pub struct Between {
    pub before: Timestamp,
    pub now: Timestamp,
}

#[derive(Default)]
pub struct Change {
    /// Each with the start of its run.
    pub events: Vec<(Timestamp, JobEvent)>,
    pub unseen_through: Option<Timestamp>,
    /// Two polls found it overdue for the same run.
    pub is_waiting: bool,
}

impl Change {
    fn tell(&mut self, task: &Task, phase: Phase, started: Timestamp, at: Timestamp) -> &mut JobEvent {
        let run_id = Some(started.millis().to_string().into());
        let event = JobEvent { at: Some(Stated::Instant(at)), run_id, ..JobEvent::new(task.job.clone(), phase) };
        let index = self.events.len();
        self.events.push((started, event));
        &mut self.events[index].1
    }
}

impl LastPoll {
    pub fn has_run(&self) -> bool {
        self.started.is_some()
    }

    fn open_since(&self) -> Option<Timestamp> {
        if self.running { self.started } else { None }
    }

    /// Whether the application has lost what it knew of the task.
    pub fn is_forgotten(&self, task: &Task) -> bool {
        // The next time jitters, so only a leap shows that a fire time has passed.
        let has_moved_on = self.next.is_some_and(|next| task.next > Some(next + Span::SECOND));
        (self.started.is_some() || has_moved_on) && task.last.is_none() && task.next.is_some()
    }

    /// Fails the open run, and begins afresh.
    pub fn restart(&mut self, task: &Task, polls: Between, change: &mut Change) {
        if let Some(started) = self.open_since() {
            let end = change.tell(task, Phase::End(Status::Failure), started, polls.before.max(started));
            end.details_mut().add_message(RESTARTED);
        }
        *self = Self::default();
    }

    /// The latest run as far as a timer reveals it, for Boot 3.2 and 3.3.
    pub fn infer(&self, timer: &Timer, now: Timestamp) -> Option<Execution> {
        let (ended, open) = (timer.totals.since(self.totals), self.open_since());
        // Placed just before the open run, one from long ago would look like a second run of its fire time.
        let is_of_unknown_age = timer.is_running && !self.has_run();
        let (Some(mean), false) = (ended.mean(), is_of_unknown_age) else {
            let started = open.unwrap_or(now - timer.running_for);
            return timer.is_running.then_some(Execution { started, status: Progress::Started, exception: None });
        };
        let exception =
            (ended.failures >= ended.runs).then(|| Exception { class: timer.exceptions.join(" or "), message: None });
        let status = if exception.is_some() { Progress::Error } else { Progress::Success };
        Some(Execution { started: open.unwrap_or(now - timer.running_for - mean), status, exception })
    }

    pub fn follow(&mut self, task: &Task, totals: Option<Totals>, polls: Between, change: &mut Change) {
        let is_running = task.last.as_ref().is_some_and(|last| last.status == Progress::Started);
        let was_overdue = std::mem::replace(&mut self.overdue, task.next.is_none() && !is_running);
        self.next = task.next;
        let is_news = |last: &&Execution| Some(last.started) != self.started || is_running != self.running;
        let Some(last) = task.last.as_ref().filter(is_news) else {
            change.is_waiting = was_overdue && self.overdue;
            // It is in its initial delay.
            if task.last.is_none() && task.next.is_some() && task.schedule.cron.is_none() {
                change.unseen_through = Some(polls.now);
            }
            return;
        };
        let ended = totals.map(|totals| totals.since(self.totals)).unwrap_or_default();
        let open = self.open_since();
        let overtaken = open.filter(|started| *started != last.started);
        if let Some(started) = overtaken {
            let status = earlier_outcome(ended, last.status);
            let at = polls.before.min(last.started).max(started);
            let end = change.tell(task, Phase::End(status), started, at);
            if status == Status::Skipped {
                end.details_mut().add_message(OUTCOME_UNSEEN);
            }
        }
        if is_running {
            change.tell(task, Phase::Start, last.started, last.started);
        } else {
            // A mean that holds the long run before would make this one look slow.
            let measured = exact_duration(task, last).or(ended.mean().filter(|_| overtaken.is_none()));
            let at_least = (open == Some(last.started)).then(|| (polls.before - last.started).max(Span::ZERO));
            end(task, last, measured.max(at_least), change);
        }
        // Other runs may have come before this one, and fire times may have passed during it.
        change.unseen_through = Some(if task.next.is_some() { polls.now } else { last.started });
        (self.started, self.running) = (Some(last.started), is_running);
        self.totals = totals.unwrap_or(self.totals);
    }
}

fn end(task: &Task, run: &Execution, duration: Option<Span>, change: &mut Change) {
    let status = if run.status == Progress::Error { Status::Failure } else { Status::Success };
    let end = change.tell(task, Phase::End(status), run.started, run.started + duration.unwrap_or_default());
    end.duration = duration;
    if let Some(Exception { class, message }) = &run.exception {
        let text = message.as_ref().map_or_else(|| class.clone(), |message| format!("{class}: {message}"));
        end.details_mut().add_message(&text);
    }
}

/// A fixed delay counts from the end, so the next time gives the end away.
fn exact_duration(task: &Task, run: &Execution) -> Option<Span> {
    Some((task.next? - task.schedule.fixed_delay? - run.started).max(Span::ZERO))
}

/// The outcome of the runs that ended before the latest, if they all had the same.
fn earlier_outcome(ended: Totals, latest: Progress) -> Status {
    let runs = ended.runs.saturating_sub((latest != Progress::Started).into());
    match ended.failures.saturating_sub((latest == Progress::Error).into()) {
        _ if runs == 0 => Status::Skipped,
        0 => Status::Success,
        failures if failures >= runs => Status::Failure,
        _ => Status::Skipped,
    }
}

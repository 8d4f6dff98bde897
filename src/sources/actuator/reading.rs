//! Turns one look at an application into actions, given what the look before found.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::metrics::Metrics;
use super::runs::{Between, Change, Seen};
use super::tasks::{self, Task};
use crate::config::actuator::Actuator;
use crate::model::{
    Action, Concurrency, Event, JobEvent, JobSettings, Name, Origin, Phase, PoolSample, Registration, Stated, limits,
};
use crate::sources::polled::Poll;
use crate::time::{Span, Timestamp};

/// The header is cut to whole seconds, and servers reuse one for up to a second more.
const DATE_LAG: Span = Span::from_secs(2);

/// What the application answered.
pub struct Look {
    pub asked: Timestamp,
    pub answered: Timestamp,
    /// Its `Date` header.
    pub date: Option<Timestamp>,
    pub tasks: String,
    /// Empty if it exposes none.
    pub metrics: Result<String, String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Memory {
    /// By the application's clock.
    polled: Option<Timestamp>,
    jobs_print: u64,
    process_start: Option<u64>,
    /// For each job, one for each of its schedules.
    seen: BTreeMap<Name, Vec<Seen>>,
    stall: Option<Stall>,
}

/// Every scheduler thread is held, and no run has ended since this time.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Stall {
    since: Timestamp,
    completed: u64,
}

/// What the tasks did between two polls.
#[derive(Default)]
struct Findings {
    events: Vec<(Timestamp, JobEvent)>,
    unseen: Vec<Action>,
    /// The tasks that wait for a thread, if this version of Boot tells.
    waiting: Option<u32>,
}

impl Memory {
    fn followed_by_timers(&self, tasks: &[Task]) -> bool {
        let has_run = |task: &Task| self.seen.get(&task.job).is_some_and(|seen| seen.iter().any(Seen::has_run));
        !shows_runs(tasks) && tasks.iter().any(has_run)
    }
}

/// From Boot 3.4.
fn shows_runs(tasks: &[Task]) -> bool {
    tasks.iter().any(|task| task.next.is_some() || task.last.is_some())
}

impl Look {
    /// The least that the application's clock can be off by.
    fn clock_offset(&self) -> Option<Span> {
        self.date.map(|date| Span::ZERO.max(date - self.answered).min(date + DATE_LAG - self.asked))
    }
}

pub fn read(
    source: &Name,
    interval: Span,
    settings: &Actuator,
    look: &Look,
    position: Option<&str>,
) -> Result<Poll, String> {
    let (tasks, host) = (tasks::parse(&look.tasks)?, settings.host());
    let before: Memory = position.and_then(|position| serde_json::from_str(position).ok()).unwrap_or_default();
    let metrics = match &look.metrics {
        Ok(text) => Metrics::parse(text),
        // To carry on would be to stop watching these jobs and tell nobody.
        Err(error) if before.followed_by_timers(&tasks) => {
            return Err(format!("{error}; before Boot 3.4, nothing else shows the runs"));
        }
        Err(_) => Metrics::default(),
    };
    let now = look.asked + look.clock_offset().unwrap_or_default();
    let jobs = jobs(&tasks, settings);
    let mut memory = Memory {
        polled: Some(now),
        jobs_print: xxhash_rust::xxh3::xxh3_64(&serde_json::to_vec(&jobs).unwrap_or_default()),
        process_start: metrics.process_start,
        seen: BTreeMap::new(),
        stall: stall(&metrics, settings, tasks.len(), before.stall, now),
    };
    let Findings { mut events, unseen, waiting } = follow(tasks, &metrics, &before, &mut memory, interval, now);
    // A start pushes the holder before it off a full pool, so the runs that still hold a thread go last.
    events.sort_by_key(|(started, event)| (event.phase == Phase::Start, *started));
    let runs = events.into_iter().map(|(_, event)| Event::Job(JobEvent { host: Some(host.clone()), ..event }));
    let origin = if before.polled.is_some() { Origin::Source } else { Origin::History };

    let mut actions = Vec::new();
    if memory.jobs_print != before.jobs_print {
        actions.push(Action::Discovered { source: source.clone(), jobs });
    }
    let samples = samples(&metrics, settings, waiting, now);
    for (origin, events) in [(Origin::Source(source.clone()), samples), (origin(source.clone()), runs.collect())] {
        actions.extend((!events.is_empty()).then_some(Action::Events { origin, events }));
    }
    actions.extend(unseen);
    actions.extend(look.clock_offset().map(|offset| Action::Clock { host, offset }));
    Ok(Poll { actions, position: serde_json::to_string(&memory).ok(), has_more: false })
}

/// A method with several schedules is judged by the first.
fn jobs(tasks: &[Task], settings: &Actuator) -> Vec<(Name, Registration)> {
    let job = |task: &Task| {
        let settings = JobSettings {
            timezone: settings.timezone.clone(),
            pool: Some(settings.pool(&settings.scheduler)),
            // Spring works out a task's next time only after its run.
            concurrency: Some(Concurrency::Skip),
            ..task.schedule.clone()
        };
        (task.job.clone(), settings.into())
    };
    tasks.chunk_by(|a, b| a.job == b.job).filter_map(<[Task]>::first).map(job).collect()
}

fn stall(metrics: &Metrics, settings: &Actuator, tasks: usize, before: Option<Stall>, now: Timestamp) -> Option<Stall> {
    let pool = metrics.executors.get(settings.scheduler.as_str())?;
    let lasting = before.filter(|stall| stall.completed == pool.completed);
    let is_full = pool.active >= pool.size.max(1) && tasks > pool.size as usize;
    is_full.then(|| lasting.unwrap_or(Stall { since: now, completed: pool.completed }))
}

fn follow(
    tasks: Vec<Task>,
    metrics: &Metrics,
    before: &Memory,
    memory: &mut Memory,
    interval: Span,
    now: Timestamp,
) -> Findings {
    let shows_runs = shows_runs(&tasks);
    let is_new_process = before.process_start.zip(memory.process_start).is_some_and(|(old, new)| old != new);
    let polls = Between { before: before.polled.unwrap_or(now), now };
    let mut findings = Findings { waiting: shows_runs.then_some(0), ..Findings::default() };
    for mut task in tasks {
        let siblings = memory.seen.entry(task.job.clone()).or_default();
        let is_first = siblings.is_empty();
        let mut seen =
            before.seen.get(&task.job).and_then(|seen| seen.get(siblings.len())).copied().unwrap_or_default();
        let (timer, mut change) = (metrics.timer(&task.job), Change::default());
        let restarted = is_new_process || seen.is_forgotten(&task);
        if restarted {
            seen.restart(&task, polls, &mut change);
        }
        match timer {
            _ if shows_runs => seen.follow(&task, timer.map(|timer| timer.totals), polls, &mut change),
            // A method's schedules share one timer.
            Some(timer) if is_first => {
                task.last = seen.infer(timer, now);
                seen.follow(&task, Some(timer.totals), polls, &mut change);
                change.unseen_through = change.unseen_through.map(|_| now);
            }
            // Nothing tells of its runs, but it can have had none during a stall.
            _ => change.unseen_through = Some(memory.stall.map_or(now, |stall| stall.since)),
        }
        siblings.push(seen);
        // The old process may have lived until just before the next poll.
        let through = change.unseen_through.max(restarted.then(|| now.min(polls.before + interval)));
        findings.unseen.extend(through.filter(|_| is_first).map(|through| Action::Unseen {
            job: task.job,
            through,
            source: None,
        }));
        findings.waiting = findings.waiting.map(|waiting| waiting + u32::from(change.is_waiting));
        findings.events.append(&mut change.events);
    }
    findings
}

fn samples(metrics: &Metrics, settings: &Actuator, waiting: Option<u32>, now: Timestamp) -> Vec<Event> {
    let samples = metrics.executors.iter().filter(|(_, executor)| executor.size > 0).filter_map(|(bean, executor)| {
        Some(Event::Pool(PoolSample {
            pool: Some(settings.pool(bean)).filter(|pool| limits::check_name(pool).is_ok())?,
            host: Some(settings.host()),
            at: Some(Stated::Instant(now)),
            size: Some(executor.size),
            active: executor.active,
            queued: if settings.scheduler == bean.as_str() { waiting } else { Some(executor.backlog()?) },
            ..PoolSample::default()
        }))
    });
    samples.collect()
}

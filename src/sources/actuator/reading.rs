//! Turns one look at an application into actions, given what the look before found.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::metrics::Metrics;
use super::runs::{Between, Change, LastPoll};
use super::tasks::{self, Task};
use crate::config::actuator::Actuator;
use crate::model::{
    Action, Concurrency, Event, Inventory, JobEvent, JobSettings, ListedJob, Name, Origin, Phase, PoolSample, Presence,
    Reporter, Stated, limits, text,
};
use crate::sources::polled::Poll;
use crate::time::{Span, Timestamp};

/// The header is cut to whole seconds, and servers reuse one for up to a second more.
const DATE_LAG: Span = Span::from_secs(2);
/// The application of the sources that name none and show none. They may be replicas, so they share their jobs.
pub const UNNAMED: &str = "actuator";

/// What the application answered.
pub struct Responses {
    /// When this tickwatch began to poll it.
    pub watched_since: Timestamp,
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
struct Position {
    /// By the application's clock.
    polled: Option<Timestamp>,
    /// Of the inventory as it was last sent.
    inventory_print: u64,
    application: Option<Name>,
    instance: Option<Name>,
    process_start: Option<u64>,
    /// For each job, one for each of its schedules.
    seen: BTreeMap<Name, Vec<LastPoll>>,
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
    /// The ends of the runs that a restart cut short.
    cut_short: Vec<(Timestamp, JobEvent)>,
    events: Vec<(Timestamp, JobEvent)>,
    /// Jobs that may have had runs that no poll saw, and up to when.
    unseen: Vec<(Name, Timestamp)>,
    /// The tasks that wait for a thread, if this version of Boot tells.
    waiting: Option<u32>,
}

impl Position {
    fn reporter(&self) -> Option<Box<Reporter>> {
        Some(Box::new(Reporter { application: self.application.clone()?, instance: self.instance.clone() }))
    }

    /// Without the process's start time, it shows in a task that has forgotten its runs.
    fn has_restarted(&self, metrics: &Metrics, tasks: &[Task]) -> bool {
        if let (Some(old), Some(new)) = (self.process_start, metrics.process_start) {
            return old != new;
        }
        tasks.chunk_by(|a, b| a.job == b.job).any(|schedules| {
            let seen = self.seen.get(&schedules[0].job).into_iter().flatten();
            seen.zip(schedules).any(|(seen, task)| seen.is_forgotten(task))
        })
    }

    fn followed_by_timers(&self, tasks: &[Task]) -> bool {
        let has_run = |task: &Task| self.seen.get(&task.job).is_some_and(|seen| seen.iter().any(LastPoll::has_run));
        !shows_runs(tasks) && tasks.iter().any(has_run)
    }
}

/// From Boot 3.4.
fn shows_runs(tasks: &[Task]) -> bool {
    tasks.iter().any(|task| task.next.is_some() || task.last.is_some())
}

impl Responses {
    /// The least that the application's clock can be off by.
    fn clock_offset(&self) -> Option<Span> {
        self.date.map(|date| Span::ZERO.max(date - self.answered).min(date + DATE_LAG - self.asked))
    }
}

pub fn read(
    source: &Name,
    interval: Span,
    settings: &Actuator,
    responses: &Responses,
    stored: Option<&str>,
) -> Result<Poll, String> {
    let (tasks, host) = (tasks::parse(&responses.tasks)?, settings.host());
    let before: Position = stored.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
    let metrics = match &responses.metrics {
        Ok(text) => Metrics::parse(text),
        // To carry on would be to stop watching these jobs and tell nobody.
        Err(error) if before.followed_by_timers(&tasks) => {
            return Err(format!("{error}; before Boot 3.4, nothing else shows the runs"));
        }
        Err(_) => Metrics::default(),
    };
    let now = responses.asked + responses.clock_offset().unwrap_or_default();
    // What `/prometheus` has once shown holds while it fails.
    let application = settings.application.clone().or(metrics.application()).or(before.application.clone());
    let application = application.unwrap_or(UNNAMED.into());
    let instance = match &before.instance {
        Some(instance) if !before.has_restarted(&metrics, &tasks) => instance.clone(),
        _ => format!("{}-{}", text::clip(source, 100), responses.asked.millis()).into(),
    };
    let inventory = Inventory {
        sender: Default::default(),
        application: application.clone(),
        instance: instance.clone(),
        host: Some(host.clone()),
        presence: Presence::Polled(source.clone()),
        exclusive: false,
        jobs: jobs(&tasks, settings),
    };
    let printed = serde_json::to_vec(&(&inventory, responses.watched_since)).unwrap_or_default();
    let mut position = Position {
        polled: Some(now),
        inventory_print: xxhash_rust::xxh3::xxh3_64(&printed),
        application: Some(application),
        instance: Some(instance),
        process_start: metrics.process_start.or(before.process_start),
        seen: BTreeMap::new(),
        stall: stall(&metrics, settings, tasks.len(), before.stall, now),
    };
    let Findings { cut_short, mut events, unseen, waiting } =
        follow(tasks, &metrics, &before, &mut position, interval, now);
    // A start pushes the holder before it off a full pool, so the runs that still hold a thread go last.
    events.sort_by_key(|(started, event)| (event.phase == Phase::Start, *started));
    let reported = |events: Vec<(Timestamp, JobEvent)>, by: &Position| -> Vec<Event> {
        let signed = |(_, event)| Event::Job(JobEvent { host: Some(host.clone()), reporter: by.reporter(), ..event });
        events.into_iter().map(signed).collect()
    };
    let batch = |origin, events: Vec<Event>| (!events.is_empty()).then_some(Action::Events { origin, events });
    let live = Origin::Source(source.clone());
    let origin = if before.polled.is_some() { live.clone() } else { Origin::History(source.clone()) };

    // Before the new instance is known, which would make those runs lost, and not failed.
    let mut actions = Vec::from_iter(batch(live.clone(), reported(cut_short, &before)));
    if position.inventory_print != before.inventory_print {
        actions.push(Action::Inventory(inventory.into()));
    }
    actions.extend(batch(live, samples(&metrics, settings, &position, waiting, now)));
    actions.extend(batch(origin, reported(events, &position)));
    actions.extend(unseen.into_iter().map(|(job, through)| Action::Unseen {
        job,
        through,
        source: Some(source.clone()),
    }));
    actions.extend(responses.clock_offset().map(|offset| Action::Clock { host, offset }));
    Ok(Poll { actions, position: serde_json::to_string(&position).ok(), has_more: false })
}

/// A method with several schedules is judged by the first, and the others' runs may come at any time.
fn jobs(tasks: &[Task], settings: &Actuator) -> Vec<ListedJob> {
    let job = |schedules: &[Task]| {
        let task = &schedules[0];
        let settings = JobSettings {
            timezone: settings.timezone.clone(),
            pool: Some(settings.pool(&settings.scheduler)),
            // Spring works out a task's next time only after its run.
            concurrency: Some(if schedules.len() == 1 { Concurrency::Skip } else { Concurrency::Allow }),
            ..task.schedule.clone()
        };
        ListedJob { name: task.job.clone(), settings: settings.into(), ..ListedJob::default() }
    };
    tasks.chunk_by(|a, b| a.job == b.job).map(job).collect()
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
    before: &Position,
    position: &mut Position,
    interval: Span,
    now: Timestamp,
) -> Findings {
    let shows_runs = shows_runs(&tasks);
    let is_new_process = before.process_start.zip(position.process_start).is_some_and(|(old, new)| old != new);
    let polls = Between { before: before.polled.unwrap_or(now), now };
    let mut findings = Findings { waiting: shows_runs.then_some(0), ..Findings::default() };
    for mut task in tasks {
        let siblings = position.seen.entry(task.job.clone()).or_default();
        let is_first = siblings.is_empty();
        let mut seen =
            before.seen.get(&task.job).and_then(|seen| seen.get(siblings.len())).copied().unwrap_or_default();
        let (timer, mut change) = (metrics.timer(&task.job), Change::default());
        let restarted = is_new_process || seen.is_forgotten(&task);
        if restarted {
            seen.restart(&task, polls, &mut change);
            findings.cut_short.append(&mut change.events);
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
            _ => change.unseen_through = Some(position.stall.map_or(now, |stall| stall.since)),
        }
        siblings.push(seen);
        // The old process may have lived until just before the next poll.
        let through = change.unseen_through.max(restarted.then(|| now.min(polls.before + interval)));
        if is_first {
            findings.unseen.extend(through.map(|through| (task.job, through)));
        }
        findings.waiting = findings.waiting.map(|waiting| waiting + u32::from(change.is_waiting));
        findings.events.append(&mut change.events);
    }
    findings
}

fn samples(
    metrics: &Metrics,
    settings: &Actuator,
    position: &Position,
    waiting: Option<u32>,
    now: Timestamp,
) -> Vec<Event> {
    let samples = metrics.executors.iter().filter(|(_, executor)| executor.size > 0).filter_map(|(bean, executor)| {
        Some(Event::Pool(PoolSample {
            pool: Some(settings.pool(bean)).filter(|pool| limits::check_name(pool).is_ok())?,
            host: Some(settings.host()),
            at: Some(Stated::Instant(now)),
            size: Some(executor.size),
            active: executor.active,
            queued: if settings.scheduler == bean.as_str() { waiting } else { Some(executor.backlog()?) },
            reporter: position.reporter(),
            ..PoolSample::default()
        }))
    });
    samples.collect()
}

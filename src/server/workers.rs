//! The tasks that only the judging process runs: couriers, sources and retention.

use std::time::Duration;

use compact_str::format_compact;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::supervisor::{self, Supervisor};
use super::{config_alarm, log_reader, poller};
use crate::config::Config;
use crate::config::logs::Log;
use crate::config::receivers::Receiver;
use crate::config::sources::Source;
use crate::model::Name;
use crate::monitor::Monitor;
use crate::notify::{courier, digest, heartbeat};
use crate::schedule::Cron;
use crate::secret::Secret;
use crate::time::Span;

/// How long a stopping worker may take to finish what it is sending.
const WIND_DOWN: Duration = Duration::from_secs(3);

/// A worker is restarted when, and only when, its task changes.
#[derive(Clone, PartialEq)]
enum Task {
    Courier(Box<Receiver>),
    Log(Box<Log>),
    Poll(Box<Source>),
    Digest(Box<Receiver>, Cron),
    Heartbeat(Secret),
    Retention(Span),
    ConfigAlarm,
}

impl Task {
    fn name(&self) -> Name {
        match self {
            Self::Courier(receiver) => format_compact!("courier {}", receiver.name),
            Self::Log(log) => format_compact!("log reader {}", log.name),
            Self::Poll(source) => format_compact!("poller {}", source.name),
            Self::Digest(receiver, _) => format_compact!("digest worker {}", receiver.name),
            Self::Heartbeat(_) => "heartbeat worker".into(),
            Self::Retention(_) => "retention worker".into(),
            Self::ConfigAlarm => "config alarm".into(),
        }
    }

    fn source(&self) -> Option<Name> {
        match self {
            Self::Log(log) => Some(log.name.clone()),
            Self::Poll(source) => Some(source.name.clone()),
            _ => None,
        }
    }
}

struct Worker {
    task: Task,
    stop: CancellationToken,
    handle: JoinHandle<()>,
}

fn tasks(config: &Config) -> Vec<Task> {
    let couriers = config.receivers.iter().map(|receiver| Task::Courier(receiver.clone().into()));
    let logs = config.logs.iter().map(|log| Task::Log(log.clone().into()));
    let polls = config.sources.iter().map(|source| Task::Poll(source.clone().into()));
    let digest = |it: &Receiver| Some(Task::Digest(it.clone().into(), it.digest_times(&config.plan.zone).ok()??));
    let extras = config.receivers.iter().filter_map(digest).chain(config.heartbeat_url.clone().map(Task::Heartbeat));
    couriers
        .chain(extras)
        .chain(logs)
        .chain(polls)
        .chain([Task::Retention(config.retention), Task::ConfigAlarm])
        .collect()
}

pub async fn supervise(monitor: Monitor, stop: CancellationToken) {
    let (mut configs, mut terms) = (monitor.watch_config(), monitor.watch_term());
    let mut workers: Vec<Worker> = Vec::new();
    loop {
        let term = terms.borrow_and_update().clone().filter(|_| !stop.is_cancelled());
        let wanted = term.as_ref().map(|_| tasks(&configs.borrow_and_update())).unwrap_or_default();
        let outdated: Vec<Worker> =
            workers.extract_if(.., |worker| worker.stop.is_cancelled() || !wanted.contains(&worker.task)).collect();
        outdated.iter().for_each(|worker| monitor.health.worker_recovered(&worker.task.name()));
        wind_down(outdated).await;
        if term.is_some() {
            supervisor::resolve_where(&monitor, |name| wanted.iter().all(|task| task.name() != name)).await;
        }
        for (task, term) in wanted.into_iter().zip(term.iter().cycle()) {
            if workers.iter().all(|worker| worker.task != task) {
                let stop = term.child_token();
                workers.push(Worker {
                    handle: tokio::spawn(keep_running(task.clone(), monitor.clone(), stop.clone())),
                    task,
                    stop,
                });
            }
        }
        if stop.is_cancelled() && workers.is_empty() {
            return;
        }
        tokio::select! {
            () = stop.cancelled() => {}
            _ = configs.changed() => {}
            _ = terms.changed() => {}
        }
    }
}

async fn wind_down(workers: Vec<Worker>) {
    workers.iter().for_each(|worker| worker.stop.cancel());
    let deadline = tokio::time::Instant::now() + WIND_DOWN;
    for mut worker in workers {
        if tokio::time::timeout_at(deadline, &mut worker.handle).await.is_err() {
            worker.handle.abort();
        }
    }
}

async fn keep_running(task: Task, monitor: Monitor, stop: CancellationToken) {
    let (worker, source, pause) = (task.name(), task.source(), Duration::from_secs(1));
    let supervisor = Supervisor { monitor: monitor.clone(), worker, source, pause, stop: stop.clone() };
    supervisor.run(|| run(task.clone(), monitor.clone(), stop.clone())).await;
}

async fn run(task: Task, monitor: Monitor, stop: CancellationToken) {
    match task {
        Task::Courier(receiver) => courier::run(monitor, *receiver, stop).await,
        Task::Log(log) => log_reader::run(monitor, *log, stop).await,
        Task::Poll(source) => poller::run(monitor, *source, stop).await,
        Task::Digest(receiver, times) => digest::run(monitor, *receiver, times, stop).await,
        Task::ConfigAlarm => config_alarm::run(monitor, config_alarm::PATIENCE, stop).await,
        Task::Heartbeat(url) => heartbeat::run(monitor, url, stop).await,
        Task::Retention(retention) => super::retention::run(monitor, retention, stop).await,
    }
}

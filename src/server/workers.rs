//! The tasks that only the judging process runs: couriers, sources and retention.

use std::time::Duration;

use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::{log_reader, poller};
use crate::config::Config;
use crate::config::logs::Log;
use crate::config::receivers::Receiver;
use crate::config::sources::Source;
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
    couriers.chain(extras).chain(logs).chain(polls).chain([Task::Retention(config.retention)]).collect()
}

pub async fn supervise(monitor: Monitor, stop: CancellationToken) {
    let (mut configs, mut terms) = (monitor.watch_config(), monitor.watch_term());
    let mut workers: Vec<Worker> = Vec::new();
    loop {
        let term = terms.borrow_and_update().clone().filter(|_| !stop.is_cancelled());
        let wanted = term.as_ref().map(|_| tasks(&configs.borrow_and_update())).unwrap_or_default();
        let outdated: Vec<Worker> =
            workers.extract_if(.., |worker| worker.stop.is_cancelled() || !wanted.contains(&worker.task)).collect();
        wind_down(outdated).await;
        for (task, term) in wanted.into_iter().zip(term.iter().cycle()) {
            if workers.iter().all(|worker| worker.task != task) {
                let stop = term.child_token();
                workers.push(Worker {
                    handle: tokio::spawn(run(task.clone(), monitor.clone(), stop.clone())),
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

async fn run(task: Task, monitor: Monitor, stop: CancellationToken) {
    match task {
        Task::Courier(receiver) => courier::run(monitor, *receiver, stop).await,
        Task::Log(log) => log_reader::run(monitor, *log, stop).await,
        Task::Poll(source) => poller::run(monitor, *source, stop).await,
        Task::Digest(receiver, times) => digest::run(monitor, *receiver, times, stop).await,
        Task::Heartbeat(url) => heartbeat::run(monitor, url, stop).await,
        Task::Retention(retention) => super::retention::run(monitor, retention, stop).await,
    }
}

//! Tells the receivers that the database is down. The outbox is in that database, so this goes straight to them.

use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::channels::{Failure, Sender};
use super::courier::backoff;
use super::refresh;
use crate::clock;
use crate::config::receivers::Receiver;
use crate::engine::Engine;
use crate::model::kinds::StoreDown;
use crate::model::{Alert, Context, Finding, Notice, Reason, Subject};
use crate::monitor::{Health, Monitor};
use crate::routing::audience;
use crate::time::Timestamp;

/// A restart of the database is over sooner, and a full disk that takes one write is not mended yet.
const SETTLED: Duration = Duration::from_secs(5);
/// An outage that comes back this soon is over only after `SETTLED_AGAIN`, so that it is not told again and again.
const RELAPSE: Duration = Duration::from_secs(300);
const SETTLED_AGAIN: Duration = Duration::from_secs(60);

pub async fn run(monitor: Monitor, stop: CancellationToken) {
    let telling = async {
        let mut last_ended: Option<Instant> = None;
        loop {
            let (since, error) = settled_down(&monitor.health).await;
            let is_relapse = last_ended.is_some_and(|ended| ended.elapsed() < RELAPSE);
            outage(&monitor, since, error, if is_relapse { SETTLED_AGAIN } else { SETTLED }).await;
            last_ended = Some(Instant::now());
        }
    };
    stop.run_until_cancelled(telling).await;
}

/// Returns since when, and why.
async fn settled_down(health: &Health) -> (Timestamp, String) {
    loop {
        let (error, since) = (health.until_down().await, clock::now());
        if tokio::time::timeout(SETTLED, health.until_up()).await.is_err() {
            return (since, error);
        }
    }
}

async fn settled_up(health: &Health, calm: Duration) -> Timestamp {
    loop {
        health.until_up().await;
        let since = clock::now();
        if tokio::time::timeout(calm, health.until_down()).await.is_err() {
            return since;
        }
    }
}

async fn outage(monitor: &Monitor, since: Timestamp, error: String, calm: Duration) {
    let config = monitor.config();
    let alert = Alert::new(
        0,
        Subject::default(),
        Finding::StoreDown(StoreDown { error }),
        since,
        Context::in_zone(config.plan.zone.clone()),
    );
    let (ended, ending) = tokio::sync::watch::channel(None);
    // The real one may be what hangs, and this alert is about none of its jobs.
    let engine = Engine::empty(config.plan.clone(), since);
    for receiver in audience(&alert, &engine, &config).into_iter().filter_map(|name| config.receiver(name)) {
        tokio::spawn(tell(receiver.clone(), alert.clone(), ending.clone()));
    }
    let mut keepers = tokio::task::JoinSet::new();
    for receiver in &config.receivers {
        keepers.spawn(keep_open(monitor.clone(), Sender::new(receiver.clone())));
    }
    ended.send_replace(Some(settled_up(&monitor.health, calm).await));
}

/// The couriers stop with the database, and a receiver that forgets would take their silence for a recovery.
async fn keep_open(monitor: Monitor, sender: Sender) {
    let Some(interval) = sender.refresh_interval() else { return };
    loop {
        if (!monitor.is_leader() || monitor.health.is_stalled())
            && let Some(Err(error)) = refresh::send_open(&monitor, &sender).await
        {
            tracing::warn!("cannot deliver to {}: {error}", sender.receiver.name);
        }
        tokio::time::sleep(interval.to_std()).await;
    }
}

async fn tell(receiver: Receiver, alert: Alert, mut ending: tokio::sync::watch::Receiver<Option<Timestamp>>) {
    /// About a day of them.
    const TRIES: u32 = 1500;
    let sender = Sender::new(receiver);
    let deliver = async |reason, resolved| {
        let notices = [Notice { created: clock::now(), reason, alert: Alert { resolved, ..alert.clone() } }];
        for failures in 0..TRIES {
            let Err(error) = sender.send_what_is_taken(&notices, None).await else { break };
            tracing::warn!("cannot tell {} of the database: {error}", sender.receiver.name);
            if let Failure::Partial { .. } = error {
                break;
            }
            tokio::time::sleep(backoff(failures).max(sender.pace())).await;
        }
    };
    deliver(Reason::Opened, None).await;
    let refresh = sender.refresh_interval().map_or(Duration::MAX, |interval| interval.to_std());
    while tokio::time::timeout(refresh, ending.changed()).await.is_err() {
        deliver(Reason::Reminder, None).await;
    }
    let ended = *ending.borrow();
    if ended.is_some() {
        deliver(Reason::Resolved, ended).await;
    }
}

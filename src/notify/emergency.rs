//! Tells the receivers that the database is down. The outbox is in that database, so this goes straight to them.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::channels::{Failure, Sender};
use super::courier::backoff;
use super::refresh;
use crate::clock;
use crate::config::receivers::Receiver;
use crate::model::kinds::StoreDown;
use crate::model::{Alert, Context, Finding, Notice, Reason, Subject};
use crate::monitor::Monitor;
use crate::routing::audience;
use crate::time::Timestamp;

/// A restart of the database is over sooner, and a full disk that takes one write is not mended yet.
const SETTLED: Duration = Duration::from_secs(5);

pub async fn run(monitor: Monitor, stop: CancellationToken) {
    while stop.run_until_cancelled(outage(&monitor)).await.is_some() {}
}

/// Waits until the database has been down, or up, for a while. Returns since when, and the error.
async fn settled(monitor: &Monitor, down: bool) -> (Timestamp, String) {
    let mut errors = monitor.health.watch_store_error();
    loop {
        let error = errors.wait_for(|error| error.is_some() == down).await.ok().and_then(|error| error.clone());
        let since = clock::now();
        if tokio::time::timeout(SETTLED, errors.wait_for(|error| error.is_some() != down)).await.is_err() {
            return (since, error.unwrap_or_default());
        }
    }
}

async fn outage(monitor: &Monitor) {
    let ((since, error), config) = (settled(monitor, true).await, monitor.config());
    let alert = Alert::new(
        0,
        Subject::default(),
        Finding::StoreDown(StoreDown { error }),
        since,
        Context::in_zone(config.plan.zone.clone()),
    );
    let (ended, ending) = tokio::sync::watch::channel(None);
    for receiver in
        audience(&alert, &monitor.live().engine, &config).into_iter().filter_map(|name| config.receiver(name))
    {
        tokio::spawn(tell(receiver.clone(), alert.clone(), ending.clone()));
    }
    let mut keepers = tokio::task::JoinSet::new();
    for receiver in &config.receivers {
        keepers.spawn(keep_open(monitor.clone(), Sender::new(receiver.clone())));
    }
    ended.send_replace(Some(settled(monitor, false).await.0));
}

/// The couriers stop with the database, and a receiver that forgets would take their silence for a recovery.
async fn keep_open(monitor: Monitor, sender: Sender) {
    let Some(interval) = sender.refresh_interval() else { return };
    loop {
        if !monitor.is_leader()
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

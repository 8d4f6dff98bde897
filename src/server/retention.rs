//! The worker that lets go of what is past retention: in the store, in the engine, and in the outbox.

use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::clock;
use crate::model::Action;
use crate::monitor::Monitor;
use crate::store::retention::{self, Kept, TrustedClock};
use crate::time::Span;

/// Not at once: a start has enough to do.
const FIRST_PASS: Duration = Duration::from_secs(60);

pub async fn run(monitor: Monitor, retention: Span, stop: CancellationToken) {
    let working = async {
        loop {
            if let Err(error) = work(&monitor, retention).await {
                tracing::warn!("cannot delete old history: {error}");
            }
            tokio::time::sleep(retention::pause(retention).to_std().min(FIRST_PASS)).await;
        }
    };
    stop.run_until_cancelled(working).await;
}

/// Returns only with an error.
async fn work(monitor: &Monitor, retention: Span) -> anyhow::Result<()> {
    let (store, pause) = (&monitor.store, retention::pause(retention).to_std());
    let mut trusted = store.trusted_clock(clock::now()).await?;
    store.save_trusted_clock(&trusted).await?;
    let mut last_read = Instant::now();
    let mut next_pass = last_read + pause.min(FIRST_PASS);
    loop {
        store.keep_reserve().await;
        while tokio::time::timeout_at(next_pass, store.job_removed()).await.is_ok() {
            store.delete_removed_jobs().await?;
        }
        let elapsed = std::mem::replace(&mut last_read, Instant::now()).elapsed();
        pass(monitor, &mut trusted, elapsed.into(), retention).await?;
        next_pass = Instant::now() + pause;
    }
}

async fn pass(monitor: &Monitor, trusted: &mut TrustedClock, elapsed: Span, retention: Span) -> anyhow::Result<()> {
    let store = &monitor.store;
    let cutoffs = trusted.read(clock::now(), elapsed, retention);
    store.save_trusted_clock(trusted).await?;
    store.expire(&cutoffs).await?;
    monitor.submit([Action::Expire { before: cutoffs.of(Kept::Runs).start }]).await?;
    for (receiver, count) in store.queue_lengths().await? {
        if monitor.config().receiver(&receiver).is_none() {
            store.drop_queue(&receiver).await?;
            tracing::warn!("dropped {count} notices for {receiver}, which is no longer a receiver");
        }
    }
    Ok(())
}

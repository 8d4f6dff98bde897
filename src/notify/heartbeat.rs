//! Pings `heartbeat_url` while all is well, so that someone watches the watcher.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::monitor::Monitor;
use crate::outbound;
use crate::secret::Secret;

const INTERVAL: Duration = Duration::from_secs(30);

pub async fn run(monitor: Monitor, url: Secret, stop: CancellationToken) {
    let Ok(url) = url.http_url() else { return };
    let Ok(client) = outbound::builder(&url).build() else { return };
    let beat = async || {
        monitor.health.until_up().await;
        // An empty input is answered only once the loop has come round, and the loop writes at least this often.
        if monitor.submit([]).await.is_ok() && monitor.is_leader() && monitor.health.store_error().is_none() {
            let sent = client.get(url.clone()).timeout(INTERVAL / 2).send().await;
            if let Err(cause) = sent.and_then(reqwest::Response::error_for_status) {
                tracing::warn!("cannot ping heartbeat_url: {}", outbound::describe(cause));
            }
        }
        tokio::time::sleep(INTERVAL).await;
    };
    while stop.run_until_cancelled(beat()).await.is_some() {}
}

//! Reloads the config file on SIGHUP and when it changes. A bad file leaves the old settings running.

use std::net::SocketAddr;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::Signal;
use tokio_util::sync::CancellationToken;

use super::{Options, check_exposure};
use crate::config::Config;
use crate::monitor::Monitor;
use crate::time::{Span, Timestamp};

const POLL: Duration = Duration::from_secs(1);
/// A change is taken once the file has stood still for this long, so that a half-written one is not.
const SETTLE: Duration = Duration::from_millis(200);

/// Follows links, which is how Kubernetes swaps a mounted file. The files may be on a disk that hangs.
async fn stamps(monitor: &Monitor) -> Vec<Option<(u64, u64, i64, i64)>> {
    let config = monitor.config();
    let looking = tokio::task::spawn_blocking(move || {
        let stamp = |file| std::fs::metadata(file).ok().map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()));
        config.files().into_iter().map(stamp).collect()
    });
    looking.await.unwrap_or_default()
}

pub async fn watch(
    options: Options,
    address: SocketAddr,
    monitor: Monitor,
    mut hangup: Signal,
    stop: CancellationToken,
) {
    let mut loaded = stamps(&monitor).await;
    // A file that changed after it was read, while the database was loading, has not been taken yet.
    let read_at = monitor.config().read_at - Span::from_millis(4);
    loaded.retain(|stamp| {
        stamp.is_none_or(|(.., seconds, nanos)| Timestamp::from_millis(seconds * 1000 + nanos / 1_000_000) < read_at)
    });
    loop {
        let changed = async {
            while stamps(&monitor).await == loaded {
                tokio::time::sleep(if options.config.is_none() { Duration::MAX } else { POLL }).await;
            }
            let mut last = Vec::new();
            while std::mem::replace(&mut last, stamps(&monitor).await) != last {
                tokio::time::sleep(SETTLE).await;
            }
        };
        let asked = tokio::select! {
            () = stop.cancelled() => return,
            _ = hangup.recv() => true,
            () = changed => false,
        };
        loaded = stamps(&monitor).await;
        let (options, old) = (options.clone(), monitor.config());
        let loading = tokio::task::spawn_blocking(move || load(&options, address, &old, asked));
        let outcome = loading.await.unwrap_or_else(|cause| Err(cause.to_string()));
        *monitor.health.config_error.lock() = outcome.as_ref().err().cloned();
        match outcome {
            Ok(config) => {
                monitor.configure(Arc::new(config)).await;
                tracing::info!("reloaded the config");
                crate::memory::release();
            }
            Err(error) => tracing::error!("keeping the old config: {error}"),
        }
    }
}

fn load(options: &Options, address: SocketAddr, old: &Config, asked: bool) -> Result<Config, String> {
    // An editor or a deploy may empty the file before it writes it, and that would remove every job.
    if let Some(path) =
        options.config.as_ref().filter(|path| !asked && std::fs::metadata(path).is_ok_and(|it| it.len() == 0))
    {
        return Err(format!("{} is empty: send SIGHUP if that is meant", path.display()));
    }
    let config = options
        .load()
        .and_then(|config| check_exposure(&config, address).map(|()| config))
        .map_err(|error| error.to_string())?;
    if config.listen != old.listen || config.tls.is_some() != old.tls.is_some() || config.database != old.database {
        tracing::warn!(
            "a change to `listen` or `database`, or turning `tls` on or off, takes effect at the next start"
        );
    }
    Ok(config)
}

//! Reloads the config file on SIGHUP and when it changes. A bad file leaves the old settings running.

use std::net::SocketAddr;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::signal::unix::Signal;
use tokio_util::sync::CancellationToken;

use super::{Options, check_exposure};
use crate::config::Config;
use crate::monitor::Monitor;

const POLL: Duration = Duration::from_secs(1);
/// A change is taken once the file has stood still for this long, so that a half-written one is not.
const SETTLE: Duration = Duration::from_millis(200);

/// Follows links, which is how Kubernetes swaps a mounted file.
fn stamps(files: &[PathBuf]) -> Vec<Option<(u64, u64, i64, i64)>> {
    files
        .iter()
        .map(|file| std::fs::metadata(file).ok().map(|it| (it.ino(), it.len(), it.mtime(), it.mtime_nsec())))
        .collect()
}

pub async fn watch(
    options: Options,
    address: SocketAddr,
    monitor: Monitor,
    mut hangup: Signal,
    stop: CancellationToken,
) {
    let mut files = monitor.config().files.clone();
    let mut loaded = stamps(&files);
    loop {
        let changed = async {
            while stamps(&files) == loaded {
                tokio::time::sleep(if files.is_empty() { Duration::MAX } else { POLL }).await;
            }
            let mut last = Vec::new();
            while std::mem::replace(&mut last, stamps(&files)) != last {
                tokio::time::sleep(SETTLE).await;
            }
        };
        let asked = tokio::select! {
            () = stop.cancelled() => return,
            _ = hangup.recv() => true,
            () = changed => false,
        };
        loaded = stamps(&files);
        let outcome = tokio::task::block_in_place(|| load(&options, address, &monitor.config(), asked));
        *monitor.health.config_error.lock() = outcome.as_ref().err().cloned();
        match outcome {
            Ok(config) => {
                if config.files != files {
                    (files, loaded) = (config.files.clone(), stamps(&config.files));
                }
                monitor.configure(Arc::new(config)).await;
                tracing::info!("reloaded the config");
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
    if config.listen != old.listen || config.database != old.database {
        tracing::warn!("a change to `listen` or `database` takes effect at the next start");
    }
    Ok(config)
}

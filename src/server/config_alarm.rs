//! Tells someone of a config file that stays unusable, since the next start would fail on it.

use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::model::kinds::ConfigUnreadable;
use crate::model::{Action, Kind, Subject};
use crate::monitor::Monitor;

/// An edit or a deploy in progress is over sooner.
pub const PATIENCE: Duration = Duration::from_secs(30);

pub async fn run(monitor: Monitor, patience: Duration, stop: CancellationToken) {
    let (subject, mut last_good) = (Subject::source(&"config file".into()), Instant::now());
    while stop.run_until_cancelled(tokio::time::sleep(patience / 30)).await.is_some() {
        let is_good = monitor.health.config_error.lock().is_none();
        let is_open = monitor.live().engine.alert(Kind::MonitorFault, subject.name(), None).is_some();
        if is_good {
            last_good = Instant::now();
        }
        let action = if is_good && is_open {
            Action::Resolve((subject.clone(), Kind::MonitorFault).into())
        } else if !is_good && !is_open && last_good.elapsed() >= patience {
            Action::Raise((subject.clone(), ConfigUnreadable {}.into()).into())
        } else {
            continue;
        };
        let _ = monitor.submit([action]).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::monitor::tests::{start, until_alert};

    #[tokio::test]
    async fn a_file_that_stays_bad_is_an_alert_until_it_is_mended() {
        let ((monitor, _folder), patience, began) = (start().await, Duration::from_millis(60), Instant::now());
        *monitor.health.config_error.lock() = Some("line 3".into());
        tokio::spawn(run(monitor.clone(), patience, CancellationToken::new()));
        until_alert(&monitor, "config file", true).await;
        assert!(began.elapsed() >= patience);
        *monitor.health.config_error.lock() = None;
        until_alert(&monitor, "config file", false).await;
    }
}

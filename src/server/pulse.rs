//! Tells of a log reader that hangs, as on a dead mount. Its jobs' deadlines would wait for it in silence.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::clock;
use crate::model::{Action, Name};
use crate::monitor::Monitor;

pub const INTERVAL: Duration = Duration::from_secs(5);
/// Counted rather than timed, so that a freeze of the whole process is only one.
const MISSED_BEATS: u32 = 6;

#[derive(Default)]
pub struct Pulse {
    has_beaten: AtomicBool,
    is_reported: AtomicBool,
}

impl Pulse {
    pub fn beat(&self) {
        self.has_beaten.store(true, Ordering::Relaxed);
    }

    /// Whether the source has been reported down since the last call, which its reader must then put right.
    pub fn take_reported(&self) -> bool {
        self.is_reported.swap(false, Ordering::Relaxed)
    }

    /// Never returns.
    pub async fn watch(&self, monitor: &Monitor, source: &Name, interval: Duration) {
        let mut missed = 0;
        loop {
            tokio::time::sleep(interval).await;
            missed = if self.has_beaten.swap(false, Ordering::Relaxed) { 0 } else { missed + 1 };
            if missed == MISSED_BEATS {
                let error = Some("reading it does not return: check its disk or mount".into());
                let _ = monitor.submit([Action::SourceHealth { source: source.clone(), error }]).await;
                self.is_reported.store(true, Ordering::Relaxed);
            } else if missed > MISSED_BEATS {
                monitor.source_read(source.clone(), clock::now()).await;
            } else if missed > 0 {
                // If it is the loop that the reader waits for, this waits as long.
                let _ = monitor.submit([]).await;
            }
        }
    }
}

#[tokio::test]
async fn a_reader_that_hangs_is_a_source_down() {
    let ((monitor, _folder), pulse, log) = (crate::monitor::tests::start().await, Pulse::default(), Name::from("log"));
    let reported = async {
        while !pulse.take_reported() {
            tokio::task::yield_now().await;
        }
    };
    tokio::select! {
        () = pulse.watch(&monitor, &log, Duration::from_millis(1)) => {}
        outcome = tokio::time::timeout(Duration::from_secs(30), reported) => outcome.unwrap(),
    }
    assert!(monitor.live().engine.alert(crate::model::Kind::SourceDown, "log", None).is_some());
}

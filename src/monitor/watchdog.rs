//! Watches the loop from outside it, so that a loop that hangs is still noticed.

use std::time::{Duration, Instant};

use super::handle::Monitor;
use super::progress::{CUT_OFF, Stage};
use crate::store::Session;

const TICK: Duration = Duration::from_millis(500);

/// Never returns.
pub async fn run(monitor: Monitor) {
    tokio::join!(keep_time(&monitor), keep_session(&monitor));
}

async fn keep_time(monitor: &Monitor) {
    loop {
        let began = Instant::now();
        tokio::time::sleep(TICK).await;
        // Any longer, and the whole process stood still.
        let elapsed = began.elapsed().min(TICK * 2);
        monitor.health.judge(|progress| progress.tick(elapsed, monitor.store.steps()));
    }
}

/// Slow work is neither given up nor taken for a dead leader's, since whoever came next would be as slow.
async fn keep_session(monitor: &Monitor) {
    let mut second_connection = None;
    while monitor.store.is_shared() {
        tokio::time::sleep(TICK).await;
        if monitor.health.progress.lock().stuck_for() < TICK * 2 {
            second_connection = None;
            continue;
        }
        let asking = tokio::time::timeout(CUT_OFF / 2, monitor.store.attend_to_session(&mut second_connection));
        match asking.await {
            Ok(Ok(Session::Alive)) => monitor.health.progress.lock().heard_from_server(false),
            Ok(Ok(Session::WaitsForLock)) => monitor.health.progress.lock().heard_from_server(true),
            Ok(Ok(Session::Silent)) => {}
            Ok(Err(_)) | Err(_) => second_connection = None,
        }
    }
}

impl Monitor {
    /// For work that holds the loop's thread, and waits for no database.
    pub(super) fn compute<T>(&self, work: impl FnOnce() -> T) -> T {
        self.health.progress.lock().enter(Stage::Engine);
        let outcome = work();
        self.health.progress.lock().enter(Stage::Store);
        outcome
    }
}

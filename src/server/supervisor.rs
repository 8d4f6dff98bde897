//! Restarts a worker that dies, and makes that known.

use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

use crate::clock;
use crate::model::kinds::WorkerDying;
use crate::model::{Action, Finding, Kind, Name, Subject};
use crate::monitor::Monitor;
use crate::turn::panic_message;

/// This many deaths in a row are an alert.
const KEEPS_DYING: u32 = 3;

pub struct Supervisor {
    pub monitor: Monitor,
    /// As people see it: `courier ops`.
    pub worker: Name,
    /// The log or polled source that it reads.
    pub source: Option<Name>,
    /// The pause after a first death, which doubles up to 64 times this. A worker that lives for as long is well again.
    pub pause: Duration,
    pub stop: CancellationToken,
}

impl Supervisor {
    /// Runs `work` until `stop`, again whenever it panics or returns.
    pub async fn run<F: Future<Output = ()>>(self, work: impl Fn() -> F) {
        let (mut deaths, longest_pause) = (0, self.pause * 64);
        loop {
            let mut life = std::pin::pin!(AssertUnwindSafe(work()).catch_unwind());
            let outcome = match tokio::time::timeout(longest_pause, &mut life).await {
                Ok(outcome) => outcome,
                Err(_) => {
                    deaths = 0;
                    self.recovered().await;
                    life.await
                }
            };
            let error = match outcome {
                Ok(()) if self.stop.is_cancelled() => return,
                Ok(()) => "it ended by itself".to_owned(),
                Err(payload) => panic_message(&*payload),
            };
            let pause = self.pause.saturating_mul(2_u32.saturating_pow(deaths)).min(longest_pause);
            deaths += 1;
            tracing::error!("the {} has died ({error}), and is restarted in {pause:?}", self.worker);
            self.monitor.health.worker_died(&self.worker, &error);
            if deaths >= KEEPS_DYING {
                self.raise(error).await;
            }
            if self.stop.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
                return;
            }
        }
    }

    async fn raise(&self, error: String) {
        let mut actions = Vec::new();
        if let Some(source) = &self.source {
            actions.push(Action::SourceHealth { source: source.clone(), error: Some("its reader keeps dying".into()) });
        }
        actions.push(Action::Raise((Subject::source(&self.worker), WorkerDying { error }.into()).into()));
        // A refusal ends the term, and this worker with it.
        if self.monitor.submit(actions).await.is_ok()
            && let Some(source) = &self.source
        {
            // Deadlines would otherwise wait for it without end.
            self.monitor.source_read(source.clone(), clock::now()).await;
        }
    }

    async fn recovered(&self) {
        self.monitor.health.worker_recovered(&self.worker);
        resolve_where(&self.monitor, |worker| worker == self.worker).await;
    }
}

/// Resolves the alerts about these workers, which may have opened under another leader.
pub async fn resolve_where(monitor: &Monitor, is_over: impl Fn(&str) -> bool) {
    let actions: Vec<Action> = {
        let live = monitor.live();
        let dying = live.engine.open_alerts().filter(|alert| matches!(alert.finding, Finding::WorkerDying(_)));
        let over = dying.filter(|alert| is_over(alert.subject.name()));
        over.map(|alert| Action::Resolve((alert.subject.clone(), Kind::MonitorFault).into())).collect()
    };
    if !actions.is_empty() {
        let _ = monitor.submit(actions).await;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU32, Ordering};

    use super::*;
    use crate::monitor::tests::{start, until_alert};

    #[tokio::test]
    async fn a_worker_that_keeps_dying_is_restarted_and_told_of_until_it_lives() {
        let ((monitor, _folder), stop, lives) = (start().await, CancellationToken::new(), AtomicU32::new(0));
        let (worker, pause) = (Name::from("courier ops"), Duration::from_millis(10));
        let supervisor = Supervisor { monitor: monitor.clone(), worker, source: None, pause, stop: stop.clone() };
        let work = || async {
            match lives.fetch_add(1, Ordering::Relaxed) {
                0 => {}
                1..3 => std::panic::resume_unwind(Box::new("on purpose")),
                _ => stop.cancelled().await,
            }
        };
        let watch = async {
            until_alert(&monitor, "courier ops", true).await;
            until_alert(&monitor, "courier ops", false).await;
            stop.cancel();
        };
        tokio::join!(supervisor.run(work), watch);
        let status = monitor.health.workers().remove(0);
        assert_eq!((status.restarts, status.error.as_str(), status.is_well), (3, "panic: on purpose", true));
    }
}

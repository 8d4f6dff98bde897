//! Feeds one polled scheduler to the monitor.

use tokio_util::sync::CancellationToken;

use crate::clock;
use crate::config::sources::Source;
use crate::model::Action;
use crate::monitor::Monitor;
use crate::sources::actuator::Application;
use crate::sources::polled::Polled;
use crate::sources::xxl_job;
use crate::time::Span;

const TIMEOUT: Span = Span::from_secs(20);
/// A deploy takes a source away for a moment, which is no alert. Its jobs' deadlines wait meanwhile.
const FAILURES_TOLERATED: u32 = 12;

pub async fn run(monitor: Monitor, source: Source, stop: CancellationToken) {
    if let Some(settings) = source.xxl_job.clone() {
        follow(xxl_job::Poller::new(source.name.clone(), settings), monitor, source, stop).await;
    } else if let Some(settings) = source.actuator.clone() {
        follow(Application::new(source.name.clone(), source.interval, settings), monitor, source, stop).await;
    }
}

async fn follow(mut scheduler: impl Polled, monitor: Monitor, source: Source, stop: CancellationToken) {
    let (name, mut reported, mut failures, mut last_good) = (&source.name, None, 0, clock::now());
    loop {
        let (now, position) = (clock::now(), monitor.live().positions.get(name).map(str::to_owned));
        let polling = tokio::time::timeout(TIMEOUT.to_std(), scheduler.poll(position.as_deref(), now));
        let Some(outcome) = stop.run_until_cancelled(polling).await else { return };
        let outcome = outcome.unwrap_or_else(|_| Err(format!("no answer within {TIMEOUT}")));
        (failures, last_good) = if outcome.is_ok() { (0, now) } else { (failures + 1, last_good) };
        let is_known = outcome.is_ok() || failures > FAILURES_TOLERATED || now - last_good > Span::MINUTE;
        let (error, mut poll) = (outcome.as_ref().err().cloned(), outcome.unwrap_or_default());
        let events: usize = poll.actions.iter().map(Action::events).sum();
        if poll.position.is_some() {
            poll.actions.push(Action::Position { source: name.clone(), part: String::new(), position: poll.position });
        }
        if is_known && reported.as_ref() != Some(&error) {
            poll.actions.push(Action::SourceHealth { source: name.clone(), error: error.clone() });
        }
        let is_stored = poll.actions.is_empty() || monitor.submit(poll.actions).await.is_ok();
        if is_stored && is_known {
            monitor.health.took_from(name, events, now);
            reported = Some(error);
            if poll.has_more {
                continue;
            }
            monitor.source_read(name.clone(), now).await;
        }
        stop.run_until_cancelled(tokio::time::sleep(source.interval.to_std())).await;
    }
}

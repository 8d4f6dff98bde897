//! `stuck`: a run stays open past its timeout.

use crate::engine::alerts::Alerts;
use crate::engine::watched::Watched;
use crate::model::kinds::Stuck;
use crate::model::{Finding, Kind, Run, Status};
use crate::time::Span;

const WITHOUT_BASELINE: Span = Span::from_mins(12 * 60);
const LEAST: Span = Span::from_mins(10);

pub fn timeout(watched: &Watched) -> Span {
    watched.job.rules.timeout.unwrap_or_else(|| {
        let history = watched.history();
        let longest = history.longest_success().max(watched.state.long_runs.longest());
        history.baseline().map_or(WITHOUT_BASELINE, |baseline| baseline * 10).max(longest * 2).max(LEAST)
    })
}

pub fn on_lost(watched: &Watched, run: &Run, timeout: Span, alerts: &mut Alerts) {
    if run.historical {
        return;
    }
    let later_success = |other: &Run| other.status == Status::Success && other.started > run.started;
    let overtaken = match (run.shard, watched.lane_host(run)) {
        (None, None) => {
            watched.history().last_success > Some(run.started) && watched.state.good_through > Some(run.started)
        }
        _ => watched.state.runs.past.iter().any(|other| later_success(other) && other.fire != run.fire),
    };
    let finding = Finding::Stuck(Stuck {
        started: run.started,
        host: run.host.clone(),
        timeout,
        across_gap: run.across_gap,
        overtaken,
    });
    watched.raise_for(alerts, run, finding);
}

pub fn on_end(watched: &Watched, run: &Run, was_lost: bool, alerts: &mut Alerts) {
    let (name, host) = (&watched.job.name, watched.lane_host(run));
    let Some(opened) = alerts.get(Kind::Stuck, name, host).map(|alert| alert.opened) else { return };
    let still_lost = |other: &Run| {
        let in_this_alert = other.timed_from + timeout(watched) >= opened || other.ended >= Some(opened);
        other.status == Status::Lost && !other.historical && watched.lane_host(other) == host && in_this_alert
    };
    let began = if run.has_start { run.timed_from } else { run.started };
    if (was_lost && !watched.state.runs.past.iter().any(still_lost))
        || (run.status == Status::Success && began >= opened)
    {
        alerts.resolve(Kind::Stuck, name, host);
    }
}

//! `overlap`: a run proves to be alive after a later one began. An end that never comes proves nothing.

use crate::engine::alerts::Alerts;
use crate::engine::watched::Watched;
use crate::model::kinds::Overlap;
use crate::model::{Concurrency, Finding, Job, Kind, Run, Status};
use crate::time::Timestamp;

/// Whether the two runs must not go on at once.
fn rivals(job: &Job, a: &Run, b: &Run) -> bool {
    let siblings =
        (a.fire == b.fire || a.fire.is_none() || b.fire.is_none()) && (a.host != b.host || a.shard != b.shard);
    let by_hand = a.manual != b.manual && a.shard == b.shard;
    let retry = a.fire == b.fire && a.attempt != b.attempt;
    (by_hand || !siblings)
        && !retry
        && !a.status.idle()
        && !b.status.idle()
        && job.listed(&a.host) == job.listed(&b.host)
}

/// `alive` is when the run last showed life; `complete` says that its start and end may both be known now.
pub fn on_step(watched: &mut Watched, run: &Run, alive: Option<Timestamp>, complete: bool, alerts: &mut Alerts) {
    let job = &watched.job;
    if job.concurrency() == Concurrency::Allow {
        return;
    }
    let runs = &mut watched.state.runs;
    let complete = complete && run.status.worked();
    if complete {
        // This run may be forgotten by the time that an earlier one ends.
        let unfinished = runs.open.iter_mut().chain(runs.past.iter_mut().filter(|other| other.status == Status::Lost));
        for earlier in unfinished.filter(|other| other.started < run.started && rivals(job, other, run)) {
            earlier.overtaken = Some(earlier.overtaken.map_or(run.started, |first| first.min(run.started)));
        }
    }
    let others = || runs.open.iter().chain(&runs.past).filter(|other| rivals(job, run, other));
    let alive = alive.or(run.ended.filter(|_| complete)).filter(|_| !run.status.idle());
    let as_earlier = alive.and_then(|alive| {
        let starts = others().map(|other| other.started).chain(run.overtaken);
        let later = starts.filter(|later| run.started < *later && *later < alive).min()?;
        Some(Finding::Overlap(Overlap { earlier: run.started, later, alive }))
    });
    let as_later = || {
        let outlasts = |other: &&Run| other.has_end() && other.started < run.started && other.ended > Some(run.started);
        let earlier = others().find(outlasts).filter(|_| complete && (run.has_start || run.duration.is_some()))?;
        Some(Finding::Overlap(Overlap { earlier: earlier.started, later: run.started, alive: earlier.ended? }))
    };
    let finding = as_earlier.or_else(as_later);
    let company = others().any(|other| other.status == Status::Running && other.started > run.started);

    let (name, host) = (&watched.job.name, watched.lane_host(run));
    if let Some(finding) = finding {
        watched.raise(alerts, host, finding, watched.context(run.fire, None));
    } else if let Some(Finding::Overlap(Overlap { alive, .. })) =
        alerts.get(Kind::Overlap, name, host).map(|alert| &alert.finding)
    {
        let still_going =
            watched.open_runs().iter().any(|other| other.started < *alive && rivals(&watched.job, run, other));
        if complete && run.started >= *alive && !company && !still_going {
            alerts.resolve(Kind::Overlap, name, host);
        }
    }
}

//! `bad_result`: a run says that it succeeded, and the evidence says otherwise.

use crate::engine::alerts::Alerts;
use crate::engine::watched::Watched;
use crate::model::{Finding, Flaw, Job, Kind, Run, Status};

/// True if the run is a flawed success. A late start or log line can show that after its end.
pub fn on_step(watched: &Watched, run: &Run, just_ended: bool, alerts: &mut Alerts) -> bool {
    if run.status != Status::Success {
        return false;
    }
    let (name, host) = (&watched.job.name, watched.lane_host(run));
    // A complete run has given up its counts, which were judged at its end.
    let has_counts = just_ended || run.details.as_ref().is_some_and(|details| !details.counts.is_empty());
    let flaw = flaw(&watched.job, run, has_counts);
    let flawed = flaw.is_some();
    match flaw {
        Some(flaw) => watched.raise_for(alerts, run, Finding::BadResult(flaw)),
        None if just_ended => {
            let sibling_shard = run.shard.is_some()
                && alerts.get(Kind::BadResult, name, host).is_some_and(|alert| alert.context.due == run.fire);
            if !sibling_shard {
                alerts.resolve(Kind::BadResult, name, host);
            }
        }
        None => {}
    }
    flawed
}

fn flaw(job: &Job, run: &Run, has_counts: bool) -> Option<Flaw> {
    let count = |name| run.details.as_ref().and_then(|details| details.counts.get(name)).copied().unwrap_or(0.0);
    let mut expected = job.rules.expect.iter().flatten().filter(|_| has_counts);
    let too_quick = || run.duration.zip(job.rules.min_duration).filter(|(took, least)| took < least);
    expected
        .find_map(|(name, bounds)| Flaw::of_count(name, count(name), *bounds))
        .or(run.logged_error.then_some(Flaw::LoggedError))
        .or_else(|| too_quick().map(|(took, least)| Flaw::TooQuick { took, least }))
}

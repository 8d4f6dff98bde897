//! `missed`: no run by a fire time's deadline.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, Settled, Verdict, View};
use crate::engine::lane::{Lane, Misses};
use crate::engine::step::Step;
use crate::model::kinds::{MissCause, Missed};
use crate::model::{Finding, Kind};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MissedRuns {}

impl Detector for MissedRuns {
    fn run_changed(&mut self, job: View, step: &Step, findings: &mut Findings) {
        resolve_if_recovered(job.ledger.lane_of(&step.run), findings);
    }

    fn fire_time_settled(&mut self, job: View, Settled { lane, fire, verdict }: &Settled, findings: &mut Findings) {
        let (Verdict::Missed { cause, overtaken }, Some(Misses { first, latest, count })) = (verdict, lane.misses)
        else {
            return resolve_if_recovered(lane, findings);
        };
        if !job.is_missing(lane) {
            return;
        }
        let mut missed =
            Missed { first, latest, count, grace: job.grace(*fire), overtaken: *overtaken, cause: cause.clone() };
        if let Some(Finding::Missed(earlier)) =
            findings.open(Kind::Missed, lane.host.as_ref()).map(|alert| &alert.finding)
        {
            // The first miss of a gap usually has the best evidence.
            if *cause == MissCause::Unknown && *overtaken {
                missed.cause = earlier.cause.clone();
            }
            // What has paged does not become a warning.
            missed.overtaken &= earlier.overtaken;
        }
        findings.raise(lane.host.as_ref(), Some(first), missed);
    }
}

fn resolve_if_recovered(lane: &Lane, findings: &mut Findings) {
    if lane.misses.is_none() {
        findings.resolve(Kind::Missed, lane.host.as_ref());
    }
}

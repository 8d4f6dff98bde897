//! `missed`: no run by a fire time's deadline.

use serde::{Deserialize, Serialize};

use super::halted;
use super::interface::{Detector, Findings, Settled, Verdict, View};
use crate::engine::lane::{Lane, Misses};
use crate::engine::step::Step;
use crate::model::kinds::{MissCause, Missed};
use crate::model::{Alert, Finding, Kind, Run};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MissedRuns {}

impl Detector for MissedRuns {
    /// A start that something is known to have held up is no example of how late the job usually is.
    fn run_began(&mut self, job: View, run: &Run, findings: &mut Findings) {
        if let Some(Finding::Missed(missed)) =
            findings.open(Kind::Missed, job.listed_host(run)).map(|alert| &alert.finding)
        {
            findings.marks.unfit_to_learn |= !missed.cause.is_unknown();
        }
    }

    fn run_changed(&mut self, job: View, step: &Step, findings: &mut Findings) {
        resolve_if_recovered(job.ledger.lane_of(&step.run), findings);
    }

    fn fire_time_settled(&mut self, job: View, Settled { lane, fire, verdict }: &Settled, findings: &mut Findings) {
        let (Verdict::Missed { cause, overtaken, outage }, Some(Misses { first, latest, count })) =
            (verdict, lane.misses)
        else {
            return resolve_if_recovered(lane, findings);
        };
        if !job.is_missing(lane) || halted::explains(findings, *fire) {
            return;
        }
        let mut missed = Missed {
            first,
            latest,
            count,
            grace: job.grace(*fire),
            overtaken: *overtaken,
            cause: cause.clone(),
            outage: outage.clone(),
        };
        if let Some(Finding::Missed(earlier)) =
            findings.open(Kind::Missed, lane.host.as_ref()).map(|alert| &alert.finding)
        {
            // The first miss of a gap usually has the best evidence.
            if *cause == MissCause::Unknown && !earlier.cause.is_unknown() && earlier.cause != MissCause::Skipped {
                missed.cause = earlier.cause.clone();
            }
            // What has paged does not become a warning.
            if earlier.is_certain() {
                (missed.overtaken, missed.outage) = (false, None);
            }
        }
        findings.raise(lane.host.as_ref(), Some(first), missed);
    }
}

fn resolve_if_recovered(lane: &Lane, findings: &mut Findings) {
    let is_of_skips =
        |alert: &Alert| matches!(&alert.finding, Finding::Missed(missed) if missed.cause == MissCause::Skipped);
    if lane.misses.is_none() && !findings.open(Kind::Missed, lane.host.as_ref()).is_none_or(is_of_skips) {
        findings.resolve(Kind::Missed, lane.host.as_ref());
    }
}

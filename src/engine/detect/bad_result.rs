//! `bad_result`: a run says that it succeeded, and the evidence says otherwise.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, View};
use crate::engine::step::Step;
use crate::model::kinds::Flaw;
use crate::model::{Job, Kind, Run, Status};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BadResults {}

impl Detector for BadResults {
    /// A late start or log line can show a flaw after the run's end.
    fn run_changed(&mut self, job: View, step: &Step, findings: &mut Findings) {
        let run = &step.run;
        if run.status != Status::Success {
            return;
        }
        // A complete run has given up its counts, which were judged at its end.
        let has_counts = step.ended || run.details.as_ref().is_some_and(|details| !details.counts.is_empty());
        if let Some(flaw) = flaw(&job.job, run, has_counts) {
            findings.marks.unfit_to_learn = true;
            findings.raise_for(run, flaw);
        } else if step.ended {
            let host = job.listed_host(run);
            let is_of_sibling_shard = run.shard.is_some()
                && findings.open(Kind::BadResult, host).is_some_and(|alert| alert.context.due == run.fire);
            if !is_of_sibling_shard {
                findings.resolve(Kind::BadResult, host);
            }
        }
    }
}

fn flaw(job: &Job, run: &Run, has_counts: bool) -> Option<Flaw> {
    let count = |name| run.details.as_ref().and_then(|details| details.counts.get(name)).copied().unwrap_or(0.0);
    let mut expected = job.rules.expect.iter().flatten();
    if has_counts && let Some(flaw) = expected.find_map(|(name, bounds)| Flaw::of_count(name, count(name), *bounds)) {
        return Some(flaw);
    }
    if run.logged_error {
        return Some(Flaw::LoggedError);
    }
    let (took, least) = run.duration.zip(job.rules.min_duration)?;
    (took < least).then_some(Flaw::TooQuick { took, least })
}

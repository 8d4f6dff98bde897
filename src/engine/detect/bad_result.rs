//! `bad_result`: a run says that it succeeded, and the evidence says otherwise.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, View};
use crate::engine::replicas::Setback;
use crate::engine::step::Step;
use crate::model::kinds::Flaw;
use crate::model::{Finding, Job, Kind, Name, Run, Status};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BadResults {
    /// A bit for each of the latest successes, the newest lowest, set if it was over in an instant.
    instants: u64,
    /// Of the latest bad result.
    #[serde(skip_serializing_if = "Option::is_none")]
    setback: Option<Box<Setback>>,
}

impl BadResults {
    /// A success in an instant, from a job that takes its time and has seldom done that.
    fn collapse(&mut self, job: View, run: &Run) -> Option<Flaw> {
        let (took, usual) = run.duration.zip(job.usual.baseline())?;
        let members = job.ledger.fire_time_of(run).map_or(&[][..], |fire_time| &fire_time.runs);
        let others = || members.iter().filter(|member| member.run != run.id && member.shard == run.shard);
        let is_extra = run.manual || run.attempt > 1 || (run.fire.is_none() && job.job.schedule.is_some());
        let is_done_already = others().any(|other| other.duration.is_some_and(|took| !job.usual.is_collapse(took)));
        if is_extra || is_done_already || job.job.rules.min_duration.is_some() {
            return None;
        }
        let is_instant = job.usual.is_collapse(took);
        self.instants = self.instants << 1 | u64::from(is_instant);
        if !is_instant {
            return None;
        }
        let spells = (self.instants & !(self.instants >> 1)).count_ones();
        let is_usual = spells > 2 || job.usual.durations().filter(|each| *each * 10 <= usual).count() >= 2;
        let everywhere = others().any(|other| other.host != run.host);
        (!is_usual).then_some(Flaw::Collapsed { took, usual, everywhere })
    }
}

impl Detector for BadResults {
    /// A late start or log line can show a flaw after the run's end.
    fn run_changed(&mut self, job: View, step: &Step, findings: &mut Findings) {
        let run = &step.run;
        if run.status != Status::Success {
            return;
        }
        // A complete run has given up its counts, which were judged at its end.
        let has_counts = step.ended || run.details.as_ref().is_some_and(|details| !details.counts.is_empty());
        let collapse = if step.measured { self.collapse(job, run) } else { None };
        if let Some(flaw) = flaw(&job.job, run, has_counts).or(collapse) {
            findings.marks.unfit_to_learn = true;
            self.setback = Setback::of(job.fleet, &job, run, job.now).map(Box::new);
            findings.raise_for(run, flaw);
        } else if step.ended {
            let host = job.listed_host(run);
            let is_of_sibling_shard = run.shard.is_some()
                && findings.open(Kind::BadResult, host).is_some_and(|alert| alert.context.due == run.fire);
            // Another instant does not show that the work is done again.
            let is_no_better =
                has_collapsed(findings, host) && run.duration.is_some_and(|took| job.usual.is_collapse(took));
            self.setback.take_if(|setback| setback.is_where(run) || !setback.stands(job.fleet, &job, job.now));
            let is_of_another_replica = host.is_none() && self.setback.is_some();
            if !is_of_sibling_shard && !is_no_better && !is_of_another_replica {
                findings.resolve(Kind::BadResult, host);
            }
        }
    }

    /// Accepts the new pace, though not that of a lock that nobody gets.
    fn acknowledged(&mut self, kind: Kind, findings: &mut Findings) {
        let open = findings.open(kind, None).map(|alert| &alert.finding);
        if let Some(Finding::BadResult(Flaw::Collapsed { everywhere: false, .. })) = open {
            findings.marks.relearn = true;
            findings.dismiss(Kind::BadResult, None);
        }
    }
}

fn has_collapsed(findings: &Findings, host: Option<&Name>) -> bool {
    let open = findings.open(Kind::BadResult, host).map(|alert| &alert.finding);
    matches!(open, Some(Finding::BadResult(Flaw::Collapsed { .. })))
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

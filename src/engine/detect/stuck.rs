//! `stuck`: a run stays open past its timeout, or is cut off with its instance.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, View};
use super::stack;
use crate::engine::step::{Loss, Step};
use crate::model::kinds::Stuck;
use crate::model::{Kind, Run, Status};
use crate::time::Span;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StuckRuns {}

impl Detector for StuckRuns {
    fn run_changed(&mut self, job: View, step: &Step, findings: &mut Findings) {
        match step.loss {
            _ if step.run.historical && !step.ended => {}
            Some(Loss::TimedOut(timeout)) => raise(job, &step.run, timeout, false, findings),
            // A frequent job's next run makes up for one that a deploy cut off.
            Some(Loss::InstanceGone) if !job.usual.is_frequent() => {
                raise(job, &step.run, job.now - step.run.timed_from, true, findings);
            }
            None if step.ended => resolve_if_over(job, step, findings),
            _ => {}
        }
    }
}

fn raise(job: View, run: &Run, timeout: Span, interrupted: bool, findings: &mut Findings) {
    let is_later_success =
        |other: &Run| other.status == Status::Success && other.started > run.started && other.fire != run.fire;
    let overtaken = match job.part_of(run) {
        (None, None) => job.totals.last_success > Some(run.started) && job.good_through > Some(run.started),
        _ => job.runs.past.iter().any(is_later_success),
    };
    let Run { started, across_gap, .. } = *run;
    let (host, seen) = (run.host.clone(), stack::summary(run));
    let stuck = Stuck { started, host, timeout, across_gap, overtaken, interrupted, seen };
    findings.raise_with(job.listed_host(run), run.fire, stack::after_output(run), stuck.into());
}

fn resolve_if_over(job: View, step: &Step, findings: &mut Findings) {
    let (run, host) = (&step.run, job.listed_host(&step.run));
    let Some(opened) = findings.open(Kind::Stuck, host).map(|alert| alert.opened) else { return };
    let is_still_lost = |other: &Run| {
        let is_in_this_alert = other.timed_from + job.usual.timeout(&job.job) >= opened || other.ended >= Some(opened);
        other.status == Status::Lost && !other.historical && job.listed_host(other) == host && is_in_this_alert
    };
    let began = if run.has_start { run.timed_from } else { run.started };
    let last_lost_has_ended = step.was_lost() && !job.runs.past.iter().any(is_still_lost);
    if last_lost_has_ended || (run.status == Status::Success && began >= opened) {
        findings.resolve(Kind::Stuck, host);
    }
}

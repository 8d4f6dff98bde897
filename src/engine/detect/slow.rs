//! `slow`: a run passes the limit that its job's usual duration sets, and is told of while it is still going.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, View};
use super::stack;
use crate::engine::limits::SlowLimit;
use crate::engine::open_runs::NEAR_END;
use crate::engine::step::Step;
use crate::model::kinds::Slow;
use crate::model::{Finding, Kind, Run, Status};
use crate::time::{Span, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SlowRuns {}

impl Detector for SlowRuns {
    fn run_changed(&mut self, job: View, step: &Step, findings: &mut Findings) {
        let run = &step.run;
        let (Some(took), true) = (run.duration, step.measured && run.status.worked()) else { return };
        let passed = job.usual.slow_limit_for(&job.job, run).filter(|slow| took > slow.limit);
        let in_a_row = || if run.status == Status::Success { job.usual.slow_in_a_row(&job.job, took) } else { None };
        if let Some(limit) = passed.or_else(in_a_row) {
            return raise(job, run, Some(took), limit, findings);
        }
        let host = job.listed_host(run);
        let Some(alert) = findings.open(Kind::Slow, host) else { return };
        let Finding::Slow(Slow { started, .. }) = alert.finding else { return };
        // The slow run itself counts if only its end was late; its sibling shards do not.
        let is_later = match run.shard {
            None => run.started >= started,
            Some(_) => run.started > started && run.fire != alert.context.due,
        };
        if is_later {
            findings.resolve(Kind::Slow, host);
        }
    }

    fn deadline(&self, job: View) -> Option<Timestamp> {
        next_to_be_slow(&job).map(|(run, slow)| run.timed_from + slow.limit)
    }

    fn deadline_came(&mut self, job: View, findings: &mut Findings) {
        if let Some((run, limit)) = next_to_be_slow(&job) {
            raise(job, run, None, limit, findings);
        }
    }
}

fn next_to_be_slow<'a>(job: &View<'a>) -> Option<(&'a Run, SlowLimit)> {
    job.usual.baseline()?;
    let timed = job.state.runs.open.timed().take(NEAR_END);
    let limits = timed.filter_map(|run| Some((run, job.usual.slow_limit_for(&job.job, run)?)));
    limits.min_by_key(|(run, slow)| run.timed_from + slow.limit)
}

fn raise(
    job: View,
    run: &Run,
    took: Option<Span>,
    SlowLimit { limit, baseline, basis }: SlowLimit,
    findings: &mut Findings,
) {
    findings.marks.slow.push(run.id);
    let slow = Slow { started: run.started, took, limit, baseline, basis, seen: stack::summary(run) };
    findings.raise_with(job.listed_host(run), run.fire, stack::top(run), slow.into());
}

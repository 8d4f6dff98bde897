//! `overlap`: a run proves to be alive after a later one began. An end that never comes proves nothing.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, View};
use crate::engine::open_runs::NEAR_END;
use crate::engine::replicas::each_runs_it;
use crate::engine::step::Step;
use crate::model::kinds::Overlap;
use crate::model::{Concurrency, Finding, Kind, Run, Status};
use crate::time::Timestamp;

const OVERTAKEN_KEPT: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Overlaps {
    /// Unfinished runs by id, each with the start of a later run that did work meanwhile.
    overtaken: Vec<(u64, Timestamp)>,
}

impl Detector for Overlaps {
    fn run_changed(&mut self, job: View, step: &Step, findings: &mut Findings) {
        let run = &*step.run;
        // Its start and its end may both be known now.
        let is_complete = (step.ended || step.start_found) && run.status.worked();
        if job.job.concurrency() == Concurrency::Allow || (step.alive.is_none() && !is_complete) {
            return;
        }
        if is_complete {
            self.note_overtaken(job, run);
        }
        let host = job.listed_host(run);
        let alive = if is_complete { step.alive.or(run.ended) } else { step.alive };
        let outlived =
            alive.and_then(|alive| self.outlived(job, run, alive).or_else(|| outlived_its_retry(job, step, alive)));
        if let Some(overlap) = outlived.or_else(|| if is_complete { began_during(job, run) } else { None }) {
            findings.raise(host, run.fire, overlap);
        } else if is_complete
            && let Some(Finding::Overlap(Overlap { alive, .. })) =
                findings.open(Kind::Overlap, host).map(|alert| &alert.finding)
        {
            let is_company = |other: &Run| {
                other.status == Status::Running && (other.started > run.started || other.started < *alive)
            };
            if run.started >= *alive && !rivals(job, run).any(is_company) {
                findings.resolve(Kind::Overlap, host);
            }
        }
        if run.has_end() {
            self.overtaken.retain(|(id, _)| *id != run.id);
        }
    }
}

impl Overlaps {
    /// This run may be forgotten by the time that an earlier one ends.
    fn note_overtaken(&mut self, job: View, run: &Run) {
        let is_unfinished =
            |other: &&Run| matches!(other.status, Status::Running | Status::Lost) && other.started < run.started;
        for earlier in rivals(job, run).filter(is_unfinished) {
            match self.overtaken.iter_mut().find(|(id, _)| *id == earlier.id) {
                Some((_, first)) => *first = run.started.min(*first),
                None => self.overtaken.push((earlier.id, run.started)),
            }
        }
        self.overtaken.drain(..self.overtaken.len().saturating_sub(OVERTAKEN_KEPT));
    }

    /// The run was alive after a later one began.
    fn outlived(&self, job: View, run: &Run, alive: Timestamp) -> Option<Overlap> {
        if run.status.idle() {
            return None;
        }
        let overtaken = self.overtaken.iter().filter(|(id, _)| *id == run.id).map(|(_, later)| *later);
        let starts = rivals(job, run).map(|other| other.started).chain(overtaken);
        let later = starts.filter(|later| run.started < *later && *later < alive).min()?;
        Some(Overlap { earlier: run.started, later, alive })
    }
}

/// An attempt that was given up on was running all along.
fn outlived_its_retry(job: View, step: &Step, alive: Timestamp) -> Option<Overlap> {
    if !step.was_lost() {
        return None;
    }
    let run = &step.run;
    let is_retry =
        |other: &&Run| other.fire == run.fire && other.shard == run.shard && other.attempt > run.attempt.max(1);
    let later =
        job.runs.open.latest_in(None).chain(&job.runs.past).filter(is_retry).map(|retry| retry.started).min()?;
    (later < alive).then_some(Overlap { earlier: run.started, later, alive })
}

/// An earlier run ended after this one began.
fn began_during(job: View, run: &Run) -> Option<Overlap> {
    if !run.has_start && run.duration.is_none() {
        return None;
    }
    let earlier = rivals(job, run)
        .find(|other| other.has_end() && other.started < run.started && other.ended > Some(run.started))?;
    Some(Overlap { earlier: earlier.started, later: run.started, alive: earlier.ended? })
}

/// The job's other runs that must not go on at the same time as this one.
fn rivals<'a>(job: View<'a>, run: &'a Run) -> impl Iterator<Item = &'a Run> {
    let (runs, host) = (&job.state.runs, job.state.listed_host(run));
    let open: Vec<&Run> = match host {
        _ if runs.open.is_empty() => Vec::new(),
        Some(host) => runs.open.on_host(Some(host)).take(NEAR_END).collect(),
        None => runs.open.apart_from_replicas(run),
    };
    let is_its_own = each_runs_it(job.fleet, &job);
    open.into_iter().chain(&runs.past).filter(move |other| {
        if is_its_own && (run.host != other.host || run.instance != other.instance) {
            return false;
        }
        let share_a_fire_time = run.fire == other.fire || run.fire.is_none() || other.fire.is_none();
        let are_siblings = share_a_fire_time && (run.host != other.host || run.shard != other.shard);
        let one_is_by_hand = run.manual != other.manual && run.shard == other.shard;
        // Two runs of one fire time are retries or duplicates.
        let is_retry =
            run.fire == other.fire && (run.attempt != other.attempt || (run.fire.is_some() && !one_is_by_hand));
        (one_is_by_hand || !are_siblings) && !is_retry && !other.status.idle() && job.listed_host(other) == host
    })
}

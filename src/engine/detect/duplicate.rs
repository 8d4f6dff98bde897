//! `duplicate`: two hosts both did the work of one fire time.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, Settled, Verdict, View};
use crate::engine::lane::{FireTime, Member};
use crate::engine::ledger::WHOLE;
use crate::engine::step::Step;
use crate::model::kinds::Duplicate;
use crate::model::{Concurrency, Kind, Name, Run, Status};
use crate::time::{Span, Timestamp};

/// A replica that finds the lock taken says so well within this.
const WORKING_AFTER: Span = Span::from_secs(10);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Duplicates {
    /// When to look again at a fire time whose runs may be working by then, and that fire time.
    second_looks: Vec<(Timestamp, Timestamp)>,
}

impl Detector for Duplicates {
    fn run_changed(&mut self, job: View, step: &Step, findings: &mut Findings) {
        let run = &step.run;
        let is_exempt =
            run.shard.is_some() || !job.job.hosts().is_empty() || job.job.concurrency() == Concurrency::Allow;
        let Some(fire_time) = job.ledger.fire_time_of(run).filter(|fire_time| !is_exempt && fire_time.runs.len() > 1)
        else {
            return;
        };
        if step.is_new && fire_time.is_running() && self.second_looks.len() < 8 {
            self.second_looks.push((run.timed_from + WORKING_AFTER, fire_time.at));
        }
        judge(job, fire_time, findings);
    }

    fn fire_time_settled(&mut self, job: View, Settled { lane, fire, verdict }: &Settled, findings: &mut Findings) {
        let is_later = findings.open(Kind::Duplicate, None).is_some_and(|alert| alert.context.due < Some(*fire));
        let (Some(fire_time), Verdict::Ran, true) = (lane.fire_time(*fire), verdict, is_later) else { return };
        let is_single = workers(job, fire_time).len() <= 1 || job.job.concurrency() == Concurrency::Allow;
        if is_single && !fire_time.runs.is_empty() {
            findings.resolve(Kind::Duplicate, None);
        }
    }

    fn deadline(&self, _: View) -> Option<Timestamp> {
        self.second_looks.first().map(|(time, _)| *time)
    }

    fn deadline_came(&mut self, job: View, findings: &mut Findings) {
        let (_, fire) = self.second_looks.remove(0);
        if let Some(fire_time) = job.ledger.lanes[WHOLE].fire_time(fire) {
            judge(job, fire_time, findings);
        }
    }

    fn clock_went_back(&mut self, _: Timestamp) {
        self.second_looks.clear();
    }
}

fn judge(job: View, fire_time: &FireTime, findings: &mut Findings) {
    let hosts = workers(job, fire_time);
    if hosts.len() > 1 {
        findings.raise(None, Some(fire_time.at), Duplicate { fire: fire_time.at, hosts });
    }
}

/// The hosts that worked for this fire time, other than to take over from a failure.
fn workers(job: View, fire_time: &FireTime) -> Vec<Name> {
    let members = &fire_time.runs;
    let first_start = members.iter().map(|member| member.started).min().unwrap_or(fire_time.at);
    let deadline = first_start.max(fire_time.at) + job.grace(fire_time.at);
    let failed = members.iter().filter(|member| member.status == Status::Failure);
    let first_failure = failed.map(|member| (member.started + member.duration.unwrap_or_default(), member.run)).min();
    let has_been_open_long =
        |run: &Run| !run.across_gap && !run.historical && run.timed_from + WORKING_AFTER <= job.now;
    let worked = |member: &&Member| {
        let did_work = match member.status {
            Status::Running => job.runs.open.get(member.run).is_some_and(has_been_open_long),
            Status::Success | Status::Failure | Status::Started => true,
            Status::Skipped | Status::Locked | Status::Lost => false,
        };
        let took_over = first_failure.is_some_and(|(failed, run)| run != member.run && failed <= member.started);
        did_work
            && !took_over
            && !member.manual
            && member.attempt <= 1
            && member.shard.is_none()
            && member.started <= deadline
    };
    let mut hosts: Vec<Name> = members.iter().filter(worked).filter_map(|member| member.host.clone()).collect();
    hosts.sort_unstable();
    hosts.dedup();
    hosts
}

//! `duplicate`: the work of one fire time was done twice, on two hosts or on one.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, Settled, Verdict, View};
use super::too_often;
use crate::engine::lane::{FireTime, Lane, Member};
use crate::engine::replicas::{each_runs_it, is_changing_over, is_instant_beside};
use crate::engine::step::Step;
use crate::model::kinds::Duplicate;
use crate::model::{Concurrency, Kind, Name, Status};
use crate::time::{Span, Timestamp};

/// A replica that finds the lock taken says so well within this.
const WORKING_AFTER: Span = Span::from_secs(10);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Duplicates {
    /// When to look again at a fire time whose runs may be working by then, that fire time, and its listed host.
    second_looks: Vec<(Timestamp, Timestamp, Option<Name>)>,
}

impl Detector for Duplicates {
    fn run_changed(&mut self, job: View, step: &Step, findings: &mut Findings) {
        let (run, lane) = (&step.run, job.ledger.lane_of(&step.run));
        if step.is_new && job.job.period().is_some() {
            // A short interval has moved on before any of its fire times is settled.
            let before = lane.fire_times.iter().rev().find(|each| Some(each.at) < run.fire);
            before
                .into_iter()
                .filter(|each| !each.is_running())
                .for_each(|each| resolve_if_single(job, lane, each, findings));
        }
        let is_exempt = run.shard.is_some()
            || job.job.concurrency() == Concurrency::Allow
            || (lane.host.is_none() && !job.job.hosts().is_empty());
        let (Some(fire_time), false) =
            (job.ledger.fire_time_of(run).filter(|fire_time| fire_time.runs.len() > 1), is_exempt)
        else {
            return;
        };
        if step.is_new && fire_time.is_running() && self.second_looks.len() < 8 {
            self.second_looks.push((run.timed_from + WORKING_AFTER, fire_time.at, lane.host.clone()));
        }
        // Of thousands of pods, only the first are held, and the rest change nothing.
        if fire_time.has(run.id) || run.status == Status::Locked {
            judge(job, lane, fire_time, findings);
        }
    }

    fn fire_time_settled(&mut self, job: View, Settled { lane, fire, verdict }: &Settled, findings: &mut Findings) {
        if let (Some(fire_time), Verdict::Ran) = (lane.fire_time(*fire), verdict) {
            resolve_if_single(job, lane, fire_time, findings);
        }
    }

    fn deadline(&self, _: View) -> Option<Timestamp> {
        self.second_looks.first().map(|(time, ..)| *time)
    }

    fn deadline_came(&mut self, job: View, findings: &mut Findings) {
        let (_, fire, host) = self.second_looks.remove(0);
        let lane = &job.ledger.lanes[job.ledger.lane_index(host.as_ref())];
        if let Some(fire_time) = lane.fire_time(fire) {
            judge(job, lane, fire_time, findings);
        }
    }

    fn clock_went_back(&mut self, _: Timestamp) {
        self.second_looks.clear();
    }
}

fn judge(job: View, lane: &Lane, fire_time: &FireTime, findings: &mut Findings) {
    let workers = workers(job, fire_time);
    let is_expected = || each_runs_it(job.fleet, &job) || is_changing_over(job.fleet, &job, fire_time.at);
    // A job that runs all the time has been told of as that.
    if workers.len() > 1 && !too_often::is_open(findings) && !is_expected() {
        let mut hosts: Vec<Name> = workers.iter().filter_map(|member| member.host.clone()).collect();
        hosts.sort_unstable();
        hosts.dedup();
        findings.raise(
            lane.host.as_ref(),
            Some(fire_time.at),
            Duplicate { fire: fire_time.at, hosts, runs: workers.len() as u32 },
        );
    }
}

fn resolve_if_single(job: View, lane: &Lane, fire_time: &FireTime, findings: &mut Findings) {
    let is_later =
        findings.open(Kind::Duplicate, lane.host.as_ref()).is_some_and(|alert| alert.context.due < Some(fire_time.at));
    if is_later
        && !fire_time.runs.is_empty()
        && (workers(job, fire_time).len() <= 1
            || job.job.concurrency() == Concurrency::Allow
            || each_runs_it(job.fleet, &job))
    {
        findings.resolve(Kind::Duplicate, lane.host.as_ref());
    }
}

/// The runs that did the work of this fire time, other than to take over from a failure.
fn workers<'a>(job: View, fire_time: &'a FireTime) -> Vec<&'a Member> {
    let members = &fire_time.runs;
    let first_start = members.iter().map(|member| member.started).min().unwrap_or(fire_time.at);
    let deadline = first_start.max(fire_time.at) + job.grace(fire_time.at);
    let failed = members.iter().filter(|member| member.status == Status::Failure);
    let first_failure = failed.map(|member| (member.started + member.duration.unwrap_or_default(), member.run)).min();
    let open_for = |member: &Member| {
        let run =
            job.runs.open.get(member.run).filter(|run| !run.across_gap && !run.historical && run.ended.is_none())?;
        Some(job.now - run.timed_from)
    };
    let longest =
        members.iter().filter_map(|member| member.duration.or_else(|| open_for(member))).max().unwrap_or_default();
    let worked = |member: &&Member| {
        let did_work = match member.status {
            Status::Running => open_for(member).is_some_and(|open| open >= WORKING_AFTER),
            Status::Success => {
                !member.duration.is_some_and(|took| is_instant_beside(took, longest) || job.usual.is_collapse(took))
            }
            Status::Failure | Status::Started => true,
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
    let mut workers: Vec<&Member> = Vec::new();
    for member in members.iter().filter(worked) {
        let may_be_resent = member.anonymous && workers.iter().any(|other| other.host == member.host);
        let may_be_same_host = workers.first().is_some_and(|first| first.host.is_none() != member.host.is_none());
        if !may_be_resent && !may_be_same_host {
            workers.push(member);
        }
    }
    workers
}

//! Replicas: those that each run a job for themselves, and those behind a lock that nothing reports.
//!
//! The one that does not get such a lock returns at once, and says that it succeeded.
//! Its return is held open for a moment, until another host's run shows whether it was one.

use serde::{Deserialize, Serialize};

use super::fleet::Fleet;
use super::job::JobState;
use super::open_runs::NEAR_END;
use crate::model::{Concurrency, Name, Run, Status};
use crate::time::{Span, Timestamp};

/// Finding a lock taken is quicker than this, and doing the work takes this many times as long.
const INSTANT: Span = Span::from_secs(2);
const CONTRAST: i64 = 10;
/// Replicas start within this of each other.
const TOGETHER: Span = Span::from_secs(10);

/// In a rolling deploy, an old process and its successor live side by side for no longer than this.
const CHANGEOVER: Span = Span::from_mins(2);

pub enum Return {
    /// As far as anything shows, it did the work.
    Worked,
    LostTheLock,
    /// Another host may yet show which.
    Unsure,
}

/// Whether a run that took `quick` did nothing, beside one that took `long`.
pub fn is_instant_beside(quick: Span, long: Span) -> bool {
    quick <= INSTANT && long >= (quick * CONTRAST).max(Span::from_millis(100))
}

/// The other hosts' runs that were for the same work.
pub fn company<'a>(job: &'a JobState, run: &'a Run) -> impl Iterator<Item = &'a Run> {
    // Hundreds that lost the lock must not hide the one that has it.
    job.runs.open.going().chain(job.runs.open.held().take(NEAR_END)).chain(&job.runs.past).filter(move |other| {
        let was_going = other.started <= run.started && other.ended.is_none_or(|ended| ended >= run.started);
        let is_together =
            (run.fire.is_some() && other.fire == run.fire) || (other.started - run.started).abs() <= TOGETHER;
        other.host != run.host && other.status != Status::Lost && !other.manual && (is_together || was_going)
    })
}

pub fn may_share_a_lock(job: &JobState, run: &Run) -> bool {
    let is_exempt = job.job.concurrency() == Concurrency::Allow || !job.job.hosts().is_empty();
    !is_exempt && run.host.is_some() && run.shard.is_none() && !run.manual
}

/// For a run that says that it succeeded.
pub fn judge(job: &JobState, run: &Run, now: Timestamp) -> Return {
    let (Some(took), true) = (run.duration.filter(|took| *took <= INSTANT), may_share_a_lock(job, run)) else {
        return Return::Worked;
    };
    let baseline = job.usual.baseline();
    let mut is_anyone_running = false;
    for other in company(job, run) {
        let did_the_work = match other.status {
            Status::Running if other.ended.is_some() => false,
            Status::Running => {
                is_anyone_running = true;
                is_instant_beside(took, now - other.timed_from) && now - other.timed_from >= TOGETHER
            }
            // A failure may be quick too. A replica that began well after it has taken over.
            Status::Failure if baseline.is_none() => {
                other.ended.is_some_and(|ended| run.started <= ended + Span::SECOND)
            }
            Status::Failure => is_instant_beside(took, baseline.max(other.duration).unwrap_or_default()),
            Status::Success => other.duration.is_some_and(|long| is_instant_beside(took, long)),
            Status::Skipped | Status::Locked | Status::Lost | Status::Started => false,
        };
        if did_the_work {
            return Return::LostTheLock;
        }
    }
    let is_odd = job.usual.replicas > 0 && is_instant_beside(took, baseline.unwrap_or(job.usual.summary.longest));
    if is_anyone_running || is_odd || job.usual.is_collapse(took) { Return::Unsure } else { Return::Worked }
}

/// Until when a run is held. Where only ends are reported, the one that did the work is heard of when it has done it.
pub fn held_until(job: &JobState, run: &Run) -> Timestamp {
    let mut wait = TOGETHER.max(run.duration.unwrap_or_default() * CONTRAST) + Span::SECOND;
    if !run.has_start && job.usual.replicas > 0 {
        wait = wait + job.usual.summary.longest * 2;
    }
    run.timed_from + wait.min(job.usual.timeout(&job.job) / 2)
}

/// An interval counts from the start of each process, so replicas that list one do not share its fire times.
pub fn each_runs_it(fleet: &Fleet, job: &JobState) -> bool {
    let has_heartbeats = |application| fleet.instances.beating(application).next().is_some();
    job.job.period().is_some() && job.declared.listed.is_some() && job.application().is_some_and(has_heartbeats)
}

/// Whether a process had only just joined those that ran a frequent job. If the old one stays, a later fire time shows it.
pub fn is_changing_over(fleet: &Fleet, job: &JobState, fire: Timestamp) -> bool {
    let (Some(application), true) = (job.application(), job.usual.is_frequent()) else { return false };
    let starts = || fleet.instances.beating(application).map(|instance| instance.started);
    let first = starts().fold(job.owed_from(), Ord::min);
    starts().any(|started| started > first + TOGETHER && (fire - started).abs() <= CHANGEOVER)
}

/// A bad run on a replica that runs the job for itself. Another replica's success does not make up for it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setback {
    host: Name,
    /// If it has not run again by then, the replicas take turns after all.
    until: Timestamp,
}

impl Setback {
    pub fn of(fleet: &Fleet, job: &JobState, run: &Run, now: Timestamp) -> Option<Self> {
        if run.manual || !each_runs_it(fleet, job) {
            return None;
        }
        Some(Self { host: run.host.clone()?, until: now + job.job.period()? + job.grace(now) })
    }

    pub fn is_where(&self, run: &Run) -> bool {
        run.host.as_ref() == Some(&self.host)
    }

    /// Whether its replica is still there, and may yet report again.
    pub fn stands(&self, fleet: &Fleet, job: &JobState, now: Timestamp) -> bool {
        let host = Some(&self.host);
        let is_there = fleet.instances.on_host(host, job.application()).next().is_some();
        is_there && (now <= self.until || job.runs.open.on_host(host).next().is_some())
    }

    pub fn rewind(&mut self, now: Timestamp) {
        self.until = self.until.min(now);
    }
}

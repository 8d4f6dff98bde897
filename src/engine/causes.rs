//! Why a fire time had no run, as far as the job and its neighbours show.

use super::fleet::Fleet;
use super::job::JobState;
use super::lane::{EARLY, Lane};
use crate::model::{Concurrency, MissCause};
use crate::time::Timestamp;

pub fn why_missed(fleet: &Fleet, job: &JobState, lane: &Lane, fire: Timestamp) -> MissCause {
    if let Some(problem) = job.problem() {
        return MissCause::Reported { problem: problem.into() };
    }
    if job.job.concurrency() != Concurrency::Allow
        && let Some(since) = lane.overrun_at(fire, &job.runs.open)
    {
        return MissCause::Overrun { since };
    }
    if lane.last_locked >= Some(fire) {
        return MissCause::Locked;
    }
    if let Some(blocked) = pool_blocked(fleet, job, lane, fire) {
        return blocked;
    }
    if let Some(twin) = fleet.jobs.twin(&job.job.name, fire - EARLY) {
        return MissCause::Misspelt { twin: twin.clone() };
    }
    // A listed job exists for certain, even where none of its runs can be seen.
    if job.totals.has_reported() || job.declared.listed.is_some() {
        MissCause::Unknown
    } else {
        MissCause::NeverReported
    }
}

fn pool_blocked(fleet: &Fleet, job: &JobState, lane: &Lane, fire: Timestamp) -> Option<MissCause> {
    let (name, grace) = (job.job.rules.pool.as_ref()?, job.grace(fire));
    // A scheduler that gets its thread back runs the latest fire time it owes, and drops those before.
    let hopeless = job.job.fire_after(fire).map_or(fire + grace, |next| next.min(fire + grace));
    let pools = fleet.pools.candidates(name, lane.host.as_ref().or(job.last_host()), fire - grace);
    let holders = pools.iter().find_map(|pool| pool.blockers(&job.job.name, fire, hopeless))?;
    Some(MissCause::PoolBlocked { pool: name.clone(), holders })
}

//! `pool_saturated`: work waits because every thread is held. A busy pool that delays nobody is healthy.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, View};
use crate::engine::alerts::Alerts;
use crate::engine::fleet::Fleet;
use crate::engine::job::JobState;
use crate::engine::ledger::WHOLE;
use crate::engine::pools::{Pool, SAME_INSTANT, Sample};
use crate::model::kinds::{Holder, PoolFull, PoolRejecting};
use crate::model::{Kind, Name, Plan, Subject};
use crate::time::{Span, Timestamp};

/// Notices when a job has waited too long for a thread.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ThreadWaits {
    /// Fire times up to this have been checked.
    pub checked: Timestamp,
}

impl Detector for ThreadWaits {
    fn deadline(&self, job: View) -> Option<Timestamp> {
        let pool = job.job.rules.pool.as_ref()?;
        Some(awaited(&job, self.checked)? + patience(&job.fleet.plan, pool))
    }

    fn deadline_came(&mut self, job: View, findings: &mut Findings) {
        let (Some(name), Some(fire)) = (&job.job.rules.pool, awaited(&job, self.checked)) else { return };
        // After a long gap, fire times that are already past their wait are not gone through one by one.
        self.checked = fire.max(job.now - patience(&job.fleet.plan, name));
        if job.job.is_excused(fire) || job.fleet.outages.hiding(&job, fire).is_some() {
            return;
        }
        for pool in job.fleet.pools.candidates(name, job.last_host(), fire - Span::MINUTE) {
            if is_open(pool, findings.alerts) {
                continue;
            }
            if pool.is_sampled(job.now) {
                judge_samples(job.fleet, pool, findings.alerts);
            } else if let Some(holders) = pool.blockers(&job.job.name, fire, job.now) {
                let since = holders.iter().map(|holder| holder.since).max().unwrap_or(fire);
                let (size, waiting) = (holders.len() as u32, Some(Holder { job: job.job.name.clone(), since: fire }));
                let full = PoolFull { size, since, queued: None, holders, waiting, waited: job.now - fire };
                findings.alerts.raise(subject(pool), full, job.context(Some(fire), None));
            }
        }
    }

    fn clock_went_back(&mut self, now: Timestamp) {
        self.checked = self.checked.min(now);
    }
}

fn patience(plan: &Plan, pool: &Name) -> Span {
    plan.pools.get(pool).and_then(|settings| settings.patience).unwrap_or(Span::MINUTE)
}

/// The job's first fire time after `after` that no run has answered. A job that is running waits for nobody.
fn awaited(job: &JobState, after: Timestamp) -> Option<Timestamp> {
    if !job.runs.open.is_empty() {
        return None;
    }
    let lane = job.ledger.owed_lanes().next()?;
    match job.job.period() {
        Some(period) => Some(lane.due(&job.job, &job.runs.open).filter(|due| *due > after).unwrap_or(after + period)),
        None => {
            let answered = [&job.ledger.lanes[WHOLE], lane]
                .into_iter()
                .flat_map(|lane| [lane.reached, lane.last_locked])
                .flatten();
            job.job.fire_after(answered.fold(after.max(job.owed_from() - Span::MILLISECOND), Timestamp::max))
        }
    }
}

pub fn is_open(pool: &Pool, alerts: &Alerts) -> bool {
    alerts.get(Kind::PoolSaturated, &pool.name, pool.host.as_ref()).is_some()
}

/// A run has taken a thread or freed one.
pub fn thread_changed_hands(pool: &Pool, alerts: &mut Alerts) {
    if !pool.is_sampled(alerts.now) {
        alerts.resolve(Kind::PoolSaturated, &pool.name, pool.host.as_ref());
    }
}

/// The pool has a new sample. Returns when to judge its samples again, if none comes before.
pub fn sampled(fleet: &Fleet, pool: &Pool, before: Option<Sample>, alerts: &mut Alerts) -> Option<Timestamp> {
    // A total that falls is a restart.
    let rejected = |sample: Option<Sample>| sample?.rejected;
    match rejected(pool.sample).zip(rejected(before)) {
        Some((now, before)) if now > before => {
            alerts.raise(subject(pool), PoolRejecting { count: now - before, size: pool.size }, fleet.context());
            None
        }
        _ => judge_samples(fleet, pool, alerts),
    }
}

/// Returns when the wait will have been too long, if that is still to come.
pub fn judge_samples(fleet: &Fleet, pool: &Pool, alerts: &mut Alerts) -> Option<Timestamp> {
    let (now, sample) = (alerts.now, pool.sample?);
    // A queue is pressure enough, so the pool's jobs need no look.
    if pool.pressed_since.is_some() && sample.queued.is_some() && is_open(pool, alerts) {
        return None;
    }
    let Some(Pressure { since, waiting }) = pressure(fleet, pool, sample, now) else {
        alerts.resolve(Kind::PoolSaturated, &pool.name, pool.host.as_ref());
        return None;
    };
    let deadline = waiting.map_or(since, |(_, fire)| fire.max(since)) + patience(&fleet.plan, &pool.name);
    // One sample is a moment, not a stretch.
    let has_lasted = sample.at > since || deadline == since;
    if deadline <= now && has_lasted && !is_open(pool, alerts) {
        let full = PoolFull {
            size: pool.size.unwrap_or(sample.active),
            since,
            queued: sample.queued,
            holders: pool.holders(),
            waiting: waiting.map(|(job, fire)| Holder { job: job.job.name.clone(), since: fire }),
            waited: now - waiting.map_or(since, |(_, fire)| fire),
        };
        let context = waiting.map_or_else(|| fleet.context(), |(job, fire)| job.context(Some(fire), None));
        alerts.raise(subject(pool), full, context);
    }
    (deadline > now).then_some(deadline)
}

struct Pressure<'a> {
    since: Timestamp,
    /// The job that has waited longest, and its fire time.
    waiting: Option<(&'a JobState, Timestamp)>,
}

/// None unless the pool is full and something waits.
fn pressure<'a>(fleet: &'a Fleet, pool: &Pool, sample: Sample, now: Timestamp) -> Option<Pressure<'a>> {
    let since = pool.pressed_since?;
    let mut members = fleet.pools.members(&pool.name).filter_map(|key| fleet.jobs.get(key)).peekable();
    let (has_members, noticeable) = (members.peek().is_some(), SAME_INSTANT.min(patience(&fleet.plan, &pool.name)));
    let due = members.filter_map(|job| Some((job, awaited(job, since - Span::MINUTE)?)));
    let overdue = due.filter(|(job, fire)| *fire + noticeable <= now && !job.job.is_excused(*fire));
    let longest = overdue.min_by_key(|(job, fire)| (*fire, &job.job.name));
    match sample.queued {
        Some(_) => Some(Pressure { since, waiting: longest.filter(|(_, fire)| *fire <= since + SAME_INSTANT) }),
        None if longest.is_some() || !has_members => Some(Pressure { since, waiting: longest }),
        None => None,
    }
}

fn subject(pool: &Pool) -> Subject {
    Subject { pool: Some(pool.name.clone()), host: pool.host.clone(), ..Subject::default() }
}

//! `missed`: no run by a fire time's deadline.

use super::wrong_schedule;
use crate::engine::alerts::Alerts;
use crate::engine::blind::Gaps;
use crate::engine::history::Outcome;
use crate::engine::ledger::{Lane, Misses};
use crate::engine::pools::Pools;
use crate::engine::watched::Watched;
use crate::model::kinds::Missed;
use crate::model::{Concurrency, Finding, Kind, MissCause, Name};
use crate::time::{Span, Timestamp};

/// A miss that raised or prolonged an alert and that nothing explains.
pub struct Unexplained {
    pub fire: Timestamp,
    /// The lane's host, if the job lists its hosts.
    pub listed_host: Option<Name>,
}

/// Judges a lane's oldest fire time, whose deadline has passed.
pub fn judge(
    watched: &mut Watched,
    index: usize,
    fire: Timestamp,
    gaps: &Gaps,
    pools: &Pools,
    alerts: &mut Alerts,
) -> Option<Unexplained> {
    let ledger = &watched.state.ledger;
    let lane = &ledger.lanes[index];
    let (mut through, mut unexplained) = (fire, None);
    if watched.job.cron().is_some() && ledger.is_met(lane, fire) {
        watched.state.history.expect(1);
        if alerts.get(Kind::Missed, &watched.job.name, watched.state.ledger.lanes[index].host.as_ref()).is_none() {
            watched.state.ledger.lanes[index].misses = None;
        }
    } else if !is_owed(watched, lane, fire) {
        // Nothing was promised.
    } else if let Some(gap) = gaps.hiding(watched, fire) {
        through = gap.until.min(alerts.now).max(fire);
        pass_unobserved(watched, index, fire, through);
    } else {
        unexplained = miss(watched, index, fire, pools, alerts);
    }
    watched.state.ledger.lanes[index].judge_through(&watched.job, through);
    recover(watched, index, alerts);
    unexplained
}

fn is_owed(watched: &Watched, lane: &Lane, fire: Timestamp) -> bool {
    let skipped = watched.job.concurrency() == Concurrency::Skip
        && watched.state.ledger.overrun_at(lane, fire, watched.open_runs()).is_some();
    !skipped && !watched.job.is_excused(fire)
}

/// Passes a whole gap at once, however many fire times it holds.
fn pass_unobserved(watched: &mut Watched, index: usize, fire: Timestamp, through: Timestamp) {
    const COUNTED: usize = 100;
    let fires = std::iter::successors(Some(fire), |fire| watched.job.fire_after(*fire));
    let (count, last) =
        fires.take_while(|fire| *fire <= through).take(COUNTED).fold((0, fire), |(count, _), fire| (count + 1, fire));
    let pace = ((last - fire) / (COUNTED as i64 - 1)).max(Span::MILLISECOND);
    let estimated = if count == COUNTED { ((through - last).millis() / pace.millis()) as usize } else { 0 };
    let state = &mut watched.state;
    let met = if watched.job.cron().is_some() {
        state.ledger.count_met(&state.ledger.lanes[index], fire, through)
    } else {
        0
    };
    state.history.expect(met as u32);
    state.history.unobserved += (count + estimated).saturating_sub(met) as u64;
    state.history.push(Outcome::Unobserved);
    state.unobserved_until = state.unobserved_until.max(Some(through));
}

fn miss(
    watched: &mut Watched,
    index: usize,
    fire: Timestamp,
    pools: &Pools,
    alerts: &mut Alerts,
) -> Option<Unexplained> {
    watched.state.history.miss();
    let lane = &mut watched.state.ledger.lanes[index];
    let misses = lane.misses.map_or(Misses { first: fire, latest: fire, count: 1 }, |misses| Misses {
        latest: fire,
        count: misses.count.saturating_add(1),
        ..misses
    });
    lane.misses = Some(misses);

    let lane = &watched.state.ledger.lanes[index];
    let (host, grace) = (lane.host.clone(), watched.grace(fire));
    let overtaken = served(watched, lane, misses)
        .is_some_and(|reach| watched.job.fire_after(fire).is_some_and(|next| reach >= next));
    let mut cause = cause(watched, lane, fire, grace, pools);
    let unexplained = matches!(cause, MissCause::Unknown | MissCause::NeverReported);
    let alerting = misses.count >= watched.job.rules.misses.map_or(1, u32::from);
    if alerting {
        // The first miss of a gap usually has the best evidence.
        let open = alerts.get(Kind::Missed, &watched.job.name, host.as_ref()).map(|alert| &alert.finding);
        if let Some(Finding::Missed(Missed { cause: known, .. })) =
            open.filter(|_| cause == MissCause::Unknown && overtaken)
        {
            cause = known.clone();
        }
        let was_critical = matches!(open, Some(Finding::Missed(Missed { overtaken: false, .. })));
        let Misses { first, latest, count } = misses;
        let finding =
            Finding::Missed(Missed { first, latest, count, grace, overtaken: overtaken && !was_critical, cause });
        watched.raise(alerts, host.as_ref(), finding, watched.context(Some(first), None));
    }
    wrong_schedule::on_miss(watched, fire, unexplained, alerts);
    (alerting && unexplained && !overtaken).then_some(Unexplained { fire, listed_host: host })
}

fn cause(watched: &Watched, lane: &Lane, fire: Timestamp, grace: Span, pools: &Pools) -> MissCause {
    let (job, ledger) = (&watched.job, &watched.state.ledger);
    let overrun =
        ledger.overrun_at(lane, fire, watched.open_runs()).filter(|_| job.concurrency() != Concurrency::Allow);
    if let Some(since) = overrun {
        return MissCause::Overrun { since };
    }
    // A scheduler that gets its thread back runs the latest fire time it owes, and drops those before.
    let hopeless = job.fire_after(fire).map_or(fire + grace, |next| next.min(fire + grace));
    let blocked = job.rules.pool.as_ref().and_then(|pool| {
        let sites = pools.sites_for(pool, lane.host.as_ref().or(watched.last_host()), fire - grace);
        let holders = sites.iter().find_map(|site| site.blockers(&job.name, fire, hopeless))?;
        Some(MissCause::PoolBlocked { pool: pool.clone(), holders })
    });
    match blocked {
        _ if lane.last_locked >= Some(fire) => MissCause::Locked,
        Some(cause) => cause,
        // A polled job exists for certain, even where polling shows none of its runs.
        None if watched.history().has_reported() || !watched.state.found_by.is_empty() => MissCause::Unknown,
        None => MissCause::NeverReported,
    }
}

/// How far the lane's runs reach. Where hosts have found the lock taken, a start proves nothing until it ends.
fn served(watched: &Watched, lane: &Lane, misses: Misses) -> Option<Timestamp> {
    if lane.last_locked >= Some(misses.first) { lane.reached } else { lane.started(watched.open_runs()) }
}

/// Resolves the lane's alert once a run has come and no earlier fire time can still be missed.
pub fn recover(watched: &mut Watched, index: usize, alerts: &mut Alerts) {
    let ledger = &watched.state.ledger;
    let lane = &ledger.lanes[index];
    let Some(misses) = lane.misses else { return };
    let Some(reach) = served(watched, lane, misses).filter(|reach| *reach >= misses.latest) else { return };
    if let Some(cron) = watched.job.cron() {
        let alerting = alerts.get(Kind::Missed, &watched.job.name, lane.host.as_ref()).is_some();
        let pending = std::iter::successors(lane.due(&watched.job, &[]), |fire| cron.next_after(*fire));
        let mut earlier = pending.take_while(|fire| *fire <= reach);
        if !alerting || earlier.any(|fire| !ledger.is_met(lane, fire) && is_owed(watched, lane, fire)) {
            return;
        }
    }
    alerts.resolve(Kind::Missed, &watched.job.name, lane.host.as_ref());
    watched.state.ledger.lanes[index].misses = None;
}

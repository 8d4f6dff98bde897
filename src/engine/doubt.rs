//! Whether a fire time had no run, or its report was lost while tickwatch was blind.
//!
//! One fire time that an outage touches proves nothing. Several in a row do, when it is too unlikely that each report
//! fell into one. So a dead job is paged even while tickwatch keeps restarting.

use super::fleet::Fleet;
use super::job::JobState;
use super::lane::{Doubt, EARLY, Lane};
use super::outages::{Outage, usual_wait};
use crate::model::Status;
use crate::model::kinds::Unwatched;
use crate::time::{Span, Timestamp};

/// A job is dead once the odds are this many to one against its reports all having been lost.
const CERTAIN: f32 = 1000.0;
/// What one fire time can add, so that it takes two, or three where nobody can say just when the job runs.
const MOST_AT_ONCE: f32 = 32.0;
const MOST_ADRIFT: f32 = 16.0;
/// One report in this many comes at another time than usual.
const UNUSUAL: f32 = 10.0;
/// How far from its usual moment a punctual report comes.
const JITTER: Span = Span::from_millis(250);
/// After this many runs unseen, nobody can say when an interval's next one is.
const PHASE_KEPT: i64 = 10;
/// An instance that is heard this long after an outage has sent what it kept.
const RESENT_WITHIN: Span = Span::from_secs(30);

pub enum Sight {
    /// Its report would have been seen.
    Clear,
    /// Its report was due in an outage. The lane goes on from this time.
    Hidden(Timestamp),
    /// Its report could have been lost, if it came at an unusual time.
    Touched(Unwatched, Timestamp),
}

/// When a fire time's report was to be expected.
struct Expected {
    /// The earliest that it could have come.
    from: Timestamp,
    /// When it comes if the job is as late as last time, and if that was an exception.
    moments: Option<[Timestamp; 2]>,
    /// It comes at one of those, as a rule.
    is_regular: bool,
    /// The fire time says nothing of when the job runs.
    is_adrift: bool,
}

impl Expected {
    fn of(fleet: &Fleet, job: &JobState, lane: &Lane, fire: Timestamp) -> Self {
        let delay = job.usual.last_delay.or(job.totals.start_delay).unwrap_or_default();
        let (late, is_regular) = (job.totals.start_delay.unwrap_or_default().max(Span::ZERO), job.usual.is_punctual());
        let Some(period) = job.job.period() else {
            let moments = Some([fire + delay, fire + delay - late]);
            return Self { from: fire + delay.min(Span::ZERO) * 2, moments, is_regular, is_adrift: false };
        };
        let Some(served) = lane.served(&job.runs.open, None) else {
            return Self { from: fire - period, moments: None, is_regular: false, is_adrift: true };
        };
        let mut past = job.runs.past.iter().rev().filter(|run| lane.host.is_none() || run.host == lane.host);
        let (last, before) = (past.next(), past.next());
        // The last run was reported in an outage, and the lane has gone on from the end of that.
        let has_moved_on = served.max(lane.anchor) < lane.judged
            && fleet.outages.0.iter().any(|it| it.affects(job) && it.from <= lane.anchor && lane.judged <= it.until);
        let was_unseen = (has_moved_on && lane.misses.is_none())
            || lane.doubt.is_some_and(|doubt| doubt.served == Some(served))
            || lane.unmet.iter().any(|unmet| unmet.unobserved && unmet.last > served)
            || (job.job.counts_from_end() && last.is_some_and(|run| run.status == Status::Lost));
        if !was_unseen {
            // An interval counts from the last run, so after a late one the next seems early.
            let gap = last.zip(before).map_or(period, |(last, before)| last.started - before.started);
            let early = (gap - period).abs().max(EARLY.min(period / 10)).min(period);
            let moments = Some([fire + delay, fire + delay - late * 2]);
            return Self { from: fire - early, moments, is_regular, is_adrift: false };
        }
        // Its fire times now count from the end of an outage, while the job has kept its own rhythm.
        let step =
            period + if job.job.counts_from_end() { job.usual.baseline().unwrap_or_default() } else { Span::ZERO };
        let runs = ((fire - served).millis() / step.millis().max(1)).max(1);
        let steady = served + step * runs + (delay - late);
        let moments = (runs <= PHASE_KEPT).then(|| [steady + late * runs, steady - late]);
        let is_regular = is_regular && moments.is_some() && !job.job.counts_from_end();
        Self { from: fire - period, moments, is_regular, is_adrift: true }
    }
}

/// Weighs a fire time that has passed its deadline without a run. Returns the lane's doubt as it is now, too.
pub fn weigh(fleet: &Fleet, job: &JobState, lane: &Lane, fire: Timestamp) -> (Sight, Option<Doubt>) {
    let (expected, deadline) = (Expected::of(fleet, job, lane, fire), fire + job.grace(fire));
    let hiding = fleet.outages.hiding(job, fire);
    let touches = |outage: &&Outage| {
        outage.overlaps(expected.from, deadline) && (outage.hides(job, fire) || may_lose(fleet, job, outage))
    };
    let touching: Vec<&Outage> = fleet.outages.0.iter().filter(touches).collect();
    let Some(longest) = touching.iter().max_by_key(|outage| outage.within(expected.from, deadline)) else {
        return (Sight::Clear, None);
    };
    let served = lane.served(&job.runs.open, None);
    let before = lane.doubt.filter(|doubt| doubt.served == served).map_or(1.0, |doubt| doubt.odds);
    // An interval goes on from the last time at which it may have run.
    let latest = touching.iter().map(|outage| outage.until).max().filter(|_| job.job.period().is_some());
    let through = latest.or(hiding.map(|outage| outage.until)).unwrap_or(fire).max(fire);
    let hidden = Sight::Hidden(through);
    if expected
        .moments
        .into_iter()
        .flatten()
        .any(|at| touching.iter().any(|outage| outage.overlaps(at - JITTER, at + JITTER)))
    {
        return (hidden, Some(Doubt { served, odds: before }));
    }

    let blind_share = |from: Timestamp, until: Timestamp| {
        let blind: i64 = touching.iter().map(|outage| outage.within(from, until).millis()).sum();
        (blind as f32 / (until - from).millis().max(1) as f32).min(1.0)
    };
    let anywhere = blind_share(expected.from, deadline);
    let chance = match hiding {
        Some(_) if !expected.is_adrift => anywhere.max(blind_share(fire, fire + usual_wait(job, fire))),
        _ if expected.is_regular => anywhere / UNUSUAL,
        _ => anywhere,
    };
    let most = if expected.is_adrift { MOST_ADRIFT } else { MOST_AT_ONCE };
    let odds = (before * chance.recip().min(most)).min(CERTAIN);
    let sight = match hiding {
        _ if odds >= CERTAIN && chance < 1.0 => Sight::Clear,
        Some(_) => hidden,
        None => {
            let until = Some(longest.until).filter(|until| *until < Timestamp::MAX);
            Sight::Touched(Unwatched { source: longest.source.clone(), from: longest.from, until }, through)
        }
    };
    (sight, Some(Doubt { served, odds }))
}

/// Whether a report from that time would still be missing now. A log keeps it, and so does an instance's queue.
fn may_lose(fleet: &Fleet, job: &JobState, outage: &Outage) -> bool {
    if outage.source.is_some() {
        return outage.until == Timestamp::MAX && outage.affects(job);
    }
    let has_resent = job.application().is_some_and(|application| {
        fleet.instances.live(application).any(|it| it.started < outage.from && it.heard > outage.until + RESENT_WITHIN)
    });
    job.source().is_none() && !has_resent
}

//! The times at which a report could not have reached tickwatch, and how far each source has been read.

use std::collections::{BTreeMap, BTreeSet};

use super::job::JobState;
use super::keys::JobKey;
use crate::model::{Name, Run};
use crate::time::{Span, Timestamp};

/// A restart this quick is not worth a notice just because runs were open. If one did end in it, its alert says so.
const BRIEF: Span = Span::from_secs(3);
const KEPT: usize = 256;
/// No deadline looks further back.
const REMEMBERED: Span = Span::from_days(35);

#[derive(Clone, Debug, Default)]
pub struct Outage {
    /// The source that could not be read. With none, tickwatch itself was away.
    pub source: Option<Name>,
    pub from: Timestamp,
    /// `MAX` while it lasts.
    pub until: Timestamp,
    pub announced: bool,
}

#[derive(Default)]
pub struct Outages(pub Vec<Outage>);

/// Whether the job's reports may come through this source. One that has never reported could be in any.
fn may_use(job: &JobState, source: &Name) -> bool {
    job.source().map_or(!job.totals.has_reported(), |used| used == source)
}

/// How long after this fire time the job's report has usually come.
pub fn usual_wait(job: &JobState, fire: Timestamp) -> Span {
    let grace = job.grace(fire);
    let delay = match job.usual.summary.lateness.max(job.usual.last_delay).or(job.totals.start_delay) {
        Some(delay) => delay.max(Span::ZERO) * 2,
        None if job.job.rules.grace.is_none() => grace,
        None => Span::ZERO,
    };
    grace.min(delay + Span::SECOND)
}

impl Outage {
    pub fn affects(&self, job: &JobState) -> bool {
        self.source.as_ref().is_none_or(|source| may_use(job, source))
    }

    pub fn overlaps(&self, from: Timestamp, until: Timestamp) -> bool {
        self.from <= until && from <= self.until
    }

    /// How much of it lies between two times.
    pub fn within(&self, from: Timestamp, until: Timestamp) -> Span {
        (self.until.min(until) - self.from.max(from)).max(Span::ZERO)
    }

    /// Whether the report for this fire time would usually have come during it.
    pub fn hides(&self, job: &JobState, fire: Timestamp) -> bool {
        fire <= self.until && self.affects(job) && self.from <= fire + usual_wait(job, fire)
    }

    /// Whether this open run is likely to have ended unheard.
    pub fn may_hold_end(&self, job: &JobState, run: &Run) -> bool {
        self.affects(job) && run.timed_from + job.usual.baseline().unwrap_or_default() / 2 <= self.until
    }

    /// Whether something of this job went unseen.
    pub fn cost(&self, job: &JobState) -> bool {
        let hid_a_fire_time = job.ledger.lanes.iter().any(|lane| {
            let mut during = lane.pending(&job.job, &job.runs.open).take(10_000).take_while(|fire| *fire <= self.until);
            during.any(|fire| self.hides(job, fire) && !lane.is_met(fire) && !job.job.is_excused(fire))
        });
        let hid_an_end = self.until - self.from > BRIEF
            && job.runs.open.iter().any(|run| run.across_gap && run.timed_from <= self.until);
        hid_a_fire_time || hid_an_end || job.unobserved_until >= Some(self.from)
    }
}

impl Outages {
    pub fn add(&mut self, mut outage: Outage) {
        self.0.retain(|old| old.until > outage.from - REMEMBERED);
        let (from, until) = (outage.from, outage.until);
        let is_own = outage.source.is_none();
        for same in self.0.extract_if(.., |old| is_own && old.source.is_none() && old.overlaps(from, until)) {
            (outage.from, outage.until) = (outage.from.min(same.from), outage.until.max(same.until));
        }
        self.0.push(outage);
        if self.0.len() > KEPT
            && let Some(oldest) = self.0.iter().position(|outage| outage.until < Timestamp::MAX)
        {
            // To forget it would turn a report that it cost into a miss, so the next one takes it in.
            let oldest = self.0.remove(oldest);
            if let Some(next) = self.0.iter_mut().find(|next| next.source == oldest.source) {
                next.from = next.from.min(oldest.from);
            }
        }
    }

    pub fn lasting(&mut self, source: &Name) -> Option<&mut Outage> {
        self.0.iter_mut().find(|outage| outage.until == Timestamp::MAX && outage.source.as_ref() == Some(source))
    }

    /// When tickwatch itself last came back.
    pub fn back_since(&self) -> Option<Timestamp> {
        self.0.iter().filter(|outage| outage.source.is_none()).map(|outage| outage.until).max()
    }

    /// The last that was noted of tickwatch's own.
    pub fn latest_own(&self) -> Option<&Outage> {
        self.0.iter().rfind(|outage| outage.source.is_none())
    }

    /// Whether a request that looks this old may just have waited in its socket while tickwatch was frozen.
    pub fn explain(&self, delay: Span, now: Timestamp) -> bool {
        let mut own = self.0.iter().filter(|outage| outage.source.is_none());
        own.any(|outage| now - outage.until < Span::from_secs(5) && now - delay >= outage.from - Span::SECOND)
    }

    pub fn hiding(&self, job: &JobState, fire: Timestamp) -> Option<&Outage> {
        self.0.iter().filter(|outage| outage.hides(job, fire)).max_by_key(|outage| outage.until)
    }

    pub fn rewind(&mut self, now: Timestamp) {
        self.0.retain(|outage| outage.from < now || outage.until == Timestamp::MAX);
        for outage in &mut self.0 {
            outage.from = outage.from.min(now);
            if outage.until < Timestamp::MAX {
                outage.until = outage.until.min(now);
            }
        }
    }
}

/// A job's deadline waits until its source has been read past it.
#[derive(Default)]
pub struct Readers {
    pub read_until: BTreeMap<Name, Timestamp>,
    pub waiting: BTreeMap<Name, BTreeSet<(JobKey, usize)>>,
}

impl Readers {
    /// If so, the lane is woken when that source has caught up.
    pub fn must_wait(&mut self, job: &JobState, lane: usize, deadline: Timestamp) -> bool {
        let behind = self.read_until.iter().find(|(source, read)| **read <= deadline && may_use(job, source));
        let Some((source, _)) = behind else { return false };
        self.waiting.entry(source.clone()).or_default().insert((job.key, lane));
        true
    }
}

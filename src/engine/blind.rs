//! Blind is not missed: the times at which a report could not have reached tickwatch, and input still unread.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Engine;
use super::jobs::JobKey;
use super::timers::{Armed, Timer};
use super::watched::Watched;
use crate::model::kinds::{MonitorGap, SourceDown};
use crate::model::{Context, Finding, Kind, Name, Subject};
use crate::time::{Span, Timestamp};

/// How many jobs a notice names.
const NAMED: usize = 1000;
/// A restart this quick is not worth a notice just because runs were open. If one did end in it, its alert says so.
const BRIEF: Span = Span::from_secs(3);
const GAPS_KEPT: usize = 64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gap {
    /// The source that could not be read. With none, tickwatch itself was down.
    source: Option<Name>,
    from: Timestamp,
    /// `MAX` while it lasts.
    pub until: Timestamp,
    announced: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Gaps(Vec<Gap>);

impl Gap {
    fn affects(&self, watched: &Watched) -> bool {
        match (&self.source, watched.source()) {
            (None, _) => true,
            (Some(_), None) => !watched.history().has_reported(),
            (Some(source), Some(used)) => source == used,
        }
    }

    /// Whether the report for this fire time would usually have come during the gap.
    fn hides(&self, watched: &Watched, fire: Timestamp) -> bool {
        let (history, grace) = (watched.history(), watched.grace(fire));
        let lag = match history.end_lag().or(history.start_delay) {
            Some(lag) => lag.max(Span::ZERO) * 2,
            None if watched.job.rules.grace.is_none() => grace,
            None => Span::ZERO,
        };
        self.affects(watched) && fire <= self.until && self.from <= fire + grace.min(lag + Span::SECOND)
    }

    /// Whether this open run is likely to have ended unheard.
    fn may_hold_end(&self, watched: &Watched, timed_from: Timestamp) -> bool {
        let earliest = timed_from + watched.history().baseline().unwrap_or_default() / 2;
        self.affects(watched) && earliest <= self.until
    }

    fn cost(&self, watched: &Watched) -> bool {
        let ledger = &watched.state.ledger;
        let unmet = ledger.lanes.iter().any(|lane| {
            let fires = std::iter::successors(lane.due(&watched.job, watched.open_runs()), |fire| {
                watched.job.fire_after(*fire)
            });
            let mut in_gap = fires.take(10_000).take_while(|fire| *fire <= self.until);
            in_gap.any(|fire| self.hides(watched, fire) && !ledger.is_met(lane, fire) && !watched.job.is_excused(fire))
        });
        unmet
            || watched.state.unobserved_until >= Some(self.from)
            || (self.until - self.from > BRIEF
                && watched.open_runs().iter().any(|run| run.across_gap && run.timed_from <= self.until))
    }
}

impl Gaps {
    /// Whether a request that looks this old may just have waited in its socket while tickwatch was frozen.
    pub fn explain(&self, delay: Span, now: Timestamp) -> bool {
        self.0.iter().any(|gap| {
            gap.source.is_none() && now - gap.until < Span::from_secs(5) && now - delay >= gap.from - Span::SECOND
        })
    }

    pub fn rewind(&mut self, now: Timestamp) {
        self.0.retain(|gap| gap.from < now || gap.until == Timestamp::MAX);
        for gap in &mut self.0 {
            gap.from = gap.from.min(now);
            gap.until = if gap.until == Timestamp::MAX { gap.until } else { gap.until.min(now) };
        }
    }

    pub fn hiding(&self, watched: &Watched, fire: Timestamp) -> Option<&Gap> {
        self.0.iter().filter(|gap| gap.hides(watched, fire)).max_by_key(|gap| gap.until)
    }
}

/// How far each source has been read. A job's deadline waits until its source has been read past it.
#[derive(Default)]
pub struct Readers {
    read_until: BTreeMap<Name, Timestamp>,
    waiting: BTreeMap<Name, BTreeSet<JobKey>>,
    notice: Armed,
}

impl Readers {
    /// If so, the job is woken when that source has caught up. One that never reported could be in any source.
    pub fn must_wait(&mut self, key: JobKey, watched: &Watched, deadline: Timestamp) -> bool {
        let could_tell =
            |source: &Name| watched.source().map_or(!watched.history().has_reported(), |used| used == source);
        let behind = self.read_until.iter().find(|(source, read)| **read <= deadline && could_tell(source));
        behind.map(|(source, _)| self.waiting.entry(source.clone()).or_default().insert(key)).is_some()
    }
}

impl Engine {
    /// Makes deadlines wait for this source until [`Engine::source_read`] says otherwise.
    pub fn await_source(&mut self, source: &Name) {
        // A deadline from before a restart may still wait for it, so it counts as read only up to the earliest.
        let earliest = self.timers.first().map_or(self.now(), |deadline| deadline.min(self.now()));
        self.readers.read_until.entry(source.clone()).or_insert(earliest - Span::MILLISECOND);
    }

    /// Everything that the source held at `time` has been applied, or it cannot be read.
    pub fn source_read(&mut self, source: &Name, time: Timestamp) {
        if let Some(read) = self.readers.read_until.get_mut(source) {
            *read = time;
        }
        for key in self.readers.waiting.remove(source).unwrap_or_default() {
            self.arm_job(key);
        }
        self.arm_gap_notice();
    }

    /// tickwatch heard nothing from `from` until `until`.
    pub fn was_down(&mut self, from: Timestamp, until: Timestamp) {
        if from < until {
            self.advance(from);
            self.alerts.now = self.alerts.now.max(until);
            self.add_gap(Gap { source: None, from, until, announced: false });
        }
    }

    fn add_gap(&mut self, gap: Gap) {
        for key in self.jobs.keys() {
            let Some(watched) = self.jobs.get(key) else { continue };
            let crossing: Vec<bool> =
                watched.open_runs().iter().map(|run| gap.may_hold_end(watched, run.timed_from)).collect();
            if let Some(watched) = crossing.contains(&true).then(|| self.jobs.edit(key)).flatten() {
                watched.state.runs.open.iter_mut().zip(crossing).for_each(|(run, crosses)| run.across_gap |= crosses);
            }
        }
        let gaps = &mut self.meta.gaps.0;
        if let Some(oldest) = gaps.iter().position(|gap| gap.until < Timestamp::MAX).filter(|_| gaps.len() >= GAPS_KEPT)
        {
            gaps.remove(oldest);
        }
        gaps.push(gap);
        self.arm_gap_notice();
    }

    /// The notice waits for the sources, whose backlog may fill the gap in.
    pub(super) fn arm_gap_notice(&mut self) {
        let untold = self.meta.gaps.0.iter().filter(|gap| !gap.announced).map(|gap| gap.until).max();
        let ready = untold.filter(|until| self.readers.read_until.values().all(|read| read >= until));
        self.timers.arm(&mut self.readers.notice, ready, || Timer::GapNotice);
    }

    pub(super) fn announce_gaps(&mut self) {
        self.readers.notice = Armed::default();
        let untold: Vec<&Gap> = self.meta.gaps.0.iter().filter(|gap| !gap.announced).collect();
        let affected = self.jobs.iter().filter(|watched| untold.iter().any(|gap| gap.cost(watched)));
        let mut jobs: Vec<Name> = affected.map(|watched| watched.job.name.clone()).collect();
        if let Some((first, last)) = untold.first().zip(untold.last()).filter(|_| !jobs.is_empty()) {
            let count = jobs.len() as u32;
            jobs.sort_unstable();
            jobs.truncate(NAMED);
            let finding = Finding::MonitorGap(MonitorGap { from: first.from, until: last.until, jobs, count });
            let subject = Subject::default();
            self.alerts.raise(subject.clone(), finding, Context::in_zone(self.plan.zone.clone()));
            self.alerts.resolve(Kind::MonitorGap, subject.name(), None);
        }
        self.meta.gaps.0.iter_mut().for_each(|gap| gap.announced = true);
    }

    pub(super) fn source_health(&mut self, source: &Name, error: Option<String>) {
        let now = self.now();
        let lasting =
            self.meta.gaps.0.iter_mut().find(|gap| gap.until == Timestamp::MAX && gap.source.as_ref() == Some(source));
        match (error, lasting) {
            (Some(error), lasting) => {
                if lasting.is_none() {
                    let from = self.readers.read_until.get(source).map_or(now, |read| now.min(*read));
                    self.add_gap(Gap { source: Some(source.clone()), from, until: Timestamp::MAX, announced: true });
                }
                self.alerts.raise(
                    Subject::source(source),
                    Finding::SourceDown(SourceDown { error: crate::mask::secrets(&error).into() }),
                    Context::in_zone(self.plan.zone.clone()),
                );
            }
            (None, Some(gap)) => {
                gap.until = now;
                self.alerts.resolve(Kind::SourceDown, source, None);
            }
            (None, None) => {}
        }
    }

    /// Forgets the sources that the config file no longer has.
    pub(super) fn fit_sources(&mut self) {
        let known = self.meta.gaps.0.iter().filter_map(|gap| gap.source.as_ref());
        let known = known.chain(self.readers.read_until.keys());
        let known = known.chain(self.jobs.iter().flat_map(|watched| &watched.state.found_by));
        let gone: BTreeSet<Name> = known.filter(|source| !self.plan.sources.contains(source)).cloned().collect();
        for source in gone {
            self.source_health(&source, None);
            self.discover(&source, Vec::new());
            self.readers.read_until.remove(&source);
            self.source_read(&source, Timestamp::MAX);
        }
    }
}

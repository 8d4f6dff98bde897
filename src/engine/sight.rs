//! Blind is not missed: notes when tickwatch could not see, and holds deadlines for input that is still unread.

use std::collections::BTreeSet;

use super::detect::monitor_gap;
use super::instances::Instance;
use super::lane::Doubt;
use super::outages::Outage;
use super::parts::Engine;
use super::timers::Timer;
use crate::model::kinds::SourceDown;
use crate::model::{Kind, Name, Subject};
use crate::time::{Span, Timestamp};

/// An outage is told of once it has been over for this long, and what waited through it has come in.
const SETTLED: Span = Span::SECOND;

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
        for (key, lane) in self.readers.waiting.remove(source).unwrap_or_default() {
            self.arm_lane(key, lane);
        }
        self.arm_outage_notice();
    }

    /// tickwatch may have missed reports from `from` until `until`.
    pub fn was_down(&mut self, from: Timestamp, until: Timestamp) {
        if from < until {
            self.alerts.now = self.alerts.now.max(until);
            self.add_outage(Outage { source: None, from, until, announced: false });
        }
    }

    /// The clock has jumped. An interval is a length of time, of which none has passed.
    pub(super) fn skip_intervals(&mut self, skipped: Span, now: Timestamp) {
        if skipped == Span::ZERO {
            return;
        }
        for key in self.fleet.jobs.keys_where(|job| job.job.period().is_some()) {
            let Some(job) = self.fleet.jobs.edit(key) else { continue };
            if skipped < Span::ZERO {
                job.runs.step_back(skipped.abs());
            }
            for lane in &mut job.ledger.lanes {
                if skipped < Span::ZERO {
                    // Its next run will come earlier than its fire time says.
                    lane.doubt = Some(Doubt { served: lane.served(&job.runs.open, None), odds: 1.0 });
                } else if let Some((due, period)) = lane.due(&job.job, &job.runs.open).zip(job.job.period()) {
                    lane.judge_through(&job.job, now.min(due - period + skipped));
                }
            }
        }
    }

    fn add_outage(&mut self, outage: Outage) {
        for key in self.fleet.jobs.keys_where(|job| !job.runs.open.is_empty()) {
            let Some(job) = self.fleet.jobs.edit(key) else { continue };
            let crossing: Vec<u64> =
                job.runs.open.iter().filter(|run| outage.may_hold_end(job, run)).map(|run| run.id).collect();
            crossing.into_iter().for_each(|id| job.runs.open.edit(id, |run| run.across_gap = true));
        }
        self.fleet.outages.add(outage);
        self.arm_outage_notice();
    }

    /// The notice waits for the sources, whose backlog may fill the gap in.
    fn outage_notice_due(&self) -> Option<Timestamp> {
        let untold = self.fleet.outages.0.iter().filter(|outage| !outage.announced).map(|outage| outage.until).max()?;
        self.readers.read_until.values().all(|read| *read >= untold).then(|| untold + SETTLED)
    }

    pub(super) fn arm_outage_notice(&mut self) {
        let due = self.outage_notice_due();
        self.timers.arm(&mut self.outage_notice, due, || Timer::OutageNotice);
    }

    pub(super) fn wake_outage_notice(&mut self, time: Timestamp) {
        self.outage_notice.goes_off(time);
        if self.outage_notice_due().is_some_and(|due| due <= time) {
            monitor_gap::announce(&mut self.fleet, &mut self.alerts);
        }
        self.arm_outage_notice();
    }

    pub(super) fn source_health(&mut self, source: &Name, error: Option<String>) {
        let now = self.now();
        match (error, self.fleet.outages.lasting(source)) {
            (Some(error), lasting) => {
                if lasting.is_none() {
                    let from = self.readers.read_until.get(source).map_or(now, |read| now.min(*read));
                    self.add_outage(Outage {
                        source: Some(source.clone()),
                        from,
                        until: Timestamp::MAX,
                        announced: true,
                    });
                }
                let down = SourceDown { error: crate::mask::secrets(&error).into() };
                self.alerts.raise(Subject::source(source), down, self.fleet.context());
            }
            (None, Some(outage)) => {
                outage.until = now;
                self.alerts.resolve(Kind::SourceDown, source, None);
            }
            (None, None) => {}
        }
    }

    /// The job's fire times up to `through` that have no run yet fell between two polls, and are not owed.
    pub(super) fn pass_unseen(&mut self, name: &Name, source: Option<&Name>, through: Timestamp) {
        let polled = source.and_then(|source| self.fleet.instances.polled_by(source).next());
        let name =
            polled.map_or_else(|| name.clone(), |(application, _)| self.fleet.jobs.name_within(application, name));
        let Some(key) = self.job(&name).filter(|job| !self.reports_itself(job)).map(|job| job.key) else { return };
        let through = through.min(self.now() + self.fleet.jobs.get(key).map_or(Span::ZERO, |job| job.believed_ahead()));
        for index in 0..self.fleet.jobs.get(key).map_or(0, |job| job.ledger.lanes.len()) {
            let Some(job) = self.fleet.jobs.edit(key) else { return };
            let lane = &mut job.ledger.lanes[index];
            if lane.pending(&job.job, &job.runs.open).take_while(|fire| *fire <= through).any(|fire| !lane.is_met(fire))
            {
                // Where no run is ever seen, nothing else would end a gap or a wait for a thread.
                lane.reached = lane.reached.max(Some(through));
                let told_until = job.unobserved_until;
                self.pass_unobserved(key, index, through);
                self.fleet.jobs.edit(key).into_iter().for_each(|job| job.unobserved_until = told_until);
            }
        }
        self.arm_job(key);
    }

    /// Forgets the sources that the config file no longer has.
    pub(super) fn fit_sources(&mut self) {
        let is_gone = |source: &&Name| !self.fleet.plan.sources.contains(source);
        let polled =
            self.fleet.instances.iter().filter(|instance| instance.source.iter().any(|source| is_gone(&source)));
        let polled: Vec<_> = polled.map(Instance::key).collect();
        let known = self
            .fleet
            .outages
            .0
            .iter()
            .filter_map(|outage| outage.source.as_ref())
            .chain(self.readers.read_until.keys());
        let gone: BTreeSet<Name> = known.filter(is_gone).cloned().collect();
        polled.iter().for_each(|instance| self.withdraw_instance(instance));
        for source in gone {
            self.alerts.dismiss_where(&source, |alert| alert.kind() == Kind::SourceDown);
            self.source_health(&source, None);
            self.readers.read_until.remove(&source);
            self.source_read(&source, Timestamp::MAX);
        }
    }
}

//! The attempts of one fire time add up to one outcome: a failure is none while its retry may still come.

use std::collections::{BTreeMap, BTreeSet};

use super::lane::reach;
use crate::model::{Job, Name, Run, text};
use crate::time::{Span, Timestamp};

/// A listed host and a shard, each of which is retried and counted apart.
pub type Part = (Option<Name>, Option<u32>);

#[derive(Clone, Debug, Default)]
pub struct Retries {
    /// Until when a retry may start, and the failed attempt with only an excerpt of its output.
    awaited: BTreeMap<Part, (Timestamp, Run)>,
    deadlines: BTreeSet<(Timestamp, Part)>,
}

impl Retries {
    pub fn iter(&self) -> impl Iterator<Item = (&Part, &(Timestamp, Run))> {
        self.awaited.iter()
    }

    /// Whether the scheduler would retry this failure.
    pub fn may_follow(job: &Job, run: &Run) -> bool {
        // A run outside the schedule is retried only where a scheduler numbers its attempts.
        (!run.manual || run.attempt > 0) && run.attempt.max(1) <= job.rules.retries.unwrap_or(0)
    }

    pub fn await_after(&mut self, part: Part, failed: &Run, until: Timestamp) {
        let mut failed = failed.clone();
        if let Some(details) = &mut failed.details {
            (details.message, details.counts) = (text::excerpt(&details.message), Default::default());
        }
        self.take(&part);
        self.deadlines.insert((until, part.clone()));
        self.awaited.insert(part, (until, failed));
    }

    pub fn take(&mut self, part: &Part) -> Option<Run> {
        let (until, failed) = self.awaited.remove(part)?;
        self.deadlines.remove(&(until, part.clone()));
        Some(failed)
    }

    /// A run begins while a failure awaits its retry. It is that retry, or else this returns the failure, now final.
    pub fn begin(&mut self, job: &Job, part: &Part, run: &mut Run) -> Option<Run> {
        let (_, failed) = self.awaited.get(part).filter(|(_, failed)| failed.started <= run.started)?;
        // Some schedulers retry without numbering the attempts.
        let next_fire = job.fire_after(reach(failed)).unwrap_or(Timestamp::MAX);
        if run.attempt == 0 && !run.manual && run.started + Span::SECOND < next_fire {
            run.attempt = failed.attempt.max(1) + 1;
        }
        let failed = self.take(part);
        if run.attempt > 1 { None } else { failed }
    }

    pub fn succeeded(&mut self, part: &Part, run: &Run) {
        if self.awaited.get(part).is_some_and(|(_, failed)| failed.ended <= run.ended) {
            self.take(part);
        }
    }

    pub fn deadline(&self) -> Option<Timestamp> {
        self.deadlines.first().map(|(until, _)| *until)
    }

    /// The failure whose retry is most overdue.
    pub fn give_up(&mut self) -> Option<Run> {
        let (_, part) = self.deadlines.first()?.clone();
        self.take(&part)
    }

    pub fn rewind(&mut self, now: Timestamp) {
        for (part, (until, mut failed)) in std::mem::take(self).awaited {
            (failed.started, failed.ended) = (failed.started.min(now), failed.ended.min(Some(now)));
            failed.fire = failed.fire.min(Some(now));
            self.await_after(part, &failed, until.min(now + Span::MINUTE));
        }
    }
}

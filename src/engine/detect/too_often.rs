//! `wrong_schedule`, by `frequency`: a job keeps starting far more often than its expression says.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, Settled, View};
use crate::model::kinds::TooOften;
use crate::model::{Concurrency, Finding, Kind, Run, Status};
use crate::time::{Span, Timestamp};

/// A machine's starts are evenly spaced, and a person's are not: it takes this many of the one, or this many of any.
const EVEN_GAPS: u32 = 5;
const ANY_STARTS: u32 = 24;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ExtraRuns {
    spell: Option<Box<Spell>>,
}

/// The starts since the first that no fire time called for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Spell {
    first: Timestamp,
    latest: Timestamp,
    latest_extra: Timestamp,
    gaps: u32,
    latest_gap: Span,
    /// How many of the latest gaps were alike.
    even: u32,
}

impl Detector for ExtraRuns {
    fn run_began(&mut self, job: View, run: &Run, findings: &mut Findings) {
        let is_scheduled = job.job.cron().is_some() && job.job.hosts().is_empty() && run.started >= job.owed_from();
        let minds_extra_runs = is_scheduled && job.job.concurrency() != Concurrency::Allow;
        let (Some(declared), true) = (job.usual.summary.gap, minds_extra_runs) else { return };
        // Replicas and shards start together, and a failure may be retried.
        let is_retry = run.attempt > 1 || job.totals.last_status == Some(Status::Failure);
        let is_replica = run.host.as_ref() != job.last_host()
            && self.spell.as_ref().is_some_and(|spell| run.started - spell.latest < declared / 100);
        if run.manual || run.status == Status::Locked || is_retry || is_replica || run.shard_index() > Some(0) {
            return;
        }
        self.spell.take_if(|spell| spell.first < job.owed_from());
        let is_extra = job
            .ledger
            .fire_time_of(run)
            .map_or(run.fire.is_none(), |taken| taken.runs.iter().any(|other| other.host == run.host));
        let Some(spell) = &mut self.spell else {
            let at = run.started;
            self.spell = is_extra.then(|| Spell { first: at, latest: at, latest_extra: at, ..Spell::default() }.into());
            return;
        };
        let gap = run.started - spell.latest;
        if gap < Span::from_millis(500) {
            return;
        }
        spell.even = if (gap - spell.latest_gap).abs() <= gap / 10 { spell.even + 1 } else { 1 };
        (spell.latest, spell.latest_gap, spell.gaps) = (run.started, gap, spell.gaps.saturating_add(1));
        if is_extra {
            spell.latest_extra = run.started;
        }
        let lasted = spell.latest - spell.first;
        let actual = if spell.even >= EVEN_GAPS { gap } else { lasted / spell.gaps.into() };
        let is_sustained = (spell.even >= EVEN_GAPS || (spell.gaps >= ANY_STARTS && lasted >= declared))
            && lasted > job.grace(run.started);
        if is_sustained && actual * 5 <= declared * 2 && !is_open(findings) {
            findings.raise(None, None, TooOften { declared, actual, since: spell.first });
        }
    }

    /// A whole period without an extra run ends it.
    fn fire_time_settled(&mut self, job: View, settled: &Settled, findings: &mut Findings) {
        let quiet_for = job.usual.summary.gap.unwrap_or_default();
        if self.spell.take_if(|spell| settled.fire - spell.latest_extra >= quiet_for).is_some() && is_open(findings) {
            findings.resolve(Kind::WrongSchedule, None);
        }
    }

    fn clock_went_back(&mut self, now: Timestamp) {
        if let Some(spell) = &mut self.spell {
            (spell.first, spell.latest, spell.latest_extra) = (spell.first.min(now), now, now);
        }
    }
}

pub(super) fn is_open(findings: &Findings) -> bool {
    matches!(findings.open(Kind::WrongSchedule, None).map(|alert| &alert.finding), Some(Finding::TooOften(_)))
}

//! `missed`, by `skipped`: a job that used to do work now always chooses to do nothing.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, View};
use crate::model::kinds::{MissCause, Missed};
use crate::model::{Finding, Kind, Run, Status};
use crate::time::{Span, Timestamp};

const LEAST_SUCCESSES: u64 = 3;
const LEAST_SKIPS: u32 = 4;
/// How long a job that has never skipped may do so, and one that has: over a long weekend.
const FIRST_PATIENCE: Span = Span::HOUR;
const PATIENCE: Span = Span::from_days(4);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Skips {
    /// Since it last did work: when the skips began, the fire time of the latest, and how many they are.
    spell: Option<(Timestamp, Timestamp, u32)>,
    /// The longest spell that raised no alert.
    longest: Option<Span>,
}

impl Detector for Skips {
    fn run_concluded(&mut self, job: View, run: &Run, findings: &mut Findings) {
        let at = run.fire.unwrap_or(run.started);
        if run.status.worked() {
            let Some((first, latest, _)) = self.spell.take() else { return };
            let open = findings.open(Kind::Missed, None).map(|alert| &alert.finding);
            if matches!(open, Some(Finding::Missed(Missed { cause: MissCause::Skipped, .. }))) {
                findings.resolve(Kind::Missed, None);
            } else {
                self.longest = self.longest.max(Some(latest - first));
            }
        } else if run.status == Status::Skipped && !run.manual && job.job.schedule.is_some() && !job.job.is_excused(at)
        {
            let (first, latest, count) = self.spell.get_or_insert((at, at, 1));
            if at > *latest {
                (*latest, *count) = (at, count.saturating_add(1));
            }
            let patience = self.longest.map_or(FIRST_PATIENCE, |longest| PATIENCE.max(longest * 2));
            let are_enough =
                *count >= LEAST_SKIPS.max(job.job.rules.misses.map_or(0, u32::from)) && *latest - *first >= patience;
            if are_enough && job.totals.runs(Status::Success) >= LEAST_SUCCESSES {
                let (first, latest, count, cause) = (*first, *latest, *count, MissCause::Skipped);
                findings.raise(
                    None,
                    Some(first),
                    Missed { first, latest, count, grace: job.grace(at), overtaken: false, cause, outage: None },
                );
            }
        }
    }

    fn clock_went_back(&mut self, _: Timestamp) {
        self.spell = None;
    }
}

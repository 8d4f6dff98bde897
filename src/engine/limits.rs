//! The limits that follow from what is usual for a job. A setting that the user wrote means exactly that.

use super::usual::{Usual, WEEK, wall_time};
use crate::model::kinds::SlowBasis;
use crate::model::{Job, Run};
use crate::time::{Span, Timestamp};

const GRACE: Span = Span::from_mins(2);
/// A job whose runs vary is slow past this many times the longest of them, and this much over its baseline.
const PAST_SPREAD: f64 = 2.8;
const FLOOR_IF_VARYING: Span = Span::from_secs(30);
/// So many runs in a row, each this many times the baseline from before them, are slow whatever the spread.
const IN_A_ROW: usize = 5;
const IN_A_ROW_FACTOR: i64 = 3;
const IN_A_ROW_FLOOR: Span = Span::from_secs(2);
const LONGEST_FIRST_TIMEOUT: Span = Span::from_mins(12 * 60);
const LEAST_TIMEOUT: Span = Span::from_mins(10);

/// The duration past which a run is slow.
#[derive(Clone, Copy, Debug)]
pub struct SlowLimit {
    pub limit: Span,
    pub baseline: Span,
    pub basis: SlowBasis,
}

impl Usual {
    /// How late a run may be, for a job that has reported and has no `grace` of its own.
    pub(super) fn grace(&self) -> Span {
        let learnt = GRACE + self.summary.lateness.unwrap_or_default() * 2;
        // By the next fire time, a run that is late is no different from one that is absent.
        learnt.min(self.summary.gap.unwrap_or(learnt)).max(GRACE)
    }

    /// The same for a job that has never reported, whose first report may be its end.
    pub(super) fn first_grace(job: &Job, fire: Timestamp) -> Span {
        job.fire_after(fire).map_or(Span::HOUR, |next| (next - fire).clamp(GRACE, Span::HOUR))
    }

    /// For an ordinary run.
    pub(super) fn slow_limit(&self, job: &Job) -> Option<SlowLimit> {
        self.slow_limit_within(job, self.summary.spread)
    }

    fn slow_limit_within(&self, job: &Job, spread: Option<Span>) -> Option<SlowLimit> {
        let baseline = self.baseline()?;
        let plain = baseline.scaled(job.rules.slow_factor.unwrap_or(2.0)).max(baseline + job.slow_floor());
        let (limit, basis) = match spread {
            _ if job.rules.slow_factor.is_some() => (plain, SlowBasis::Written),
            Some(longest) => {
                let floor = baseline + job.rules.slow_floor.unwrap_or(FLOOR_IF_VARYING);
                (plain.max(longest.scaled(PAST_SPREAD)).max(floor), SlowBasis::Varies(longest))
            }
            None => (plain, SlowBasis::Steady),
        };
        Some(SlowLimit { limit, baseline, basis })
    }

    /// For this run, which may be one that is long every week.
    pub(super) fn slow_limit_for(&self, job: &Job, run: &Run) -> Option<SlowLimit> {
        let ordinary = self.slow_limit(job)?;
        let wall = if self.long_runs.is_empty() { None } else { wall_time(job, run) };
        let Some((wall, last_week)) = wall.and_then(|wall| Some((wall, self.long_run_at(wall - WEEK)?))) else {
            return Some(ordinary);
        };
        match self.long_run_at(wall - WEEK * 2).map(|before| before.min(last_week)) {
            Some(took) if took * 2 > ordinary.limit => {
                Some(SlowLimit { limit: took * 2, basis: SlowBasis::Weekly(took), ..ordinary })
            }
            None if last_week > ordinary.limit => self.slow_limit_within(job, self.summary.spread_with_weekly),
            _ => Some(ordinary),
        }
    }

    /// The limit that this success and those before it have all passed, if they have. It lapses once they are the baseline.
    pub(super) fn slow_in_a_row(&self, job: &Job, took: Span) -> Option<SlowLimit> {
        if job.rules.slow_factor.is_some() || took <= self.baseline()? * 2 {
            return None;
        }
        let baseline = self.baseline_before(IN_A_ROW - 1)?;
        let limit = (baseline * IN_A_ROW_FACTOR).max(baseline + job.rules.slow_floor.unwrap_or(IN_A_ROW_FLOOR));
        let are_all_past = self.durations().rev().take(IN_A_ROW - 1).chain([took]).all(|each| each > limit);
        are_all_past.then_some(SlowLimit { limit, baseline, basis: SlowBasis::InARow(IN_A_ROW as u32) })
    }

    /// Whether a success this quick cannot have done the job's work.
    pub(super) fn is_collapse(&self, took: Span) -> bool {
        self.baseline()
            .is_some_and(|baseline| baseline >= Span::from_secs(10) && took <= (baseline / 20).min(Span::from_secs(5)))
    }

    /// How long a run may stay open.
    pub(super) fn timeout(&self, job: &Job) -> Span {
        job.rules.timeout.unwrap_or_else(|| {
            let by_history = match self.slow_limit(job) {
                Some(slow) => (slow.baseline * 10).max(slow.limit * 2),
                None => self.summary.gap.map_or(LONGEST_FIRST_TIMEOUT, |gap| (gap * 10).min(LONGEST_FIRST_TIMEOUT)),
            };
            let longest = self.long_runs.iter().map(|(_, took)| *took).fold(self.summary.longest, Span::max);
            by_history.max(longest * 2).max(LEAST_TIMEOUT)
        })
    }
}

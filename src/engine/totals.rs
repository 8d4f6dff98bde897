//! A job's running totals and latest news, for the metrics and the lists.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Run, Status};
use crate::time::{Span, Timestamp};

const OUTCOMES: u32 = 20;

/// What became of one run or fire time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::FromRepr, strum::Display, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Outcome {
    Success = 1,
    Failure,
    Missed,
    Lost,
    Skipped,
    Slow,
    Unobserved,
}

/// The totals only ever rise, whatever a late event corrects.
#[derive(Clone, Debug, Default)]
pub struct Totals {
    /// Three bits each, the newest lowest.
    pub(super) outcomes: u64,
    pub last_start: Option<Timestamp>,
    pub last_success: Option<Timestamp>,
    pub last_status: Option<Status>,
    pub last_duration: Option<Span>,
    pub start_delay: Option<Span>,
    /// In the order of [`Status::FINAL`].
    pub(super) runs: [u64; 6],
    pub expected: u64,
    pub missed: u64,
    pub unobserved: u64,
    pub measured: u64,
    pub total_duration: Span,
}

impl Totals {
    pub fn has_reported(&self) -> bool {
        self.last_start.is_some()
    }

    pub fn runs(&self, status: Status) -> u64 {
        Status::FINAL.iter().position(|each| *each == status).map_or(0, |index| self.runs[index])
    }

    /// Oldest first.
    pub fn outcomes(&self) -> impl Iterator<Item = Outcome> {
        (0..OUTCOMES).rev().filter_map(|age| Outcome::from_repr((self.outcomes >> (3 * age) & 7) as usize))
    }

    pub(super) fn begin(&mut self, run: &Run) {
        self.last_start = self.last_start.max(Some(run.started));
        if !run.manual && run.attempt <= 1 {
            self.start_delay = run.start_delay().or(self.start_delay);
        }
    }

    /// Counts a run that is no longer open.
    pub(super) fn close(&mut self, run: &Run) {
        if let Some(index) = Status::FINAL.iter().position(|each| *each == run.status) {
            self.runs[index] += 1;
        }
        let Some(outcome) = outcome_of(run.status) else { return };
        self.push(if run.slow && run.status == Status::Success { Outcome::Slow } else { outcome });
        self.last_status = Some(run.status);
        if run.status == Status::Success {
            self.last_success = self.last_success.max(run.ended);
        }
    }

    /// Takes back the latest outcome if it is this one, which has been corrected.
    pub(super) fn take_back(&mut self, status: Status) {
        outcome_of(status).into_iter().for_each(|outcome| self.take_back_outcome(outcome));
    }

    pub(super) fn take_back_outcome(&mut self, outcome: Outcome) {
        if self.outcomes().last() == Some(outcome) {
            self.outcomes >>= 3;
        }
    }

    pub(super) fn measure(&mut self, duration: Span) {
        self.last_duration = Some(duration);
        self.measured += 1;
        self.total_duration = self.total_duration + duration;
    }

    pub(super) fn push(&mut self, outcome: Outcome) {
        self.outcomes = (self.outcomes << 3 | outcome as u64) & ((1 << (3 * OUTCOMES)) - 1);
    }

    /// Takes over from the job that this one used to be.
    pub(super) fn inherit(&mut self, older: Self) {
        let newer = std::mem::replace(self, older);
        newer.outcomes().for_each(|outcome| self.push(outcome));
        self.runs.iter_mut().zip(newer.runs).for_each(|(total, more)| *total += more);
        self.last_start = self.last_start.max(newer.last_start);
        self.last_success = self.last_success.max(newer.last_success);
        self.last_status = newer.last_status.or(self.last_status);
        self.last_duration = newer.last_duration.or(self.last_duration);
        self.expected += newer.expected;
        self.missed += newer.missed;
        self.unobserved += newer.unobserved;
        self.measured += newer.measured;
        self.total_duration = self.total_duration + newer.total_duration;
    }
}

fn outcome_of(status: Status) -> Option<Outcome> {
    match status {
        Status::Running | Status::Locked => None,
        Status::Success | Status::Started => Some(Outcome::Success),
        Status::Failure => Some(Outcome::Failure),
        Status::Lost => Some(Outcome::Lost),
        Status::Skipped => Some(Outcome::Skipped),
    }
}

//! What a stretch of a job's history adds up to.

use std::ops::{AddAssign, Neg};

use crate::model::{Counted, Miss, MissKind, Status};
use crate::time::Span;

/// A change to a tally is a tally too, and may be below zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// The fire times that were owed.
    pub expected: i64,
    pub succeeded: i64,
    pub failed: i64,
    pub missed: i64,
    /// Skipped, lost, or only started.
    pub other: i64,
    /// The successes whose duration is known, their sum, and the longest that was reported.
    pub timed: i64,
    pub total_ms: i64,
    pub longest_ms: i64,
}

impl Tally {
    pub(super) fn of_runs(status: Status, count: i64) -> Self {
        match status {
            Status::Success => Self { succeeded: count, ..Self::default() },
            Status::Failure => Self { failed: count, ..Self::default() },
            Status::Skipped | Status::Lost | Status::Started => Self { other: count, ..Self::default() },
            Status::Locked | Status::Running => Self::default(),
        }
    }

    pub(super) fn of_run(run: &Counted) -> Self {
        let tally = Self { expected: run.expected.into(), ..Self::of_runs(run.status, 1) };
        match (run.status, run.duration) {
            (Status::Success, Some(took)) => {
                Self { timed: 1, total_ms: took.millis(), longest_ms: took.millis(), ..tally }
            }
            _ => tally,
        }
    }

    pub(super) fn of_missed(fire_times: i64) -> Self {
        Self { expected: fire_times, missed: fire_times, ..Self::default() }
    }

    pub(super) fn of_miss(miss: &Miss) -> Self {
        Self::of_missed(if miss.kind == MissKind::Missed { miss.count.into() } else { 0 })
    }

    /// Of the successes.
    pub fn mean_duration(&self) -> Option<Span> {
        (self.timed > 0).then(|| Span::from_millis(self.total_ms / self.timed))
    }

    /// Successes, as a share of successes, failures and misses.
    pub fn success_rate(&self) -> Option<f64> {
        let judged = self.succeeded + self.failed + self.missed;
        (judged > 0).then(|| self.succeeded as f64 / judged as f64)
    }

    /// In the order in which they are stored.
    pub(super) fn numbers(self) -> [i64; 8] {
        let Self { expected, succeeded, failed, missed, other, timed, total_ms, longest_ms } = self;
        [expected, succeeded, failed, missed, other, timed, total_ms, longest_ms]
    }

    pub(super) fn from_numbers(numbers: [i64; 8]) -> Self {
        let [expected, succeeded, failed, missed, other, timed, total_ms, longest_ms] = numbers;
        Self { expected, succeeded, failed, missed, other, timed, total_ms, longest_ms }
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, more: Self) {
        let (own, more) = (self.numbers(), more.numbers());
        let sum = Self::from_numbers(std::array::from_fn(|index| own[index].saturating_add(more[index])));
        *self = Self { longest_ms: self.longest_ms.max(Self::from_numbers(more).longest_ms), ..sum };
    }
}

impl Neg for Tally {
    type Output = Self;

    fn neg(self) -> Self {
        Self { longest_ms: 0, ..Self::from_numbers(self.numbers().map(i64::saturating_neg)) }
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut sum = Self::default();
        tallies.for_each(|tally| sum += tally);
        sum
    }
}

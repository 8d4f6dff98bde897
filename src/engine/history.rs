//! What a job's past runs teach: its baseline, its usual delay, and its totals.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Day, Run, Status};
use crate::time::{Span, Timestamp};

const BASELINE_RUNS: usize = 20;
const BASELINE_LEAST: usize = 5;
/// The successes kept for quantiles.
const RECENT_RUNS: usize = 50;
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    /// Of recent clean successes, in milliseconds, oldest first.
    durations: VecDeque<u32>,
    baseline: Option<Span>,
    longest: Span,
    /// From fire time to end, for recent runs that sent no start.
    lone_lags: VecDeque<u32>,
    /// How many of the latest runs sent no start.
    lone_ends: u32,
    /// Three bits each, the newest lowest.
    outcomes: u64,
    pub today: Day,
    measured_today: u32,
    pub last_start: Option<Timestamp>,
    pub last_success: Option<Timestamp>,
    pub last_status: Option<Status>,
    pub last_duration: Option<Span>,
    pub start_delay: Option<Span>,
    /// In the order of [`Status::FINAL`].
    runs: [u64; 6],
    pub expected: u64,
    pub missed: u64,
    pub unobserved: u64,
    pub measured: u64,
    pub total_duration: Span,
}

fn packed(span: Span) -> u32 {
    span.millis().clamp(0, u32::MAX.into()) as u32
}

fn unpacked(millis: &u32) -> Span {
    Span::from_millis((*millis).into())
}

pub fn push_within<T>(ring: &mut VecDeque<T>, value: T, limit: usize) {
    if ring.len() == limit {
        ring.pop_front();
    } else if ring.len() == ring.capacity() {
        ring.reserve_exact((limit - ring.len()).min(10));
    }
    ring.push_back(value);
}

pub fn median(spans: &mut [Span]) -> Option<Span> {
    let (middle, even) = (spans.len() / 2, spans.len().is_multiple_of(2));
    spans.first()?;
    let (lower, upper, _) = spans.select_nth_unstable(middle);
    Some(lower.iter().max().filter(|_| even).map_or(*upper, |lower| (*lower + *upper) / 2))
}

fn median_of_last(ring: &VecDeque<u32>, count: usize) -> Option<Span> {
    let mut spans = [Span::ZERO; RECENT_RUNS];
    let count = count.min(ring.len());
    spans.iter_mut().zip(ring.range(ring.len() - count..)).for_each(|(span, millis)| *span = unpacked(millis));
    median(&mut spans[..count])
}

impl History {
    /// The median of the last 20 clean successes, once there are five.
    pub fn baseline(&self) -> Option<Span> {
        self.baseline
    }

    pub fn longest_success(&self) -> Span {
        self.longest
    }

    pub fn durations(&self) -> impl DoubleEndedIterator<Item = Span> + ExactSizeIterator {
        self.durations.iter().map(unpacked)
    }

    pub fn learn(&mut self, duration: Span) {
        push_within(&mut self.durations, packed(duration), RECENT_RUNS);
        self.baseline =
            median_of_last(&self.durations, BASELINE_RUNS).filter(|_| self.durations.len() >= BASELINE_LEAST);
        self.longest = self.durations().rev().take(BASELINE_RUNS).max().unwrap_or_default();
        self.measured_today += 1;
        self.today.longest = self.today.longest.max(Some(duration));
    }

    pub fn has_reported(&self) -> bool {
        self.last_start.is_some()
    }

    /// One lost start does not make a job one that reports only its ends, unless that is all it ever did.
    pub fn ends_only(&self) -> bool {
        self.lone_ends >= 2 || (self.lone_ends == 1 && self.runs.iter().sum::<u64>() == 1)
    }

    /// Whether so many ends have come alone that their starts are not worth waiting for.
    pub fn never_starts(&self) -> bool {
        self.lone_ends > 64
    }

    /// The usual time from a fire time to its first report, for a job that reports only its ends.
    pub fn end_lag(&self) -> Option<Span> {
        self.ends_only().then(|| median_of_last(&self.lone_lags, RECENT_RUNS)).flatten()
    }

    /// Notes a run's first event, or its start if that came second.
    pub fn begin(&mut self, run: &Run) {
        self.last_start = self.last_start.max(Some(run.started));
        if run.manual {
            return;
        }
        self.start_delay = run.start_delay().filter(|_| run.attempt <= 1).or(self.start_delay);
        if run.has_start {
            self.lone_ends = 0;
            self.lone_lags = VecDeque::new();
        } else if run.status != Status::Locked {
            self.lone_ends = self.lone_ends.saturating_add(1);
            if let Some(lag) = run.ended.zip(run.fire).map(|(ended, fire)| ended - fire) {
                push_within(&mut self.lone_lags, packed(lag), 9);
            }
        }
    }

    pub fn runs(&self, status: Status) -> u64 {
        Status::FINAL.iter().position(|each| *each == status).map_or(0, |index| self.runs[index])
    }

    /// Counts a run that is no longer open.
    pub fn close(&mut self, run: &Run) {
        if let Some(index) = Status::FINAL.iter().position(|each| *each == run.status) {
            self.runs[index] += 1;
        }
        let (count, outcome) = match run.status {
            Status::Running | Status::Locked => return,
            Status::Success => (&mut self.today.succeeded, if run.slow { Outcome::Slow } else { Outcome::Success }),
            Status::Failure => (&mut self.today.failed, Outcome::Failure),
            Status::Lost => (&mut self.today.other, Outcome::Lost),
            Status::Skipped => (&mut self.today.other, Outcome::Skipped),
            Status::Started => (&mut self.today.other, Outcome::Success),
        };
        *count = count.saturating_add(1);
        self.push(outcome);
        self.last_status = Some(run.status);
        if run.status == Status::Success {
            self.last_success = self.last_success.max(run.ended);
        }
    }

    /// Takes back the mark of a lost run whose end has come after all. The total of lost runs only ever rises.
    pub fn found_again(&mut self) {
        if self.outcomes().last() == Some(Outcome::Lost) {
            self.outcomes >>= 3;
            self.today.other = self.today.other.saturating_sub(1);
        }
    }

    pub fn measure(&mut self, duration: Span) {
        self.last_duration = Some(duration);
        self.measured += 1;
        self.total_duration = self.total_duration + duration;
    }

    pub fn expect(&mut self, fire_times: u32) {
        self.expected += u64::from(fire_times);
        self.today.expected = self.today.expected.saturating_add(fire_times);
    }

    pub fn miss(&mut self) {
        self.expect(1);
        self.missed += 1;
        self.today.missed += 1;
        self.push(Outcome::Missed);
    }

    pub fn push(&mut self, outcome: Outcome) {
        self.outcomes = (self.outcomes << 3 | outcome as u64) & ((1 << (3 * OUTCOMES)) - 1);
    }

    /// Oldest first.
    pub fn outcomes(&self) -> impl Iterator<Item = Outcome> {
        (0..OUTCOMES).rev().filter_map(|age| Outcome::from_repr((self.outcomes >> (3 * age) & 7) as usize))
    }

    /// The day so far, with its median worked out.
    pub fn day_so_far(&self) -> Day {
        Day { median: median_of_last(&self.durations, self.measured_today as usize), ..self.today.clone() }
    }

    pub(super) fn rewind(&mut self, now: Timestamp, today: i64) {
        (self.last_start, self.last_success) = (self.last_start.min(Some(now)), self.last_success.min(Some(now)));
        self.today.number = self.today.number.min(today);
    }

    /// Moves on to a later day, and returns the one that ended if anything happened in it.
    pub fn turn_to(&mut self, number: i64) -> Option<Day> {
        if number <= self.today.number {
            return None;
        }
        let ended = self.day_so_far();
        (self.today, self.measured_today) = (Day { number, ..Day::default() }, 0);
        (ended != Day { number: ended.number, ..Day::default() }).then_some(ended)
    }
}

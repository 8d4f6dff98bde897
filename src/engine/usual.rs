//! What is usual for a job, learnt from its runs, and the limits that follow from it.

use std::collections::VecDeque;

use crate::model::{Job, Run, Status};
use crate::time::{Span, Timestamp};

const BASELINE_RUNS: usize = 20;
const BASELINE_LEAST: usize = 5;
/// The successes kept for quantiles.
const RECENT_RUNS: usize = 50;
const STARTS_KEPT: usize = 12;
const WEEK: Span = Span::from_days(7);
const LONG_RUNS_KEPT: usize = 48;
const GRACE: Span = Span::from_mins(2);
const TIMEOUT_WITHOUT_BASELINE: Span = Span::from_mins(12 * 60);
const LEAST_TIMEOUT: Span = Span::from_mins(10);

#[derive(Clone, Debug, Default)]
pub struct Usual {
    /// Of recent clean successes, in milliseconds, oldest first.
    pub(super) durations: VecDeque<u32>,
    /// How many durations have ever been learnt.
    pub(super) learnt: u64,
    /// The longer runs of the last two weeks, by the wall-clock time they were due, for telling a weekly rhythm.
    pub(super) long_runs: Vec<(Timestamp, Span)>,
    /// From fire time to end, for recent runs that sent no start.
    pub(super) end_delays: VecDeque<u32>,
    /// How many of the latest runs sent no start.
    pub(super) lone_ends: u32,
    pub(super) has_sent_start: bool,
    /// Recent starts, while it has no schedule.
    pub(super) starts: VecDeque<Timestamp>,
    /// Worked out from `durations`.
    pub(super) baseline: Option<Span>,
    pub(super) longest: Span,
}

fn packed(span: Span) -> u32 {
    span.millis().clamp(0, u32::MAX.into()) as u32
}

fn unpacked(millis: &u32) -> Span {
    Span::from_millis((*millis).into())
}

pub fn push_within<T>(ring: &mut VecDeque<T>, value: T, limit: usize) {
    if ring.len() >= limit {
        ring.drain(..=ring.len() - limit);
    } else if ring.len() == ring.capacity() {
        ring.reserve_exact((limit - ring.len()).min(10));
    }
    ring.push_back(value);
}

pub fn median(spans: &mut [Span]) -> Option<Span> {
    let (middle, is_even) = (spans.len() / 2, spans.len().is_multiple_of(2));
    spans.first()?;
    let (lower, upper, _) = spans.select_nth_unstable(middle);
    Some(if is_even { (*lower.iter().max()? + *upper) / 2 } else { *upper })
}

fn median_of_last(ring: &VecDeque<u32>, count: usize) -> Option<Span> {
    let mut spans = [Span::ZERO; RECENT_RUNS];
    let count = count.min(ring.len()).min(RECENT_RUNS);
    spans.iter_mut().zip(ring.range(ring.len() - count..)).for_each(|(span, millis)| *span = unpacked(millis));
    median(&mut spans[..count])
}

fn wall_time(job: &Job, fire: Option<Timestamp>) -> Option<Timestamp> {
    job.cron()?;
    Some(job.zone.local(fire?).and_utc().into())
}

impl Usual {
    /// The median of the last 20 clean successes, once there are five.
    pub fn baseline(&self) -> Option<Span> {
        self.baseline
    }

    pub fn durations(&self) -> impl DoubleEndedIterator<Item = Span> + ExactSizeIterator {
        self.durations.iter().map(unpacked)
    }

    pub(super) fn median_of_last(&self, runs: u64) -> Option<Span> {
        median_of_last(&self.durations, runs.try_into().unwrap_or(usize::MAX))
    }

    /// Takes in a clean success.
    pub(super) fn learn_duration(&mut self, job: &Job, run: &Run, took: Span) {
        if took * 2 > self.slow_limit(job).unwrap_or(job.slow_floor())
            && let Some(wall) = wall_time(job, run.fire)
        {
            self.long_runs.retain(|(due, _)| wall - *due <= WEEK * 2);
            self.long_runs.reserve_exact(1);
            self.long_runs.push((wall, took));
            if self.long_runs.len() > LONG_RUNS_KEPT {
                let shortest = self.long_runs.iter().enumerate().min_by_key(|(_, (_, took))| *took);
                self.long_runs.remove(shortest.map_or(0, |(index, _)| index));
            }
        }
        push_within(&mut self.durations, packed(took), RECENT_RUNS);
        self.learnt += 1;
        self.derive();
    }

    pub(super) fn derive(&mut self) {
        let has_enough = self.durations.len() >= BASELINE_LEAST;
        self.baseline = if has_enough { median_of_last(&self.durations, BASELINE_RUNS) } else { None };
        self.longest = self.durations().rev().take(BASELINE_RUNS).max().unwrap_or_default();
    }

    /// Takes in a run's first event, or its start if that came second.
    pub(super) fn learn_start(&mut self, job: &Job, run: &Run, is_new: bool) {
        if run.manual {
            return;
        }
        if run.has_start {
            (self.lone_ends, self.has_sent_start, self.end_delays) = (0, true, VecDeque::new());
        } else if run.status != Status::Locked {
            self.lone_ends = self.lone_ends.saturating_add(1);
            if let Some((ended, fire)) = run.ended.zip(run.fire) {
                push_within(&mut self.end_delays, packed(ended - fire), 9);
            }
        }
        if is_new && job.schedule.is_none() && run.attempt <= 1 && run.status != Status::Locked {
            push_within(&mut self.starts, run.started, STARTS_KEPT);
        }
    }

    /// Takes over from the job that this one used to be.
    pub(super) fn inherit(&mut self, older: Self) {
        let newer = std::mem::replace(self, older);
        newer.durations.into_iter().for_each(|took| push_within(&mut self.durations, took, RECENT_RUNS));
        self.learnt += newer.learnt;
        self.derive();
    }

    /// Whether so many ends have come alone that their starts are not worth waiting for.
    pub(super) fn never_starts(&self) -> bool {
        self.lone_ends > 64
    }

    /// The usual time from a fire time to its first report, for a job that reports only its ends. One lost start
    /// does not make a job such a one.
    pub(super) fn end_delay(&self) -> Option<Span> {
        let ends_only = self.lone_ends >= 2 || !self.has_sent_start;
        if ends_only { median_of_last(&self.end_delays, RECENT_RUNS) } else { None }
    }

    /// How late a run may be, for a job that has reported and has no `grace` of its own.
    pub(super) fn grace(&self) -> Span {
        GRACE + self.end_delay().unwrap_or_default() * 2
    }

    /// The same for a job that has never reported, whose first report may be its end.
    pub(super) fn first_grace(job: &Job, fire: Timestamp) -> Span {
        job.fire_after(fire).map_or(Span::HOUR, |next| (next - fire).clamp(GRACE, Span::HOUR))
    }

    /// The duration past which an ordinary run is slow.
    pub(super) fn slow_limit(&self, job: &Job) -> Option<Span> {
        let baseline = self.baseline?;
        Some(baseline.scaled(job.rules.slow_factor.unwrap_or(2.0)).max(baseline + job.slow_floor()))
    }

    /// The same for this run, which may be one that is long every week.
    pub(super) fn slow_limit_for(&self, job: &Job, run: &Run) -> Option<Span> {
        let limit = self.slow_limit(job)?;
        if self.long_runs.is_empty() {
            return Some(limit);
        }
        let took = |wall: Timestamp| self.long_runs.iter().filter(|(due, _)| *due == wall).map(|(_, took)| *took).max();
        let rhythm = wall_time(job, run.fire).and_then(|wall| took(wall - WEEK).min(took(wall - WEEK * 2)));
        Some(limit.max(rhythm.unwrap_or_default() * 2))
    }

    /// How long a run may stay open.
    pub(super) fn timeout(&self, job: &Job) -> Span {
        job.rules.timeout.unwrap_or_else(|| {
            let longest = self.long_runs.iter().map(|(_, took)| *took).fold(self.longest, Span::max);
            self.baseline.map_or(TIMEOUT_WITHOUT_BASELINE, |baseline| baseline * 10).max(longest * 2).max(LEAST_TIMEOUT)
        })
    }
}

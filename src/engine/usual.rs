//! What is usual for a job, learnt from its runs. What has raised an alert with a known cause is kept out.

use std::collections::VecDeque;

use crate::model::{Job, Run, Status};
use crate::time::{Span, Timestamp};

const BASELINE_RUNS: usize = 20;
const BASELINE_LEAST: usize = 5;
/// How many successes and starts are remembered.
const RECENT_RUNS: usize = 100;
const STARTS_KEPT: usize = 12;
pub const WEEK: Span = Span::from_days(7);
const LONG_RUNS_KEPT: usize = 48;
/// A report within this of its fire time is on time.
const PUNCTUAL: Span = Span::from_secs(30);
/// For how many runs a job is taken to have replicas, once two hosts have run it together.
const REPLICAS_REMEMBERED: u8 = 50;

#[derive(Clone, Debug, Default)]
pub struct Usual {
    /// Of recent clean successes, in milliseconds, oldest first.
    pub(super) durations: VecDeque<u32>,
    /// How many durations have ever been learnt.
    pub(super) learnt: u64,
    /// The numbers of those that a weekly rhythm explains.
    pub(super) weekly: Vec<u64>,
    /// The longer runs of the last two weeks, by the wall-clock time they were due.
    pub(super) long_runs: Vec<(Timestamp, Span)>,
    /// How many delays have been learnt, each from a fire time to the first report of its run.
    pub(super) delays: u32,
    /// The recent ones that were not punctual, each as its number and its seconds.
    pub(super) late: VecDeque<(u32, u32)>,
    pub(super) last_delay: Option<Span>,
    /// How many of the latest runs sent no start.
    pub(super) lone_ends: u32,
    pub(super) has_sent_start: bool,
    /// How long its scheduler last waited before a first retry.
    pub(super) retry_wait: Span,
    /// Counts down from the last time that two hosts ran it together.
    pub(super) replicas: u8,
    /// Recent starts, while it has no schedule.
    pub(super) starts: VecDeque<Timestamp>,
    pub(super) summary: Summary,
}

/// What follows from the rest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    pub baseline: Option<Span>,
    pub longest: Span,
    /// How long its runs get, unless they are steady: without those that are long every week, and with them.
    pub spread: Option<Span>,
    pub spread_with_weekly: Option<Span>,
    /// How late its reports come, unless they are punctual.
    pub lateness: Option<Span>,
    /// The time between its fire times.
    pub gap: Option<Span>,
}

/// The two highest of some values.
#[derive(Clone, Copy, Default)]
struct Highest(u32, u32);

impl Highest {
    fn with(self, value: u32) -> Self {
        Self(self.0.max(value), self.1.max(self.0.min(value)))
    }

    /// One value far above all others was an incident, and sets no standard.
    fn credible(self) -> u32 {
        self.0.min(self.1.saturating_mul(3))
    }
}

fn packed(span: Span) -> u32 {
    span.millis().clamp(0, u32::MAX.into()) as u32
}

fn unpacked(millis: u32) -> Span {
    Span::from_millis(millis.into())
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

/// When a run was due by the clock on the wall, as if that were UTC.
pub fn wall_time(job: &Job, run: &Run) -> Option<Timestamp> {
    job.cron()?;
    Some(job.zone.local(run.fire?).and_utc().into())
}

impl Usual {
    /// The median of the last 20 clean successes, once there are five.
    pub fn baseline(&self) -> Option<Span> {
        self.summary.baseline
    }

    /// Oldest first.
    pub fn durations(&self) -> impl DoubleEndedIterator<Item = Span> + ExactSizeIterator {
        self.durations.iter().copied().map(unpacked)
    }

    /// The baseline as it was that many runs ago.
    pub(super) fn baseline_before(&self, runs: usize) -> Option<Span> {
        let mut spans = [Span::ZERO; BASELINE_RUNS];
        let count = spans.iter_mut().zip(self.durations().rev().skip(runs)).map(|(span, took)| *span = took).count();
        if count >= BASELINE_LEAST { median(&mut spans[..count]) } else { None }
    }

    /// What the run that was due at this wall-clock time took, if it was a long one.
    pub(super) fn long_run_at(&self, wall: Timestamp) -> Option<Span> {
        self.long_runs.iter().filter(|(due, _)| *due == wall).map(|(_, took)| *took).max()
    }

    /// Takes in a clean success.
    pub(super) fn learn_duration(&mut self, job: &Job, run: &Run, took: Span) {
        let plain_limit = self.baseline().map_or(Span::ZERO, |baseline| baseline * 2).max(job.slow_floor());
        if took * 2 > plain_limit
            && let Some(wall) = wall_time(job, run)
        {
            if let Some(last_week) =
                self.long_run_at(wall - WEEK).filter(|last_week| took.min(*last_week) > plain_limit)
            {
                let age = self.durations().rev().position(|each| each == last_week);
                self.weekly
                    .extend(age.map(|age| self.learnt.saturating_sub(age as u64)).into_iter().chain([self.learnt + 1]));
            }
            self.note_long_run(wall, took);
        }
        push_within(&mut self.durations, packed(took), RECENT_RUNS);
        self.learnt += 1;
        self.weekly.retain(|number| number + RECENT_RUNS as u64 > self.learnt);
        self.summarise_durations();
    }

    fn note_long_run(&mut self, wall: Timestamp, took: Span) {
        self.long_runs.retain(|(due, _)| wall - *due <= WEEK * 2);
        self.long_runs.reserve_exact(1);
        self.long_runs.push((wall, took));
        if self.long_runs.len() > LONG_RUNS_KEPT {
            let shortest = self.long_runs.iter().enumerate().min_by_key(|(_, (_, took))| *took);
            self.long_runs.remove(shortest.map_or(0, |(index, _)| index));
        }
    }

    /// Someone has said that its runs are right to take what they take now.
    pub(super) fn forget_durations(&mut self) {
        (self.durations, self.weekly, self.long_runs) = Default::default();
        self.summarise_durations();
    }

    pub(super) fn summarise(&mut self, job: &Job, now: Timestamp) {
        self.summary.gap = job.usual_gap(now);
        self.summarise_durations();
        self.summarise_delays();
    }

    /// Runs are steady while at most one of them has taken half as long again as the baseline.
    fn summarise_durations(&mut self) {
        let baseline = self.baseline_before(0);
        let spread = |highest: Highest| (unpacked(highest.1) * 2 > baseline? * 3).then(|| unpacked(highest.credible()));
        let all = self.durations.iter().fold(Highest::default(), |highest, took| highest.with(*took));
        let mut ordinary = all;
        if !self.weekly.is_empty() {
            let numbered = self.durations.iter().rev().zip((0..=self.learnt).rev());
            let others = numbered.filter(|(_, number)| !self.weekly.contains(number));
            ordinary = others.fold(Highest::default(), |highest, (took, _)| highest.with(*took));
        }
        self.summary = Summary {
            baseline,
            longest: unpacked(all.0),
            spread: spread(ordinary),
            spread_with_weekly: spread(all),
            ..self.summary
        };
    }

    /// A job is punctual while no more than one report in ten is late, or just one.
    fn summarise_delays(&mut self) {
        let highest = self.late.iter().fold(Highest::default(), |highest, (_, secs)| highest.with(*secs));
        let secs = match self.delays as usize {
            // One delay is believed only if it raised no alert.
            1 if i64::from(highest.0) <= Span::HOUR.secs() => highest.0,
            known if self.late.len() * 10 > known.min(RECENT_RUNS) => highest.credible(),
            _ => 0,
        };
        self.summary.lateness = (secs > 0).then(|| Span::from_secs(secs.into()));
    }

    /// Takes in a run's first event, or its start if that came second.
    pub(super) fn learn_start(&mut self, job: &Job, run: &Run, is_new: bool) {
        if run.manual || run.status == Status::Locked {
            return;
        }
        let was_ends_only = self.is_ends_only();
        self.lone_ends = if run.has_start { 0 } else { self.lone_ends.saturating_add(1) };
        self.has_sent_start |= run.has_start;
        // The delays of its ends say nothing of those of its starts.
        if was_ends_only != self.is_ends_only() && self.delays > 0 {
            (self.delays, self.late, self.last_delay, self.summary.lateness) = Default::default();
        }
        if is_new && job.schedule.is_none() && run.attempt <= 1 {
            push_within(&mut self.starts, run.started, STARTS_KEPT);
        }
    }

    /// Takes in how late a fire time's first run was reported.
    pub(super) fn learn_delay(&mut self, run: &Run) {
        let reported = if run.has_start { Some(run.started) } else { run.ended };
        let (Some(fire), Some(reported), true) = (run.fire, reported, run.has_start != self.is_ends_only()) else {
            return;
        };
        let delay = reported - fire;
        (self.delays, self.last_delay) = (self.delays.saturating_add(1), Some(delay));
        if delay > PUNCTUAL {
            self.late.push_back((self.delays, packed(delay).div_ceil(1000)));
        }
        while self.late.pop_front_if(|(number, _)| self.delays - *number >= RECENT_RUNS as u32).is_some() {}
        self.summarise_delays();
    }

    pub(super) fn learn_company(&mut self, has_replica: bool) {
        self.replicas = if has_replica { REPLICAS_REMEMBERED } else { self.replicas.saturating_sub(1) };
    }

    /// It fires more often than hourly.
    pub(super) fn is_frequent(&self) -> bool {
        self.summary.gap.is_some_and(|gap| gap < Span::HOUR)
    }

    /// Takes over from the job that this one used to be.
    pub(super) fn inherit(&mut self, older: Self) {
        let newer = std::mem::replace(self, older);
        newer.durations.into_iter().for_each(|took| push_within(&mut self.durations, took, RECENT_RUNS));
        (self.learnt, self.summary.gap) = (self.learnt + newer.learnt, newer.summary.gap);
        self.summarise_durations();
    }

    /// One lost start does not make a job one that reports only its ends.
    pub(super) fn is_ends_only(&self) -> bool {
        self.lone_ends >= 2 || !self.has_sent_start
    }

    /// Whether so many ends have come alone that their starts are not worth waiting for.
    pub(super) fn never_starts(&self) -> bool {
        self.lone_ends > 64
    }

    pub(super) fn is_punctual(&self) -> bool {
        self.delays > 0 && self.summary.lateness.is_none()
    }
}

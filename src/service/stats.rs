//! One job over a range of time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::error::{Error, Result};
use crate::clock;
use crate::config::Scope;
use crate::model::{Job, JobId, Run, Status};
use crate::monitor::{Monitor, RunFilter};
use crate::store::{self, RunRange, Tally};
use crate::time::{Span, Timestamp};

/// A day of a job that runs each minute.
const RUNS_READ: usize = 1500;
/// The median of a bucket is that of its last runs.
const RUNS_IN_MEDIAN: usize = 50;
const LONGEST: Span = Span::from_days(400);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray)]
pub enum Range {
    #[serde(rename = "24h")]
    #[strum(to_string = "24h")]
    Day,
    #[serde(rename = "7d")]
    #[strum(to_string = "7d")]
    Week,
    #[serde(rename = "30d")]
    #[strum(to_string = "30d")]
    Month,
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct StatsQuery {
    /// If left out, the shortest that holds several runs.
    pub range: Option<Range>,
    /// In place of `range`: the start of any range of up to 400 days.
    pub from: Option<Timestamp>,
    /// The end of the range, which is not part of it. Now if left out.
    pub until: Option<Timestamp>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Bucket {
    pub from: Timestamp,
    /// The fire times that were owed.
    pub expected: i64,
    pub succeeded: i64,
    pub failed: i64,
    pub missed: i64,
    /// Skipped, lost, or only started.
    pub other: i64,
}

#[derive(Serialize, JsonSchema)]
pub struct Point {
    pub at: Timestamp,
    pub duration_ms: i64,
    pub status: Status,
    pub slow: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Stats {
    /// With `from`, the shortest that is as long, or else `30d`.
    pub range: Range,
    pub from: Timestamp,
    pub until: Timestamp,
    /// Days in the job's zone, or for up to two days, hours. The first and the last may be cut short. A young job gets shorter ones, over less time.
    pub buckets: Vec<Bucket>,
    pub bucket_ms: i64,
    /// Each run's, or where there are over 1,500, the median of each bucket's last 50.
    pub durations: Vec<Point>,
    /// Whether `durations` are medians.
    pub daily_medians: bool,
    /// Successes, as a share of successes, failures and misses.
    pub success_rate: Option<f64>,
}

impl Range {
    fn span(self) -> Span {
        match self {
            Self::Day => Span::DAY,
            Self::Week => Span::from_days(7),
            Self::Month => Span::from_days(30),
        }
    }

    fn suiting(job: &Job, now: Timestamp) -> Self {
        match job.usual_gap(now) {
            Some(gap) if gap <= Span::HOUR => Self::Day,
            Some(gap) if gap >= Span::HOUR * 12 => Self::Month,
            _ => Self::Week,
        }
    }
}

pub async fn get(monitor: &Monitor, caller: &Caller, name: &str, query: &StatsQuery) -> Result<Stats> {
    caller.require(Scope::Read)?;
    let now = clock::now();
    let job = super::jobs::find(&monitor.live().engine, name)?.job.clone();
    let ids = monitor.job_ids(name);
    let until = query.until.unwrap_or(now);
    let (range, from) = start_of(query, &job, until)?;
    let step = if until - from <= Span::DAY * 2 { Span::HOUR } else { Span::DAY };
    // Up to now, the last bucket is taken whole: that needs no rows, and holds a run that came a little early.
    let whole = if step == Span::DAY { job.zone.day_start(job.zone.day(now) + 1) } else { next_bound(now, step) };
    let bounds = bounds(&job, from, query.until.unwrap_or(whole), step);
    let mut series = if step == Span::DAY {
        Series::of_days(monitor, &job, &ids, bounds).await?
    } else {
        Series::between(monitor, &ids, bounds, step).await?
    };
    let total: Tally = series.tallies.iter().copied().sum();
    let jobs = std::slice::from_ref(&job.name);
    let until_end = series.bounds[series.tallies.len()] - Span::MILLISECOND;
    let filter = RunFilter { jobs, since: from, until: until_end, after: None, limit: RUNS_READ + 1 };
    let is_dense = total.succeeded + total.failed + total.other > RUNS_READ as i64;
    let runs = if is_dense { Vec::new() } else { monitor.runs(filter).await? };
    let is_dense = is_dense || runs.len() > RUNS_READ;
    let durations = if is_dense {
        series.medians(monitor, &ids, until).await?
    } else {
        runs.iter().rev().filter_map(|(_, run)| point(run)).collect()
    };
    if !is_dense && step == Span::HOUR && query.from.is_none() && query.until.is_none() {
        series = series.zoomed(monitor, &job, &ids, now).await?;
    }
    let bucket = |(&from, &Tally { expected, succeeded, failed, missed, other, .. })| Bucket {
        from,
        expected,
        succeeded,
        failed,
        missed,
        other,
    };
    Ok(Stats {
        range,
        from,
        until,
        buckets: series.bounds.iter().zip(&series.tallies).map(bucket).collect(),
        bucket_ms: series.step.millis(),
        durations,
        daily_medians: is_dense,
        success_rate: series.tallies.into_iter().sum::<Tally>().success_rate(),
    })
}

fn start_of(query: &StatsQuery, job: &Job, until: Timestamp) -> Result<(Range, Timestamp)> {
    let refuse = |why: &str| Err(Error::invalid(why));
    match (query.range, query.from) {
        (Some(_), Some(_)) => refuse("give `range` or `from`, not both"),
        (None, Some(from)) if from >= until => refuse("`from` must be before `until`"),
        (None, Some(from)) if until - from > LONGEST => refuse("`from` must be at most 400 days before `until`"),
        (None, Some(from)) => {
            let fitting = [Range::Day, Range::Week].into_iter().find(|range| until - from <= range.span());
            Ok((fitting.unwrap_or(Range::Month), from))
        }
        (range, None) => match range.unwrap_or_else(|| Range::suiting(job, until)) {
            Range::Day => Ok((Range::Day, until - Span::DAY)),
            range => {
                let days = range.span().millis() / Span::DAY.millis();
                Ok((range, job.zone.day_start(job.zone.day(until - Span::MILLISECOND) + 1 - days)))
            }
        },
    }
}

fn point(run: &Run) -> Option<Point> {
    if !run.status.worked() {
        return None;
    }
    Some(Point { at: run.started, duration_ms: run.duration?.millis(), status: run.status, slow: run.slow })
}

/// The first whole step of UTC after `time`.
fn next_bound(time: Timestamp, step: Span) -> Timestamp {
    time + step - Span::from_millis(time.millis().rem_euclid(step.millis()))
}

/// `from`, each midnight in the job's zone or each whole step of UTC after it, and `until`.
fn bounds(job: &Job, from: Timestamp, until: Timestamp, step: Span) -> Vec<Timestamp> {
    let next = |time: &Timestamp| {
        let next =
            if step == Span::DAY { job.zone.day_start(job.zone.day(*time) + 1) } else { next_bound(*time, step) };
        (*time < next && next < until).then_some(next)
    };
    std::iter::successors(Some(from), next).chain([until]).collect()
}

/// A tally from each bound until the next.
struct Series {
    bounds: Vec<Timestamp>,
    tallies: Vec<Tally>,
    step: Span,
}

impl Series {
    async fn between(monitor: &Monitor, ids: &[JobId], bounds: Vec<Timestamp>, step: Span) -> store::Result<Self> {
        Ok(Self { tallies: monitor.store.figures_between(ids, &bounds).await?, bounds, step })
    }

    /// Each run stays in the day that it counted in, even if the job's zone has changed since.
    async fn of_days(monitor: &Monitor, job: &Job, ids: &[JobId], bounds: Vec<Timestamp>) -> store::Result<Self> {
        let (zone, store) = (&job.zone, &monitor.store);
        let first = zone.day(bounds[0]);
        let days = store.figures_of_days(ids, first..=zone.day(bounds[bounds.len() - 1])).await?;
        let mut tallies = Vec::new();
        for pair in bounds.windows(2) {
            let day = zone.day(pair[0]);
            if pair == [zone.day_start(day), zone.day_start(day + 1)] {
                tallies.push(days.get((day - first) as usize).copied().unwrap_or_default());
            } else {
                tallies.extend(store.figures_between(ids, pair).await?);
            }
        }
        Ok(Self { bounds, tallies, step: Span::DAY })
    }

    /// Hours in which a young job has nothing give way to shorter buckets.
    async fn zoomed(self, monitor: &Monitor, job: &Job, ids: &[JobId], now: Timestamp) -> store::Result<Self> {
        let empty = self.tallies.iter().take_while(|tally| **tally == Tally::default()).count();
        let from = self.bounds[empty.min(self.tallies.len() - 1)];
        let steps = [60, 30, 10, 5].map(Span::from_mins);
        let step = steps.into_iter().find(|step| now - from >= *step * 12).unwrap_or(Span::MINUTE);
        if step == Span::HOUR {
            return Ok(self);
        }
        // The last bucket is the one that holds now, and goes on to the end of the hour.
        let mut bounds = bounds(job, from.min(next_bound(now, step) - step * 12), now + Span::MILLISECOND, step);
        bounds.pop();
        bounds.extend(self.bounds.last());
        if monitor.store.countable(&bounds).await? != bounds {
            return Ok(self);
        }
        Self::between(monitor, ids, bounds, step).await
    }

    async fn medians(&self, monitor: &Monitor, jobs: &[JobId], until: Timestamp) -> store::Result<Vec<Point>> {
        let mut points = Vec::new();
        for (pair, tally) in self.bounds.windows(2).zip(&self.tallies) {
            let Some(mean) = tally.mean_duration() else { continue };
            let range = RunRange { jobs, since: pair[0], before: (pair[1], 0), limit: RUNS_IN_MEDIAN };
            let runs = monitor.store.runs(&range).await?.into_iter().map(|(_, run)| run);
            let mut took: Vec<Span> =
                runs.filter(|run| run.status == Status::Success).filter_map(|run| run.duration).collect();
            took.sort_unstable();
            points.push(Point {
                at: (pair[0] + (pair[1] - pair[0]) / 2).min(until),
                // Past retention, the mean is all that is left.
                duration_ms: took.get(took.len() / 2).unwrap_or(&mean).millis(),
                status: Status::Success,
                slow: false,
            });
        }
        Ok(points)
    }
}

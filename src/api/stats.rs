//! One job over a day, a week or a month.

use axum::Json;
use axum::extract::{Path, State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApiError, Params};
use crate::clock;
use crate::model::kinds::Missed;
use crate::model::{Alert, Day, Finding, Job, Run, Status};
use crate::monitor::Monitor;
use crate::store::{AlertFilter, RunFilter};
use crate::time::{Span, Timestamp};

/// A day of a job that runs each minute.
const RUNS_READ: usize = 1500;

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

#[derive(Deserialize, JsonSchema)]
pub struct StatsQuery {
    /// If left out, the shortest that holds several runs.
    pub range: Option<Range>,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Bucket {
    pub from: Timestamp,
    /// The fire times that were owed.
    pub expected: u32,
    pub succeeded: u32,
    pub failed: u32,
    pub missed: u32,
    /// Skipped, lost, or only started.
    pub other: u32,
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
    pub range: Range,
    /// Days in the job's zone, or for `24h` hours. A young job, or one with over 1,500 runs a day, gets shorter ones, over less time.
    pub buckets: Vec<Bucket>,
    pub bucket_ms: i64,
    /// Each run's, or where there are too many, each day's median.
    pub durations: Vec<Point>,
    pub daily_medians: bool,
    /// Successes, as a share of successes, failures and misses.
    pub success_rate: Option<f64>,
}

pub async fn stats(
    State(monitor): State<Monitor>,
    Path(name): Path<String>,
    Params(query): Params<StatsQuery>,
) -> Result<Json<Stats>, ApiError> {
    let now = clock::now();
    let known = monitor.live().engine.job(&name).map(|it| (it.job.clone(), it.owed_from(), it.history().day_so_far()));
    let (job, owed_from, today) = known.ok_or_else(|| crate::service::Error::not_found("job", &name))?;
    let range = query.range.unwrap_or(match job.usual_gap(now) {
        Some(gap) if gap <= Span::HOUR => Range::Day,
        Some(gap) if gap >= Span::HOUR * 12 => Range::Month,
        _ => Range::Week,
    });
    let last_day = job.zone.day(now);
    let first_day = last_day - if range == Range::Month { 29 } else { 6 };
    let since = if range == Range::Day { now - Span::DAY } else { job.zone.day_start(first_day) };
    let filter = RunFilter { jobs: std::slice::from_ref(&job.name), before: u64::MAX, since, limit: RUNS_READ };
    let runs: Vec<Run> = monitor.runs(filter).await?.into_iter().rev().map(|(_, run)| run).collect();
    let is_cut = runs.len() == RUNS_READ;
    let point = |run: &Run| {
        Some(Point { at: run.started, duration_ms: run.duration?.millis(), status: run.status, slow: run.slow })
    };
    let mut durations: Vec<Point> = runs.iter().filter(|run| run.status.worked()).filter_map(point).collect();
    let (buckets, step) = if range == Range::Day {
        let alerts = monitor
            .store
            .alerts(AlertFilter { job: Some(&name), only_resolved: false, before: u64::MAX, limit: 200 })
            .await?;
        // A young job's day begins a little before the job did.
        let known = runs.iter().map(|run| run.started).fold(owed_from.min(now), Timestamp::min);
        let from = if is_cut { runs[0].started } else { known - ((now - known) / 10).max(Span::MINUTE * 2) };
        hours(&job, owed_from, &runs, &alerts, from.clamp(since, now), now)
    } else {
        let days: Vec<Day> = [today].into_iter().chain(monitor.store.days(&name, first_day, last_day).await?).collect();
        let day =
            |number| days.iter().find(|day| day.number == number).cloned().unwrap_or(Day { number, ..Day::default() });
        let days: Vec<Day> = (first_day..=last_day).map(day).collect();
        if is_cut {
            let noon = |day: &Day| (job.zone.day_start(day.number) + Span::HOUR * 12).min(now);
            let median = |day: &Day| {
                Some(Point { at: noon(day), duration_ms: day.median?.millis(), status: Status::Success, slow: false })
            };
            durations = days.iter().filter_map(median).collect();
        }
        let bucket = |Day { number, expected, succeeded, failed, missed, other, .. }| Bucket {
            from: job.zone.day_start(number),
            expected,
            succeeded,
            failed,
            missed,
            other,
        };
        (days.into_iter().map(bucket).collect(), Span::DAY)
    };
    let total = |count: fn(&Bucket) -> u32| buckets.iter().map(|bucket| f64::from(count(bucket))).sum::<f64>();
    let (good, bad) = (total(|it| it.succeeded), total(|it| it.failed) + total(|it| it.missed));
    let success_rate = (good + bad > 0.0).then(|| good / (good + bad));
    Ok(Json(Stats {
        range,
        buckets,
        bucket_ms: step.millis(),
        durations,
        daily_medians: is_cut && range != Range::Day,
        success_rate,
    }))
}

/// A miss leaves no run, so misses are taken from their alerts.
fn hours(
    job: &Job,
    owed_from: Timestamp,
    runs: &[Run],
    alerts: &[Alert],
    since: Timestamp,
    now: Timestamp,
) -> (Vec<Bucket>, Span) {
    let step =
        [60, 30, 10, 5].map(Span::from_mins).into_iter().find(|step| now - since >= *step * 12).unwrap_or(Span::MINUTE);
    let offset = i64::from(job.zone.offset_at(now)) * 1000;
    let first = since + Span::from_millis((-since.millis() - offset).rem_euclid(step.millis()));
    let starts = std::iter::successors(Some(first.min(now)), |start| Some(*start + step).filter(|next| *next <= now));
    let mut buckets: Vec<Bucket> = starts.map(|from| Bucket { from, ..Bucket::default() }).collect();
    let mut count = |time: Timestamp, field: fn(&mut Bucket) -> &mut u32| {
        let index = usize::try_from((time - first).millis().div_euclid(step.millis())).ok();
        index.and_then(|index| buckets.get_mut(index)).into_iter().for_each(|bucket| *field(bucket) += 1);
    };
    let mut owed: Vec<Timestamp> = runs.iter().filter_map(|run| run.fire).collect();
    for run in runs {
        match run.status {
            Status::Success => count(run.started, |it| &mut it.succeeded),
            Status::Failure => count(run.started, |it| &mut it.failed),
            Status::Locked | Status::Running => {}
            _ => count(run.started, |it| &mut it.other),
        }
    }
    let fires = |from: Timestamp| std::iter::successors(Some(from), |fire| job.fire_after(*fire)).take(100_000);
    for alert in alerts {
        let Finding::Missed(Missed { first: began, latest, count: lost, .. }) = alert.finding else { continue };
        let from = if began < first { job.fire_after(first) } else { Some(began) };
        let missed =
            from.into_iter().flat_map(fires).take_while(|fire| *fire <= latest).filter(|fire| !job.is_excused(*fire));
        for fire in missed.take(lost as usize) {
            count(fire, |it| &mut it.missed);
            owed.push(fire);
        }
    }
    let by_cron = job.cron().and_then(|cron| cron.next_after(first.max(owed_from) - Span::MILLISECOND));
    owed.extend(
        by_cron.into_iter().flat_map(fires).take_while(|fire| *fire <= now).filter(|fire| !job.is_excused(*fire)),
    );
    owed.sort_unstable();
    owed.dedup();
    owed.into_iter().for_each(|fire| count(fire, |it| &mut it.expected));
    (buckets, step)
}

//! `slow`: a run passes a multiple of its baseline, and is told of while it is still going.

use serde::{Deserialize, Serialize};

use crate::engine::alerts::Alerts;
use crate::engine::watched::Watched;
use crate::model::kinds::Slow;
use crate::model::{Finding, Kind, Run, Status};
use crate::time::{Span, Timestamp};

const WEEK: Span = Span::from_days(7);
const LONG_RUNS_KEPT: usize = 48;

/// The longer runs of the last two weeks, by the wall-clock time they were due, for telling a weekly rhythm.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LongRuns(Vec<(Timestamp, Span)>);

impl LongRuns {
    pub fn longest(&self) -> Span {
        self.0.iter().map(|(_, took)| *took).max().unwrap_or_default()
    }

    fn took(&self, wall: Timestamp) -> Option<Span> {
        self.0.iter().filter(|(due, _)| *due == wall).map(|(_, took)| *took).max()
    }

    fn add(&mut self, wall: Timestamp, took: Span) {
        self.0.retain(|(due, _)| wall - *due <= WEEK * 2);
        self.0.reserve_exact(1);
        self.0.push((wall, took));
        if self.0.len() > LONG_RUNS_KEPT {
            let shortest = self.0.iter().enumerate().min_by_key(|(_, (_, took))| *took).map_or(0, |(index, _)| index);
            self.0.remove(shortest);
        }
    }
}

fn wall_time(watched: &Watched, run: &Run) -> Option<Timestamp> {
    watched.job.cron()?;
    Some(watched.job.zone.local(run.fire?).and_utc().into())
}

pub fn usual_limit(watched: &Watched) -> Option<Span> {
    let baseline = watched.history().baseline()?;
    Some(baseline.scaled(watched.job.rules.slow_factor.unwrap_or(2.0)).max(baseline + watched.job.slow_floor()))
}

fn limit(watched: &Watched, run: &Run) -> Option<Span> {
    let (usual, long_runs) = (usual_limit(watched)?, &watched.state.long_runs);
    let wall = (!long_runs.0.is_empty()).then(|| wall_time(watched, run)).flatten();
    let rhythm = wall.and_then(|wall| long_runs.took(wall - WEEK).min(long_runs.took(wall - WEEK * 2)));
    Some(usual.max(rhythm.unwrap_or_default() * 2))
}

pub fn deadline(watched: &Watched, run: &Run) -> Option<Timestamp> {
    if run.slow || run.across_gap || run.historical { None } else { Some(run.timed_from + limit(watched, run)?) }
}

pub fn on_deadline(watched: &mut Watched, index: usize, alerts: &mut Alerts) {
    watched.state.runs.open[index].slow = true;
    raise(watched, &watched.open_runs()[index], None, alerts);
}

fn raise(watched: &Watched, run: &Run, took: Option<Span>, alerts: &mut Alerts) {
    if let Some((limit, baseline)) = limit(watched, run).zip(watched.history().baseline()) {
        let finding = Finding::Slow(Slow { started: run.started, took, limit, baseline });
        watched.raise(alerts, watched.lane_host(run), finding, watched.context(run.fire, None));
    }
}

/// Called before the run enters the baseline.
pub fn on_measured(watched: &mut Watched, run: &mut Run, took: Span, alerts: &mut Alerts) {
    run.slow = limit(watched, run).is_some_and(|limit| took > limit);
    let (name, host) = (&watched.job.name, watched.lane_host(run));
    if run.slow {
        raise(watched, run, Some(took), alerts);
    } else if let Some(alert) = alerts.get(Kind::Slow, name, host) {
        // The slow run itself counts if only its end was late; its sibling shards do not.
        let is_later = match alert.finding {
            Finding::Slow(Slow { started, .. }) if run.started == started && run.shard.is_none() => true,
            Finding::Slow(Slow { started, .. }) => {
                run.started > started && (run.shard.is_none() || run.fire != alert.context.due)
            }
            _ => true,
        };
        if is_later {
            alerts.resolve(Kind::Slow, name, host);
        }
    }
    let could_matter = took * 2 > usual_limit(watched).unwrap_or(watched.job.slow_floor());
    if let Some(wall) = (could_matter && run.status == Status::Success).then(|| wall_time(watched, run)).flatten() {
        watched.state.long_runs.add(wall, took);
    }
}

//! `failing`: runs fail in a row. Each shard and each listed host is counted apart, and retries count once.

use serde::{Deserialize, Serialize};

use crate::engine::alerts::Alerts;
use crate::engine::ledger::reach;
use crate::engine::watched::Watched;
use crate::model::kinds::Failing;
use crate::model::{Finding, Kind, Name, Run, Status, text};
use crate::time::{Span, Timestamp};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Failures {
    streaks: Vec<Streak>,
    /// When the latest success ended, so that a failure delivered after it does not count.
    recovered: Option<Timestamp>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Streak {
    host: Option<Name>,
    shard: Option<u32>,
    count: u32,
    /// The latest failed attempt, with only an excerpt of its output.
    last: Run,
    /// Until when a retry may start. Meanwhile `last` is not counted.
    retry_by: Option<Timestamp>,
    /// An attempt for the fire time of `last` is in `count`.
    counted: bool,
    /// A run that promises no end has begun since `last`.
    #[serde(default)]
    restarted: bool,
}

impl Failures {
    pub fn longest(&self) -> u32 {
        self.streaks.iter().map(|streak| streak.count).max().unwrap_or(0)
    }

    pub fn retry_deadline(&self) -> Option<Timestamp> {
        self.streaks.iter().filter_map(|streak| streak.retry_by).min()
    }

    pub fn rewind(&mut self, now: Timestamp) {
        self.recovered = self.recovered.min(Some(now));
        for streak in &mut self.streaks {
            (streak.last.started, streak.last.ended) = (streak.last.started.min(now), streak.last.ended.min(Some(now)));
            (streak.last.fire, streak.retry_by) =
                (streak.last.fire.min(Some(now)), streak.retry_by.min(Some(now + Span::MINUTE)));
        }
    }

    /// Whether a run for this fire time or a later one has failed for good.
    pub fn failed_since(&self, fire: Timestamp) -> bool {
        self.streaks.iter().any(|streak| streak.counted && reach(&streak.last) >= fire)
    }
}

fn find(watched: &Watched, run: &Run) -> Option<usize> {
    let streaks = &watched.state.failures.streaks;
    streaks
        .iter()
        .position(|streak| streak.shard == run.shard_index() && streak.host.as_ref() == watched.lane_host(run))
}

/// A run begins while a failure awaits its retry: it is that retry, or the retry is not coming.
pub fn on_start(watched: &mut Watched, run: &mut Run, alerts: &mut Alerts) {
    let Some(index) = find(watched, run).filter(|_| run.status != Status::Locked) else { return };
    let streak = &mut watched.state.failures.streaks[index];
    // Where only starts and failures are logged, the best news is a run that reached the next start without failing.
    let is_next = run.status == Status::Started && run.host == streak.last.host && run.started > streak.last.started;
    if is_next && std::mem::replace(&mut streak.restarted, true) {
        return succeed(watched, run, Some(run.started.min(alerts.now)), alerts);
    }
    if streak.retry_by.is_none() || run.started < streak.last.started {
        return;
    }
    // Some schedulers retry without numbering the attempts.
    let next_fire = watched.job.fire_after(reach(&streak.last)).unwrap_or(Timestamp::MAX);
    if run.attempt == 0 && !run.manual && run.started + Span::SECOND < next_fire {
        run.attempt = streak.last.attempt.max(1) + 1;
    }
    if run.attempt > 1 { watched.state.failures.streaks[index].retry_by = None } else { count(watched, index, alerts) }
}

pub fn on_deadline(watched: &mut Watched, alerts: &mut Alerts) {
    let deadline = watched.state.failures.retry_deadline();
    if let Some(index) = watched.state.failures.streaks.iter().position(|streak| streak.retry_by == deadline) {
        count(watched, index, alerts);
    }
}

pub fn on_end(watched: &mut Watched, run: &Run, alerts: &mut Alerts) {
    // A clock that runs ahead must not make later runs look old.
    let ended = run.ended.map(|ended| ended.min(alerts.now));
    match run.status {
        Status::Success => succeed(watched, run, ended, alerts),
        Status::Failure => {
            let counted_apart = run.shard.is_some() || watched.lane_host(run).is_some();
            if counted_apart || ended >= watched.state.failures.recovered {
                fail(watched, run, ended, alerts);
            }
        }
        _ => {}
    }
}

fn succeed(watched: &mut Watched, run: &Run, ended: Option<Timestamp>, alerts: &mut Alerts) {
    let host = watched.lane_host(run);
    let failures = &mut watched.state.failures;
    failures.recovered = failures.recovered.max(ended);
    if failures.streaks.is_empty() {
        return;
    }
    // A shard that no longer exists will never succeed.
    let covers =
        |shard: Option<u32>| shard.zip(run.shard).is_none_or(|(index, own)| index == own.index || index >= own.total);
    failures
        .streaks
        .retain(|streak| !(streak.host.as_ref() == host && covers(streak.shard) && streak.last.ended <= ended));
    failures.streaks.shrink_to_fit();
    if alerts.get(Kind::Failing, &watched.job.name, host).is_some() {
        let enough = threshold(watched, alerts.now);
        if !watched.state.failures.streaks.iter().any(|streak| streak.host.as_ref() == host && streak.count >= enough) {
            alerts.resolve(Kind::Failing, &watched.job.name, host);
        }
    }
}

fn fail(watched: &mut Watched, run: &Run, ended: Option<Timestamp>, alerts: &mut Alerts) {
    let mut last = Run { ended, ..run.clone() };
    if let Some(details) = &mut last.details {
        (details.message, details.counts) = (text::excerpt(&details.message), Default::default());
    }
    let index = find(watched, run).unwrap_or_else(|| {
        let (host, shard) = (watched.lane_host(run).cloned(), run.shard_index());
        let streaks = &mut watched.state.failures.streaks;
        streaks.reserve_exact(1);
        streaks.push(Streak {
            host,
            shard,
            count: 0,
            last: Run::default(),
            retry_by: None,
            counted: false,
            restarted: false,
        });
        streaks.len() - 1
    });
    // A run outside the schedule is retried only where a scheduler numbers its attempts.
    let is_retried = !run.manual || run.attempt > 0;
    let retries_left = is_retried && run.attempt.max(1) <= watched.job.rules.retries.unwrap_or(0) && !alerts.quiet;
    let retry_by = alerts.now + watched.grace(run.started);
    let retried = watched
        .open_runs()
        .iter()
        .any(|other| other.attempt > run.attempt.max(1) && other.fire == run.fire && other.shard == run.shard);
    let streak = &mut watched.state.failures.streaks[index];
    let same_fire = (run.attempt > 1 || streak.last.attempt > 1 && run.started < streak.last.started)
        && (run.fire.is_none() || streak.last.fire == run.fire);
    if same_fire && run.attempt < streak.last.attempt {
        return;
    }
    (streak.last, streak.counted, streak.restarted) = (last, streak.counted && same_fire, false);
    if retries_left && !streak.counted {
        streak.retry_by = Some(retry_by).filter(|_| !retried);
    } else {
        count(watched, index, alerts);
    }
}

fn count(watched: &mut Watched, index: usize, alerts: &mut Alerts) {
    let streak = &mut watched.state.failures.streaks[index];
    streak.count = streak.count.saturating_add((!streak.counted).into());
    (streak.counted, streak.retry_by) = (true, None);
    let Streak { count, shard, last, .. } = &watched.state.failures.streaks[index];
    if *count >= threshold(watched, alerts.now) {
        let business = last.details.as_ref().is_some_and(|details| details.business_failure);
        let (host, attempts, exit_code) = (last.host.clone(), last.attempt, last.exit_code());
        watched.raise_for(
            alerts,
            last,
            Finding::Failing(Failing { count: *count, host, shard: *shard, attempts, exit_code, business }),
        );
    }
}

/// A nightly job must not fail unheard for three nights.
fn threshold(watched: &Watched, now: Timestamp) -> u32 {
    let by_pace = || if watched.job.usual_gap(now).is_some_and(|gap| gap < Span::HOUR) { 3 } else { 1 };
    watched.job.rules.failures.map_or_else(by_pace, u32::from)
}

//! Runs side by side, in a lane for each pool or host.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::error::Result;
use super::paging::keep_least;
use crate::clock;
use crate::config::Scope;
use crate::engine::JobState;
use crate::model::{Name, Run, Status};
use crate::monitor::{Monitor, RunFilter};
use crate::time::{Span, Timestamp};
use crate::views::JobStatus;

const JOBS_SHOWN: usize = 40;
const RUNS_SHOWN: usize = 2500;

#[derive(Clone, Deserialize, JsonSchema)]
pub struct TimelineQuery {
    /// 30 minutes if left out.
    pub span: Option<Span>,
    /// Now if left out.
    pub until: Option<Timestamp>,
    /// Only this pool's jobs.
    pub pool: Option<Name>,
    /// Only the jobs that last ran on this host.
    pub host: Option<Name>,
}

#[derive(Serialize, JsonSchema)]
pub struct Timeline {
    /// Later than was asked for, if there were too many runs.
    pub from: Timestamp,
    pub until: Timestamp,
    /// Pools first. A job with no pool is in its host's lane.
    pub lanes: Vec<Lane>,
    /// Jobs that are left out. Those with alerts, and their pools' other jobs, come first.
    pub more_jobs: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct Lane {
    pub pool: Option<Name>,
    pub host: Option<Name>,
    /// The pool's threads.
    pub size: Option<u32>,
    pub jobs: BTreeMap<Name, Vec<Bar>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Bar {
    pub scheduled_at: Option<Timestamp>,
    /// Null for a run that is due and has not started.
    pub started_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
    pub status: Option<Status>,
    pub slow: bool,
}

pub async fn get(monitor: &Monitor, caller: &Caller, query: &TimelineQuery) -> Result<Timeline> {
    caller.require(Scope::Read)?;
    let now = clock::now();
    let until = query.until.map_or(now, |until| until.min(now));
    let from = until - query.span.unwrap_or(Span::from_mins(30)).clamp(Span::SECOND * 10, Span::DAY * 7);
    let mut lanes: BTreeMap<(bool, Option<Name>, Option<Name>), Lane> = BTreeMap::new();
    let mut add = |pool: &Option<Name>, host: Option<Name>, job: &Name, bar| {
        let empty = || Lane { pool: pool.clone(), host: host.clone(), size: None, jobs: BTreeMap::new() };
        lanes
            .entry((pool.is_none(), pool.clone(), host.clone()))
            .or_insert_with(empty)
            .jobs
            .entry(job.clone())
            .or_default()
            .push(bar);
    };
    let (pools, more_jobs) = {
        let live = monitor.live();
        let fits = |wanted: &Option<Name>, own: Option<&Name>| wanted.is_none() || wanted.as_ref() == own;
        let wanted =
            |it: &&JobState| fits(&query.pool, it.job.rules.pool.as_ref()) && fits(&query.host, it.last_host());
        let troubled = live.engine.open_alerts().filter_map(|alert| alert.subject.pool.as_ref());
        let troubled: Vec<&Name> = troubled.take(JOBS_SHOWN).collect();
        let rank = |it: &JobState| {
            let pool = it.job.rules.pool.as_ref();
            (
                !pool.is_some_and(|pool| troubled.contains(&pool)),
                JobStatus::of(&live.engine, it).min(JobStatus::Ok),
                pool.is_none(),
            )
        };
        let mut jobs: Vec<_> = live.engine.jobs().filter(wanted).map(|it| (rank(it), it)).collect();
        let more_jobs = jobs.len().saturating_sub(JOBS_SHOWN);
        keep_least(&mut jobs, JOBS_SHOWN, |(rank, it)| (*rank, &it.job.rules.pool, &it.job.name));
        for (_, watched) in &jobs {
            if let Some(due) = watched.overdue_since(now).filter(|due| *due < until) {
                let bar = Bar { scheduled_at: Some(due), started_at: None, ended_at: None, status: None, slow: false };
                add(&watched.job.rules.pool, watched.last_host().cloned(), &watched.job.name, bar);
            }
        }
        (
            jobs.iter().map(|(_, it)| (it.job.name.clone(), it.job.rules.pool.clone())).collect::<BTreeMap<_, _>>(),
            more_jobs,
        )
    };
    // A run that began some while before may still be holding a thread.
    let filter = RunFilter {
        jobs: &Vec::from_iter(pools.keys().cloned()),
        until,
        after: None,
        since: from - Span::HOUR * 6,
        limit: RUNS_SHOWN,
    };
    let runs = monitor.runs(filter).await?;
    let from = runs
        .last()
        .filter(|_| runs.len() == RUNS_SHOWN)
        .map_or(from, |(_, run)| run.started.clamp(from, until - Span::SECOND));
    let end = |run: &Run| run.ended.or((run.status == Status::Started).then_some(run.started));
    for (job, run) in
        runs.into_iter().rev().filter(|(_, run)| run.started <= until && end(run).is_none_or(|end| end >= from))
    {
        let bar = Bar {
            scheduled_at: run.fire,
            started_at: Some(run.started),
            ended_at: end(&run),
            status: Some(run.status),
            slow: run.slow,
        };
        add(&pools[&job], run.host, &job, bar);
    }
    let mut lanes: Vec<Lane> = lanes.into_values().collect();
    let live = monitor.live();
    for lane in lanes.iter_mut().filter(|lane| lane.pool.is_some()) {
        lane.size = live
            .engine
            .pools()
            .find(|pool| Some(&pool.name) == lane.pool.as_ref() && pool.host == lane.host)
            .and_then(|pool| pool.size);
    }
    Ok(Timeline { from, until, lanes, more_jobs })
}

//! Reading jobs and their runs.

use axum::Json;
use axum::extract::{Path, State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApiError, Limit, Params};
use crate::clock;
use crate::engine::Watched;
use crate::monitor::Monitor;
use crate::store::RunFilter;
use crate::time::Timestamp;
use crate::views::{JobState, JobView, RunView};

/// Fits a job if each word is in its name, owner, pool, host, description or labels, in any letter case.
pub struct Search(Vec<regex::Regex>);

impl Search {
    pub fn new(words: &str) -> Self {
        let pattern = |word| regex::RegexBuilder::new(&regex::escape(word)).case_insensitive(true).build().ok();
        Self(words.split_whitespace().take(8).filter_map(pattern).collect())
    }

    pub fn fits(&self, watched: &Watched) -> bool {
        let rules = &watched.job.rules;
        self.0.iter().all(|word| {
            let names = [Some(&watched.job.name), rules.owner.as_ref(), rules.pool.as_ref(), watched.last_host()];
            names
                .into_iter()
                .flatten()
                .map(|name| name.as_str())
                .chain(rules.description.as_deref())
                .any(|text| word.is_match(text))
                || rules.labels.iter().flatten().any(|(key, value)| word.is_match(&format!("{key}={value}")))
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct JobsQuery {
    /// Words to find in the name, owner, pool, host, description or labels.
    #[serde(default)]
    q: String,
    state: Option<JobState>,
    #[serde(default)]
    limit: Limit,
    /// The `next` of the page before.
    #[serde(default)]
    cursor: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Jobs {
    /// By name.
    jobs: Vec<JobView>,
    /// Pass it as `cursor` for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

pub async fn list(State(monitor): State<Monitor>, Params(query): Params<JobsQuery>) -> Json<Jobs> {
    let (search, live, now) = (Search::new(&query.q), monitor.live(), clock::now());
    let wanted = |watched: &&Watched| {
        watched.job.name.as_str() > query.cursor.as_str()
            && query.state.is_none_or(|state| state == JobState::of(&live.engine, watched))
            && search.fits(watched)
    };
    let mut jobs: Vec<&Watched> = live.engine.jobs().filter(wanted).collect();
    keep_least(&mut jobs, query.limit.get() + 1, |watched| &watched.job.name);
    let next = query.limit.page(&mut jobs, |watched| watched.job.name.to_string());
    Json(Jobs { jobs: jobs.into_iter().map(|watched| JobView::new(&live.engine, watched, now)).collect(), next })
}

/// Sorts only what a page needs, since events wait meanwhile.
pub fn keep_least<T, K: Ord>(items: &mut Vec<T>, count: usize, key: impl Fn(&T) -> K) {
    if count < items.len() {
        items.select_nth_unstable_by_key(count, &key);
        items.truncate(count);
    }
    items.sort_unstable_by_key(key);
}

pub(super) fn must_exist(monitor: &Monitor, name: &str) -> Result<(), ApiError> {
    let engine = &monitor.live().engine;
    engine.job(name).map(drop).ok_or_else(|| ApiError::no_job(engine, name))
}

pub async fn one(State(monitor): State<Monitor>, Path(name): Path<String>) -> Result<Json<JobView>, ApiError> {
    let live = monitor.live();
    let watched = live.engine.job(&name).ok_or_else(|| ApiError::no_job(&live.engine, &name))?;
    Ok(Json(JobView::new(&live.engine, watched, clock::now())))
}

#[derive(Deserialize, JsonSchema)]
pub struct RunsQuery {
    #[serde(default)]
    pub limit: Limit,
    /// The `next` of the page before.
    pub cursor: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct Runs {
    /// The latest to arrive first.
    pub runs: Vec<RunView>,
    /// Pass it as `cursor` for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

pub async fn runs(
    State(monitor): State<Monitor>,
    Path(name): Path<String>,
    Params(query): Params<RunsQuery>,
) -> Result<Json<Runs>, ApiError> {
    let filter = RunFilter {
        jobs: &[name.as_str().into()],
        before: query.cursor.unwrap_or(u64::MAX),
        since: Timestamp::MIN,
        limit: query.limit.get() + 1,
    };
    must_exist(&monitor, &name)?;
    let mut runs = monitor.runs(filter).await?;
    let next = query.limit.page(&mut runs, |(_, run)| run.id.to_string());
    Ok(Json(Runs { runs: runs.into_iter().map(|(_, run)| run.into()).collect(), next }))
}

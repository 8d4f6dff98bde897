//! Reading jobs and their runs.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Path, Query, State};
use serde::{Deserialize, Serialize};

use super::{ApiError, Limit};
use crate::clock;
use crate::engine::Watched;
use crate::model::{Control, Name};
use crate::monitor::Monitor;
use crate::time::Timestamp;
use crate::views::{JobView, RunView};

#[derive(Deserialize)]
pub struct JobsQuery {
    #[serde(default)]
    limit: Limit,
    /// The `next` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Jobs {
    pub jobs: Vec<JobView>,
    /// Pass it as `cursor` for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

pub async fn list(
    State(monitor): State<Monitor>,
    query: Result<Query<JobsQuery>, QueryRejection>,
) -> Result<Json<Jobs>, ApiError> {
    let Query(JobsQuery { limit, cursor }) = query?;
    let (live, now, after) = (monitor.live(), clock::now(), cursor.unwrap_or_default());
    let mut jobs: Vec<&Watched> =
        live.engine.jobs().filter(|watched| watched.job.name.as_str() > after.as_str()).collect();
    jobs.sort_unstable_by_key(|watched| &watched.job.name);
    let next = limit.page(&mut jobs, |watched| watched.job.name.to_string());
    Ok(Json(Jobs { jobs: jobs.into_iter().map(|watched| JobView::new(&live.engine, watched, now)).collect(), next }))
}

pub async fn one(State(monitor): State<Monitor>, Path(name): Path<String>) -> Result<Json<JobView>, ApiError> {
    let live = monitor.live();
    let watched = live.engine.job(&name).ok_or_else(|| ApiError::missing("job", &name))?;
    Ok(Json(JobView::new(&live.engine, watched, clock::now())))
}

#[derive(Deserialize)]
pub struct RunsQuery {
    #[serde(default)]
    limit: Limit,
    /// The `next` of the page before.
    cursor: Option<u64>,
}

#[derive(Serialize, Deserialize)]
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
    query: Result<Query<RunsQuery>, QueryRejection>,
) -> Result<Json<Runs>, ApiError> {
    let Query(RunsQuery { limit, cursor }) = query?;
    let filter = crate::store::RunFilter {
        job: &name,
        before: cursor.unwrap_or(u64::MAX),
        since: Timestamp::MIN,
        limit: limit.get() + 1,
    };
    let mut runs = monitor.runs(filter).await?.ok_or_else(|| ApiError::missing("job", &name))?;
    let next = limit.page(&mut runs, |run| run.id.to_string());
    Ok(Json(Runs { runs: runs.into_iter().map(Into::into).collect(), next }))
}

async fn command(monitor: Monitor, name: String, control: fn(Name) -> Control) -> Result<Json<JobView>, ApiError> {
    monitor.live().engine.job(&name).ok_or_else(|| ApiError::missing("job", &name))?;
    monitor.control(control(name.as_str().into())).await?;
    one(State(monitor), Path(name)).await
}

pub async fn pause(State(monitor): State<Monitor>, Path(name): Path<String>) -> Result<Json<JobView>, ApiError> {
    command(monitor, name, Control::Pause).await
}

pub async fn resume(State(monitor): State<Monitor>, Path(name): Path<String>) -> Result<Json<JobView>, ApiError> {
    command(monitor, name, Control::Resume).await
}

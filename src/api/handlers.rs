//! Each turns a request into one call of the service, and its outcome into JSON.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;

use super::error::ApiError;
use super::extract::{Body, Params};
use crate::model::JobSettings;
use crate::monitor::Monitor;
use crate::service::Caller;
use crate::service::alerts::{self, AlertDetail, Alerts, AlertsQuery};
use crate::service::editing::{self, NewName};
use crate::service::hosts::{self, Hosts};
use crate::service::instances::{self, Instances, InstancesQuery};
use crate::service::jobs::{self, Jobs, JobsQuery};
use crate::service::runs::{self, Runs, RunsQuery};
use crate::service::schedules::{self, Preview, PreviewQuery};
use crate::service::silences::{self, NewSilence, Silences};
use crate::service::stats::{self, Stats, StatsQuery};
use crate::service::status::{self, Sources};
use crate::service::timeline::{self, Timeline, TimelineQuery};
use crate::views::{JobView, SilenceView};

type Answer<T> = Result<Json<T>, ApiError>;
type AnswerWithStatus<T> = Result<(StatusCode, Json<T>), ApiError>;
type NoAnswer = Result<StatusCode, ApiError>;

pub async fn list_jobs(monitor: State<Monitor>, caller: Caller, Params(query): Params<JobsQuery>) -> Answer<Jobs> {
    Ok(Json(jobs::list(&monitor, &caller, &query)?))
}

pub async fn get_job(monitor: State<Monitor>, caller: Caller, name: Path<String>) -> Answer<JobView> {
    Ok(Json(jobs::get(&monitor, &caller, &name)?))
}

pub async fn list_runs(
    monitor: State<Monitor>,
    caller: Caller,
    name: Path<String>,
    Params(query): Params<RunsQuery>,
) -> Answer<Runs> {
    Ok(Json(runs::list(&monitor, &caller, &name, &query).await?))
}

pub async fn get_stats(
    monitor: State<Monitor>,
    caller: Caller,
    name: Path<String>,
    Params(query): Params<StatsQuery>,
) -> Answer<Stats> {
    Ok(Json(stats::get(&monitor, &caller, &name, &query).await?))
}

pub async fn save_job(
    monitor: State<Monitor>,
    caller: Caller,
    name: Path<String>,
    Body(settings): Body<JobSettings>,
) -> AnswerWithStatus<JobView> {
    let saved = editing::save(&monitor, &caller, &name, settings).await?;
    Ok((if saved.is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(saved.job)))
}

pub async fn remove_job(monitor: State<Monitor>, caller: Caller, name: Path<String>) -> NoAnswer {
    editing::remove(&monitor, &caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn rename_job(
    monitor: State<Monitor>,
    caller: Caller,
    name: Path<String>,
    Body(new): Body<NewName>,
) -> Answer<JobView> {
    Ok(Json(editing::rename(&monitor, &caller, &name, &new.to).await?))
}

pub async fn pause(monitor: State<Monitor>, caller: Caller, name: Path<String>) -> Answer<JobView> {
    Ok(Json(editing::set_paused(&monitor, &caller, &name, true).await?))
}

pub async fn resume(monitor: State<Monitor>, caller: Caller, name: Path<String>) -> Answer<JobView> {
    Ok(Json(editing::set_paused(&monitor, &caller, &name, false).await?))
}

pub async fn rerun(monitor: State<Monitor>, caller: Caller, name: Path<String>) -> NoAnswer {
    editing::rerun(&monitor, &caller, &name).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn preview(monitor: State<Monitor>, caller: Caller, Params(query): Params<PreviewQuery>) -> Answer<Preview> {
    Ok(Json(schedules::preview(&monitor, &caller, query.into())?))
}

pub async fn list_alerts(
    monitor: State<Monitor>,
    caller: Caller,
    Params(query): Params<AlertsQuery>,
) -> Answer<Alerts> {
    Ok(Json(alerts::list(&monitor, &caller, query).await?))
}

pub async fn get_alert(monitor: State<Monitor>, caller: Caller, id: Path<String>) -> Answer<AlertDetail> {
    Ok(Json(alerts::get(&monitor, &caller, &id).await?))
}

pub async fn acknowledge(monitor: State<Monitor>, caller: Caller, id: Path<String>) -> Answer<AlertDetail> {
    Ok(Json(alerts::acknowledge(&monitor, &caller, &id).await?))
}

pub async fn list_silences(monitor: State<Monitor>, caller: Caller) -> Answer<Silences> {
    Ok(Json(silences::list(&monitor, &caller)?))
}

pub async fn add_silence(
    monitor: State<Monitor>,
    caller: Caller,
    Body(new): Body<NewSilence>,
) -> AnswerWithStatus<SilenceView> {
    Ok((StatusCode::CREATED, Json(silences::add(&monitor, &caller, new).await?)))
}

pub async fn end_silence(monitor: State<Monitor>, caller: Caller, id: Path<String>) -> NoAnswer {
    silences::end(&monitor, &caller, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn get_timeline(
    monitor: State<Monitor>,
    caller: Caller,
    Params(query): Params<TimelineQuery>,
) -> Answer<Timeline> {
    Ok(Json(timeline::get(&monitor, &caller, &query).await?))
}

pub async fn list_hosts(monitor: State<Monitor>, caller: Caller) -> Answer<Hosts> {
    Ok(Json(hosts::list(&monitor, &caller)?))
}

pub async fn list_instances(
    monitor: State<Monitor>,
    caller: Caller,
    Params(query): Params<InstancesQuery>,
) -> Answer<Instances> {
    Ok(Json(instances::list(&monitor, &caller, &query)?))
}

pub async fn list_sources(monitor: State<Monitor>, caller: Caller) -> Answer<Sources> {
    Ok(Json(status::sources(&monitor, &caller).await?))
}

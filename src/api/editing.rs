//! Changing jobs: pausing, adding, editing, removing and running again.

use std::time::Duration;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApiError, Body, Params, jobs};
use crate::model::{Control, Job, JobSettings, Name, limits};
use crate::monitor::Monitor;
use crate::schedule::{Dialect, Zone};
use crate::secret::Secret;
use crate::time::{Span, Timestamp};
use crate::views::JobView;
use crate::{clock, outbound};

async fn command(monitor: Monitor, name: String, control: fn(Name) -> Control) -> Result<Json<JobView>, ApiError> {
    super::jobs::must_exist(&monitor, &name)?;
    monitor.control(control(name.as_str().into())).await?;
    jobs::one(State(monitor), Path(name)).await
}

pub async fn pause(State(monitor): State<Monitor>, Path(name): Path<String>) -> Result<Json<JobView>, ApiError> {
    command(monitor, name, Control::Pause).await
}

pub async fn resume(State(monitor): State<Monitor>, Path(name): Path<String>) -> Result<Json<JobView>, ApiError> {
    command(monitor, name, Control::Resume).await
}

/// Whether the job exists. One that the config file or a polled scheduler owns is refused.
fn check_editable(monitor: &Monitor, name: &str) -> Result<bool, ApiError> {
    match monitor.live().engine.job(name) {
        Some(watched) if !watched.is_editable() => {
            let owner = if watched.is_configured() { "the config file" } else { "its scheduler" };
            Err(ApiError::new(StatusCode::CONFLICT, format!("`{name}` is defined by {owner}: change it there")))
        }
        found => Ok(found.is_some()),
    }
}

pub async fn put(
    State(monitor): State<Monitor>,
    Path(name): Path<String>,
    Body(settings): Body<JobSettings>,
) -> Result<(StatusCode, Json<JobView>), ApiError> {
    let (name, config) = (Name::from(name.trim()), monitor.config());
    limits::check_name(&name).map_err(|problem| ApiError::bad(format!("name: {problem}")))?;
    if settings.rerun_url.is_some() || settings.uuid.is_some() {
        return Err(ApiError::bad("only the config file can set `rerun_url` and `uuid`"));
    }
    if let Some(unknown) = settings.notify.iter().flatten().find(|receiver| config.receiver(receiver).is_none()) {
        return Err(ApiError::bad(format!("notify: there is no receiver `{unknown}`")));
    }
    config.plan.job(&name, Some(&settings)).map_err(|bad| ApiError::bad(bad.to_string()))?;
    let existed = check_editable(&monitor, &name)?;
    if !existed && monitor.job_count() >= limits::JOBS {
        return Err(ApiError::bad(format!("there are already the limit of {} jobs: remove some", limits::JOBS)));
    }
    monitor.control(Control::Define(name.clone(), JobSettings { name: None, ..settings }.into())).await?;
    Ok((
        if existed { StatusCode::OK } else { StatusCode::CREATED },
        jobs::one(State(monitor), Path(name.into())).await?,
    ))
}

pub async fn remove(State(monitor): State<Monitor>, Path(name): Path<String>) -> Result<StatusCode, ApiError> {
    if !check_editable(&monitor, &name)? {
        return Err(ApiError::missing("job", name));
    }
    monitor.control(Control::Remove(name.into())).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn rerun(State(monitor): State<Monitor>, Path(name): Path<String>) -> Result<StatusCode, ApiError> {
    let url =
        monitor.live().engine.job(&name).ok_or_else(|| ApiError::missing("job", &name))?.job.rules.rerun_url.clone();
    let url = url.and_then(|url| Secret::from(&*url).http_url().ok());
    let url =
        url.ok_or_else(|| ApiError::new(StatusCode::CONFLICT, "the config file gives this job no `rerun_url`"))?;
    let call = async {
        outbound::builder(&url)
            .build()?
            .post(url)
            .json(&serde_json::json!({"job": name}))
            .timeout(Duration::from_secs(15))
            .send()
            .await
    };
    let problem = match call.await {
        Ok(answer) if answer.status().is_success() => return Ok(StatusCode::NO_CONTENT),
        Ok(answer) => format!("its `rerun_url` answered {}", answer.status()),
        Err(cause) => format!(
            "its `rerun_url` gave no answer ({}), so check whether it runs before trying again",
            outbound::describe(cause)
        ),
    };
    Err(ApiError::new(StatusCode::BAD_GATEWAY, problem))
}

#[derive(Deserialize, JsonSchema)]
pub struct PreviewQuery {
    cron: Option<Name>,
    dialect: Option<Dialect>,
    timezone: Option<Zone>,
    every: Option<Span>,
    fixed_delay: Option<Span>,
}

#[derive(Serialize, JsonSchema)]
pub struct Preview {
    pub description: String,
    pub timezone: Zone,
    /// The next five fire times.
    pub next: Vec<Timestamp>,
    pub warnings: Vec<String>,
}

impl Preview {
    pub fn of(monitor: &Monitor, settings: JobSettings) -> Result<Self, ApiError> {
        let (plan, now) = (&monitor.config().plan, clock::now());
        let job = Job::new(Name::default(), settings.over(&plan.defaults), &plan.zone)
            .map_err(|bad| ApiError::bad(bad.to_string()))?;
        Ok(Self {
            description: job.schedule.as_ref().map_or("no schedule, so it is never missed".into(), |it| it.describe()),
            next: std::iter::successors(job.fire_after(now), |fire| job.fire_after(*fire)).take(5).collect(),
            warnings: job.cron().map(|cron| cron.warnings(now)).unwrap_or_default(),
            timezone: job.zone,
        })
    }
}

pub async fn preview(
    State(monitor): State<Monitor>,
    Params(query): Params<PreviewQuery>,
) -> Result<Json<Preview>, ApiError> {
    let PreviewQuery { cron, dialect, timezone, every, fixed_delay } = query;
    Preview::of(&monitor, JobSettings { cron, dialect, timezone, every, fixed_delay, ..JobSettings::default() })
        .map(Json)
}

//! Changing jobs: pausing, adding, editing, renaming, removing and running again.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::error::{Error, ErrorKind, Result};
use super::jobs::{self, find};
use super::places::Places;
use crate::config::{Config, Scope, settings};
use crate::engine::{Declarer, Engine, JobState};
use crate::model::{Control, JobSettings, Name, limits};
use crate::monitor::Monitor;
use crate::outbound;
use crate::secret::Secret;
use crate::views::JobView;

pub async fn set_paused(monitor: &Monitor, caller: &Caller, name: &str, paused: bool) -> Result<JobView> {
    caller.require(Scope::Admin)?;
    find(&monitor.live().engine, name)?;
    monitor.control(if paused { Control::Pause(name.into()) } else { Control::Resume(name.into()) }).await?;
    jobs::get(monitor, caller, name)
}

fn require_editable(job: &JobState) -> Result<()> {
    if job.is_editable() {
        return Ok(());
    }
    let owner = match job.application() {
        Some(application) if !job.is_configured() => format!("the application `{application}`"),
        _ => "the config file".into(),
    };
    Err(Error::conflict(format!("`{}` is defined by {owner}: change it there", job.job.name)))
}

fn check_settings(config: &Config, name: &Name, given: &JobSettings) -> Result<()> {
    limits::check_name(name).map_err(|problem| Error::invalid(format!("name: {problem}")))?;
    settings::check_sent(&config.plan, name, given).map_err(|bad| Error::invalid(bad.to_string()))
}

pub struct Saved {
    pub job: JobView,
    pub is_new: bool,
}

/// Adds a job, or replaces the settings that were saved for it.
pub async fn save(monitor: &Monitor, caller: &Caller, name: &str, settings: JobSettings) -> Result<Saved> {
    caller.require(Scope::Admin)?;
    let (name, settings) = (Name::from(name.trim()), JobSettings { name: None, ..settings });
    check_settings(&monitor.config(), &name, &settings)?;
    let is_new = monitor.live().engine.job(&name).map(require_editable).transpose()?.is_none();
    let mut places = Places::new(monitor, 1);
    places.take("name", &name, caller.sender())?;
    monitor.control(Control::Define(name.clone(), settings.into())).await?;
    Ok(Saved { job: jobs::get(monitor, caller, &name)?, is_new })
}

/// As [`save`], but never in place of a job that exists.
pub async fn add(monitor: &Monitor, caller: &Caller, name: &str, settings: JobSettings) -> Result<Saved> {
    caller.require(Scope::Admin)?;
    if monitor.live().engine.job(name.trim()).is_some() {
        return Err(Error::invalid(format!("there is already a job `{}`: edit it from its page", name.trim())));
    }
    save(monitor, caller, name, settings).await
}

/// Whoever still declares the job would bring it straight back.
fn require_undeclared(engine: &Engine, name: &str) -> Result<()> {
    let declarer = match engine.declarer(find(engine, name)?) {
        None => return Ok(()),
        Some(Declarer::ConfigFile) => "the config file".into(),
        Some(Declarer::Application(application)) => format!("a live instance of `{application}`"),
    };
    Err(Error::conflict(format!("`{name}` is still declared by {declarer}: change it there first")))
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewName {
    /// If this job exists, it takes over the history and the baseline.
    pub to: String,
}

pub async fn rename(monitor: &Monitor, caller: &Caller, from: &str, to: &str) -> Result<JobView> {
    caller.require(Scope::Admin)?;
    let to = to.trim();
    limits::check_name(to).map_err(|problem| Error::invalid(format!("the new name {problem}")))?;
    if to == from {
        return Err(Error::invalid(format!("`{to}` is its name already: give another")));
    }
    require_undeclared(&monitor.live().engine, from)?;
    monitor.control(Control::Rename { from: from.into(), to: to.into() }).await?;
    jobs::get(monitor, caller, to)
}

/// Forgets a job with its history.
pub async fn remove(monitor: &Monitor, caller: &Caller, name: &str) -> Result<()> {
    caller.require(Scope::Admin)?;
    require_undeclared(&monitor.live().engine, name)?;
    Ok(monitor.control(Control::Remove(name.into())).await?)
}

pub async fn rerun(monitor: &Monitor, caller: &Caller, name: &str) -> Result<()> {
    caller.require(Scope::Admin)?;
    let url = find(&monitor.live().engine, name)?.job.rules.rerun_url.clone();
    let url = url.and_then(|url| Secret::from(&*url).http_url().ok());
    let url = url.ok_or_else(|| Error::conflict("the config file gives this job no `rerun_url`"))?;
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
        Ok(answer) if answer.status().is_success() => return Ok(()),
        Ok(answer) => format!("its `rerun_url` answered {}", answer.status()),
        Err(cause) => format!(
            "its `rerun_url` gave no answer ({}), so check whether it runs before trying again",
            outbound::describe(cause)
        ),
    };
    Err(Error::new(ErrorKind::Upstream, problem))
}

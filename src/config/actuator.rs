//! The settings of an `actuator` source.

use reqwest::header::HeaderValue;
use serde::Deserialize;

use crate::model::{Name, limits};
use crate::schedule::Zone;
use crate::secret::Secret;

#[derive(Clone, Debug, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Actuator {
    /// The base of the endpoints, which usually ends in `/actuator`.
    pub url: Secret,
    /// The whole value of the `Authorization` header.
    pub authorization: Option<Secret>,
    pub username: Option<String>,
    pub password: Option<Secret>,
    /// The zone of its cron expressions, which Actuator does not reveal.
    pub timezone: Option<Zone>,
    /// The URL's host and port if left out.
    pub host: Option<Name>,
    /// The same for replicas, which share their jobs. Found from its metrics if left out. If given, it also goes before its pools' names.
    pub application: Option<Name>,
    /// The bean that runs the jobs.
    #[serde(default = "default_scheduler")]
    pub scheduler: Name,
}

fn default_scheduler() -> Name {
    "taskScheduler".into()
}

impl Actuator {
    pub fn host(&self) -> Name {
        let of_url = || {
            let url = self.url.http_url().ok()?;
            Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?).into())
        };
        self.host.clone().or_else(of_url).unwrap_or_default()
    }

    pub fn pool(&self, bean: &str) -> Name {
        self.application.as_ref().map_or_else(|| bean.into(), |application| format!("{application}/{bean}").into())
    }

    pub(super) fn check(&self) -> Result<(), (&'static str, String)> {
        self.url.http_url().map_err(|message| ("actuator.url", message))?;
        limits::check_name(&self.host()).map_err(|message| ("actuator.host", message))?;
        limits::check_name(&self.scheduler).map_err(|message| ("actuator.scheduler", message))?;
        if let Some(application) = &self.application {
            limits::check_name(application).map_err(|message| ("actuator.application", message))?;
        }
        limits::check_name(&self.pool(&self.scheduler)).map_err(|message| ("actuator.application", message))?;
        match (&self.authorization, &self.username, &self.password) {
            (Some(_), Some(_), _) => Err(("actuator.authorization", "give either this or `username`".into())),
            (_, None, Some(_)) => Err(("actuator.password", "has no `username`: add one".into())),
            (Some(header), ..) if HeaderValue::from_str(header.expose().trim()).is_err() => {
                Err(("actuator.authorization", "must be one line, such as `Bearer TOKEN`".into()))
            }
            _ => Ok(()),
        }
    }
}

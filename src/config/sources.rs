//! The `sources` section: schedulers that are polled.

use schemars::JsonSchema;
use serde::Deserialize;

use super::actuator::Actuator;
use super::xxl_job::XxlJob;
use crate::model::Name;
use crate::time::Span;

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub name: Name,
    /// The time between polls.
    #[serde(default = "default_interval")]
    pub interval: Span,
    #[serde(rename = "xxl-job", alias = "xxl_job")]
    pub xxl_job: Option<XxlJob>,
    pub actuator: Option<Actuator>,
}

fn default_interval() -> Span {
    Span::from_secs(5)
}

impl Source {
    /// An error gives the key at fault.
    pub(super) fn check(&self) -> Result<(), (&'static str, String)> {
        if self.interval < Span::from_millis(100) {
            return Err(("interval", "must be 100ms or more".into()));
        }
        if let Some(xxl_job) = &self.xxl_job {
            xxl_job.connect_options().map_err(|problem| ("xxl-job", problem))?;
        }
        if self.actuator.is_some() == self.xxl_job.is_some() {
            return Err(("", "give exactly one of `actuator` and `xxl-job`".into()));
        }
        self.actuator.as_ref().map_or(Ok(()), Actuator::check)
    }
}

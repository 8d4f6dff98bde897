//! The `sources` section: schedulers that are polled.

use serde::Deserialize;

use super::actuator::Actuator;
use crate::model::Name;
use crate::time::Span;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub name: Name,
    /// The time between polls.
    #[serde(default = "default_interval")]
    pub interval: Span,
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
        self.actuator.as_ref().map_or(Ok(()), Actuator::check)?;
        Ok(())
    }
}

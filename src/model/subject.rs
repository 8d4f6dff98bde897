//! What an alert is about.

use serde::{Deserialize, Serialize};

use super::Name;

/// What an alert is about. One alert of each kind can be open for it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Subject {
    pub job: Option<Name>,
    pub host: Option<Name>,
    pub pool: Option<Name>,
    pub source: Option<Name>,
    pub receiver: Option<Name>,
}

impl Subject {
    pub fn host(host: &Name) -> Self {
        Self { host: Some(host.clone()), ..Self::default() }
    }

    pub fn source(source: &Name) -> Self {
        Self { source: Some(source.clone()), ..Self::default() }
    }

    /// The most specific name.
    pub fn name(&self) -> &str {
        [&self.job, &self.pool, &self.source, &self.receiver, &self.host]
            .into_iter()
            .find_map(Option::as_deref)
            .unwrap_or("tickwatch")
    }
}

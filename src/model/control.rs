//! What a person can ask of tickwatch, and how alerts are picked out for it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Kind, Name, Registration, Severity, text};
use crate::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Control {
    Silence(Box<Silence>),
    EndSilence(Name),
    /// By the alert's id.
    Acknowledge(u64),
    Pause(Name),
    Resume(Name),
    /// Adds a job, or replaces what it had registered.
    Define(Name, Registration),
    /// Forgets a job with its history.
    Remove(Name),
    /// If a job is called `to` already, it takes over the history and the baseline.
    Rename {
        from: Name,
        to: Name,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Silence {
    pub id: Name,
    pub matcher: Matcher,
    pub from: Timestamp,
    pub until: Timestamp,
    pub reason: String,
}

/// Fits an alert if every key that is given has a value that fits. In names, `*` is any text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Matcher {
    pub job: Vec<Name>,
    pub owner: Vec<Name>,
    pub labels: BTreeMap<Name, Name>,
    /// The alert's host, or where its job last ran.
    pub host: Vec<Name>,
    pub pool: Vec<Name>,
    pub source: Vec<Name>,
    pub kind: Vec<Kind>,
    pub severity: Vec<Severity>,
}

/// What an alert is about, as far as a matcher looks.
#[derive(Clone, Copy, Default)]
pub struct Target<'a> {
    pub job: Option<&'a Name>,
    pub owner: Option<&'a Name>,
    pub labels: Option<&'a BTreeMap<Name, Name>>,
    pub host: Option<&'a Name>,
    pub pool: Option<&'a Name>,
    pub source: Option<&'a Name>,
}

impl Matcher {
    pub fn fits_sort(&self, kind: Kind, severity: Severity) -> bool {
        (self.kind.is_empty() || self.kind.contains(&kind))
            && (self.severity.is_empty() || self.severity.contains(&severity))
    }

    pub fn fits_target(&self, target: Target) -> bool {
        let fits = |patterns: &[Name], value: Option<&Name>| {
            patterns.is_empty() || value.is_some_and(|value| patterns.iter().any(|pattern| text::fits(pattern, value)))
        };
        let has_label =
            |(key, pattern)| fits(std::slice::from_ref(pattern), target.labels.and_then(|all| all.get::<Name>(key)));
        fits(&self.job, target.job)
            && fits(&self.owner, target.owner)
            && fits(&self.host, target.host)
            && fits(&self.pool, target.pool)
            && fits(&self.source, target.source)
            && self.labels.iter().all(has_label)
    }
}

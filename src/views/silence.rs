use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::{Matcher, Name, Silence};
use crate::time::Timestamp;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SilenceView {
    pub id: Name,
    /// It has not ended.
    pub active: bool,
    #[serde(rename = "match")]
    pub matcher: Matcher,
    pub from: Timestamp,
    pub until: Timestamp,
    pub reason: String,
}

impl SilenceView {
    pub fn new(silence: &Silence, now: Timestamp) -> Self {
        let Silence { id, matcher, from, until, reason } = silence.clone();
        Self { id, active: now < until, matcher, from, until, reason }
    }

    /// `job=billing.* kind=slow`.
    pub fn scope(&self) -> String {
        let Matcher { job, owner, labels, host, pool, source, kind, severity } = &self.matcher;
        let names = [("job", job), ("owner", owner), ("host", host), ("pool", pool), ("source", source)];
        let names =
            names.into_iter().flat_map(|(key, values)| values.iter().map(move |value| format!("{key}={value}")));
        let sorts =
            kind.iter().map(|it| format!("kind={it}")).chain(severity.iter().map(|it| format!("severity={it}")));
        names
            .chain(labels.iter().map(|(key, value)| format!("{key}={value}")))
            .chain(sorts)
            .collect::<Vec<_>>()
            .join(" ")
    }
}

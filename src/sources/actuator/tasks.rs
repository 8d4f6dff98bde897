//! The answer of `/scheduledtasks`.

use serde::Deserialize;
use serde_json::Value;

use super::names;
use crate::model::{JobSettings, Name, limits};
use crate::schedule::Dialect;
use crate::time::{Span, Timestamp};

const LONGEST: Span = Span::from_days(3650);

/// One schedule of one method.
pub struct Task {
    pub job: Name,
    /// Only the fields of a schedule are set.
    pub schedule: JobSettings,
    /// From Boot 3.4. Absent while it runs or is overdue.
    pub next: Option<Timestamp>,
    /// From Boot 3.4.
    pub last: Option<Execution>,
}

#[derive(Clone, Deserialize)]
pub struct Execution {
    #[serde(rename = "time")]
    pub started: Timestamp,
    pub status: Progress,
    pub exception: Option<Exception>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Progress {
    Started,
    Success,
    Error,
}

#[derive(Clone, Deserialize)]
pub struct Exception {
    #[serde(rename = "type")]
    pub class: String,
    pub message: Option<String>,
}

/// Its keys are as `plain_keys` leaves them.
#[derive(Deserialize)]
struct Answer {
    cron: Option<Vec<Entry>>,
    #[serde(rename = "fixeddelay")]
    fixed_delay: Option<Vec<Entry>>,
    #[serde(rename = "fixedrate")]
    fixed_rate: Option<Vec<Entry>>,
    custom: Option<Vec<Entry>>,
}

#[derive(Deserialize)]
struct Entry {
    runnable: Runnable,
    expression: Option<Name>,
    /// A number, or its digits as text where the application guards its longs from JavaScript.
    #[serde(default)]
    interval: Value,
    #[serde(rename = "nextexecution")]
    next_execution: Option<Next>,
    #[serde(rename = "lastexecution")]
    last_execution: Option<Execution>,
}

#[derive(Deserialize)]
struct Runnable {
    target: String,
}

#[derive(Deserialize)]
struct Next {
    time: Timestamp,
}

impl Answer {
    /// The error is ours, since serde's could quote the body, which may be any page that the URL leads to.
    fn parse(json: &str) -> Result<Self, String> {
        let value = serde_json::from_str(json)
            .map_err(|error| format!("no JSON at line {}, column {}", error.line(), error.column()))?;
        let value = plain_keys(value);
        // Empty lists may be left out, but an error page in JSON must not pass for an application that has no jobs.
        let is_list = |key: &String| ["cron", "fixeddelay", "fixedrate", "custom"].contains(&key.as_str());
        if !value.as_object().is_some_and(|object| object.is_empty() || object.keys().any(is_list)) {
            return Err("it has no `cron`, `fixedDelay` or `fixedRate`".into());
        }
        serde_path_to_error::deserialize(value).map_err(|error| format!("`{}` cannot be read", error.path()))
    }
}

/// In lower case and without separators: Boot 2 spells them by the application's own Jackson settings.
fn plain_keys(value: Value) -> Value {
    let plain = |key: String| key.replace(['_', '-', '.'], "").to_lowercase();
    match value {
        Value::Object(object) => object.into_iter().map(|(key, value)| (plain(key), plain_keys(value))).collect(),
        Value::Array(items) => items.into_iter().map(plain_keys).collect(),
        other => other,
    }
}

impl Entry {
    /// None if it is no schedule that tickwatch can follow: Spring's idiom for "once" is the longest delay there is.
    fn period(&self) -> Option<Span> {
        let millis = self.interval.as_i64().or_else(|| self.interval.as_str()?.parse().ok())?;
        (1..LONGEST.millis()).contains(&millis).then(|| Span::from_millis(millis))
    }

    fn into_task(self, schedule: JobSettings) -> Option<Task> {
        let job = names::lasting_part(&self.runnable.target);
        limits::check_name(job).ok()?;
        Some(Task {
            job: job.into(),
            schedule,
            next: self.next_execution.map(|next| next.time),
            last: self.last_execution,
        })
    }
}

/// In an order that is the same for every poll and replica.
pub fn parse(json: &str) -> Result<Vec<Task>, String> {
    let answer = Answer::parse(json)
        .map_err(|fault| format!("/scheduledtasks did not answer with Spring's task list ({fault}): check `url`"))?;
    type ScheduleOf = fn(&Entry) -> JobSettings;
    let kinds: [(Option<Vec<Entry>>, ScheduleOf); 4] = [
        (answer.cron, |it| JobSettings {
            cron: it.expression.clone(),
            dialect: Some(Dialect::Spring),
            ..Default::default()
        }),
        (answer.fixed_rate, |it| JobSettings { every: it.period(), ..Default::default() }),
        (answer.fixed_delay, |it| JobSettings { fixed_delay: it.period(), ..Default::default() }),
        (answer.custom, |_| JobSettings::default()),
    ];
    let mut tasks = Vec::new();
    for (entries, schedule_of) in kinds {
        let mut entries = entries.unwrap_or_default();
        entries.sort_by_key(|entry| (entry.expression.clone(), entry.period().unwrap_or(LONGEST)));
        tasks.extend(entries.into_iter().filter_map(|entry| {
            let schedule = schedule_of(&entry);
            entry.into_task(schedule)
        }));
    }
    tasks.sort_by(|a, b| a.job.cmp(&b.job));
    names::tell_apart(&mut tasks);
    Ok(tasks)
}

//! The answer of `/scheduledtasks`.

use serde::Deserialize;

use crate::model::{JobSettings, Name, limits};
use crate::schedule::Dialect;
use crate::time::{Span, Timestamp};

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

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Answer {
    cron: Vec<Entry>,
    fixed_delay: Vec<Entry>,
    fixed_rate: Vec<Entry>,
    #[serde(default)]
    custom: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    runnable: Runnable,
    expression: Option<Name>,
    interval: Option<u64>,
    next_execution: Option<Next>,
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

impl Entry {
    /// None if it is no schedule that tickwatch can follow: Spring's idiom for "once" is the longest delay there is.
    fn period(&self) -> Option<Span> {
        let longest = Span::from_days(3650).millis();
        self.interval
            .and_then(|millis| i64::try_from(millis).ok())
            .filter(|it| (1..longest).contains(it))
            .map(Span::from_millis)
    }

    fn into_task(self, schedule: JobSettings) -> Option<Task> {
        // The rest of a lambda's or an object's name changes with every restart.
        let job = self.runnable.target.split("$$Lambda").next()?.split('@').next()?.trim();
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
    // serde's message could quote the body, which may be any page that the URL leads to.
    let answer: Answer = serde_json::from_str(json).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        format!("/scheduledtasks did not answer with Spring's task list (line {line}, column {column}): check `url`")
    })?;
    type ScheduleOf = fn(&Entry) -> JobSettings;
    let kinds: [(Vec<Entry>, ScheduleOf); 4] = [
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
    for (mut entries, schedule_of) in kinds {
        entries.sort_by(|a, b| (&a.expression, a.interval).cmp(&(&b.expression, b.interval)));
        tasks.extend(entries.into_iter().filter_map(|entry| {
            let schedule = schedule_of(&entry);
            entry.into_task(schedule)
        }));
    }
    tasks.sort_by(|a, b| a.job.cmp(&b.job));
    Ok(tasks)
}

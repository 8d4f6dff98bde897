//! `/edit`: adding and changing a job, with its fire times shown as they are typed.

use std::collections::BTreeMap;

use askama::Template;
use axum::body::Bytes;
use axum::extract::State;
use axum::response::IntoResponse;
use serde_json::{Map, Value};
use strum::VariantArray;

use super::context::{Page, PageContext};
use crate::api::ApiError;
use crate::api::Params;
use crate::model::JobSettings;
use crate::monitor::Monitor;
use crate::schedule::Dialect;
use crate::service::schedules::{self, Preview};
use crate::service::{Caller, Error, editing, jobs};
use crate::views::segment;

const SCHEDULES: [(&str, &str); 3] = [
    ("cron", "Cron expression"),
    ("every", "Every, from start to start"),
    ("fixed_delay", "Fixed delay, from end to start"),
];
/// Each setting's key, label and example.
const FIELDS: [(&str, &str, &str); 8] = [
    ("timezone", "Time zone", "Asia/Shanghai"),
    ("grace", "Grace: how late it may start", "2m"),
    ("timeout", "Timeout: how long it may run", "1h"),
    ("failures", "Failures in a row before an alert", "3"),
    ("owner", "Owner", "payments"),
    ("pool", "Thread pool", "scheduling"),
    ("description", "Description", ""),
    ("runbook", "Runbook: a link or a line of advice", ""),
];

/// The form as it was typed. `job` is there when an existing job is edited.
type Form = BTreeMap<String, String>;

#[derive(Template)]
#[template(path = "web/edit.html")]
struct EditPage<'a> {
    context: &'a PageContext,
    typed: &'a Form,
    preview: Result<Preview, Error>,
    error: Option<String>,
}

#[derive(Template)]
#[template(path = "web/preview.html")]
struct PreviewPart<'a> {
    context: &'a PageContext,
    preview: Result<Preview, Error>,
}

fn fire_times(monitor: &Monitor, caller: &Caller, typed: &Form) -> Result<Preview, Error> {
    schedules::preview(monitor, caller, settings(typed, Map::new())?)
}

impl<'a> EditPage<'a> {
    fn new(
        monitor: &Monitor,
        caller: &Caller,
        context: &'a PageContext,
        typed: &'a Form,
        error: Option<String>,
    ) -> Self {
        Self { context, typed, preview: fire_times(monitor, caller, typed), error }
    }

    fn value(&self, key: &str) -> &str {
        self.typed.get(key).map_or("", String::as_str)
    }
}

fn saved_settings(monitor: &Monitor, caller: &Caller, job: &str) -> Result<Map<String, Value>, Error> {
    match serde_json::to_value(jobs::settings(monitor, caller, job)?) {
        Ok(Value::Object(settings)) => Ok(settings),
        _ => Ok(Map::new()),
    }
}

/// `kept` has the job's settings so far, of which those that the form lacks stay as they are.
fn settings(typed: &Form, mut kept: Map<String, Value>) -> Result<JobSettings, Error> {
    for (key, _) in SCHEDULES {
        kept.insert(
            key.into(),
            typed
                .get("schedule")
                .filter(|_| typed.get("sort").is_some_and(|sort| sort == key))
                .map(|it| it.trim())
                .into(),
        );
    }
    for key in FIELDS.map(|field| field.0).into_iter().chain(["dialect"]) {
        let text = typed.get(key).map(|text| text.trim());
        let number = text.and_then(|text| text.parse::<u32>().ok()).filter(|_| key == "failures");
        kept.insert(key.into(), number.map_or(text.into(), Value::from));
    }
    serde_path_to_error::deserialize(Value::Object(kept)).map_err(|cause| Error::invalid(cause.to_string()))
}

pub async fn form(monitor: State<Monitor>, caller: Caller, context: PageContext, Params(query): Params<Form>) -> Page {
    let mut typed = Form::new();
    if let Some(job) = query.get("job") {
        for (key, value) in saved_settings(&monitor, &caller, job)? {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            match SCHEDULES.iter().any(|(sort, _)| *sort == key) {
                true => typed.extend([("sort".into(), key), ("schedule".into(), text)]),
                false => typed.extend([(key, text)]),
            }
        }
    }
    typed.extend(query);
    context.show(EditPage::new(&monitor, &caller, &context, &typed, None))
}

pub async fn preview(
    monitor: State<Monitor>,
    caller: Caller,
    context: PageContext,
    Params(typed): Params<Form>,
) -> Page {
    context.show(PreviewPart { context: &context, preview: fire_times(&monitor, &caller, &typed) })
}

pub async fn save(monitor: State<Monitor>, caller: Caller, context: PageContext, form: Bytes) -> Page {
    let typed: Form = Params::parse(&form)?;
    let name = typed.get("job").or(typed.get("name")).map_or("", |name| name.trim());
    let saving = async {
        if typed.contains_key("job") {
            let kept = saved_settings(&monitor, &caller, name)?;
            editing::save(&monitor, &caller, name, settings(&typed, kept)?).await
        } else {
            editing::add(&monitor, &caller, name, settings(&typed, Map::new())?).await
        }
    };
    match saving.await {
        Ok(_) => context.go_to(&format!("jobs/{}", segment(name))),
        Err(error) => {
            let error = ApiError::from(error);
            Ok((error.status, context.show(EditPage::new(&monitor, &caller, &context, &typed, Some(error.message))))
                .into_response())
        }
    }
}

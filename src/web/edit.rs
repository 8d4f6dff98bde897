//! `/edit`: adding and changing a job, with its fire times shown as they are typed.

use std::collections::BTreeMap;

use askama::Template;
use axum::Extension;
use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::response::IntoResponse;
use serde_json::{Map, Value};
use strum::VariantArray;

use super::visit::{Page, Visit};
use crate::api::editing::{self, Preview};
use crate::api::{ApiError, Body, Params};
use crate::model::JobSettings;
use crate::monitor::Monitor;
use crate::schedule::Dialect;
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
type Typed = BTreeMap<String, String>;

#[derive(Template)]
#[template(path = "web/edit.html")]
struct EditPage<'a> {
    visit: &'a Visit,
    typed: &'a Typed,
    preview: Result<Preview, ApiError>,
    error: Option<String>,
}

#[derive(Template)]
#[template(path = "web/preview.html")]
struct PreviewPart<'a> {
    visit: &'a Visit,
    preview: Result<Preview, ApiError>,
}

fn fire_times(monitor: &Monitor, typed: &Typed) -> Result<Preview, ApiError> {
    Preview::of(monitor, settings(typed, Map::new())?)
}

impl<'a> EditPage<'a> {
    fn new(monitor: &Monitor, visit: &'a Visit, typed: &'a Typed, error: Option<String>) -> Self {
        Self { visit, typed, preview: fire_times(monitor, typed), error }
    }

    fn value(&self, key: &str) -> &str {
        self.typed.get(key).map_or("", String::as_str)
    }
}

fn registered(monitor: &Monitor, job: &str) -> Option<Map<String, Value>> {
    let live = monitor.live();
    let settings = serde_json::to_value(live.engine.job(job)?.registered()).ok()?;
    Some(settings.as_object().cloned().unwrap_or_default())
}

/// `kept` has the job's settings so far, of which those that the form lacks stay as they are.
fn settings(typed: &Typed, mut kept: Map<String, Value>) -> Result<JobSettings, ApiError> {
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
    serde_path_to_error::deserialize(Value::Object(kept)).map_err(|cause| ApiError::bad(cause.to_string()))
}

pub async fn form(
    State(monitor): State<Monitor>,
    Extension(visit): Extension<Visit>,
    Params(query): Params<Typed>,
) -> Page {
    let mut typed = Typed::new();
    if let Some(job) = query.get("job") {
        for (key, value) in registered(&monitor, job).ok_or_else(|| ApiError::missing("job", job))? {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            match SCHEDULES.iter().any(|(sort, _)| *sort == key) {
                true => typed.extend([("sort".into(), key), ("schedule".into(), text)]),
                false => typed.extend([(key, text)]),
            }
        }
    }
    typed.extend(query);
    visit.show(EditPage::new(&monitor, &visit, &typed, None))
}

pub async fn preview(
    State(monitor): State<Monitor>,
    Extension(visit): Extension<Visit>,
    Params(typed): Params<Typed>,
) -> Page {
    visit.show(PreviewPart { visit: &visit, preview: fire_times(&monitor, &typed) })
}

pub async fn save(State(monitor): State<Monitor>, Extension(visit): Extension<Visit>, form: Bytes) -> Page {
    let typed: Typed = Params::parse(&form)?;
    let name = typed.get("job").or(typed.get("name")).map_or("", |name| name.trim());
    let saving = async {
        let kept = registered(&monitor, name);
        if kept.is_some() && !typed.contains_key("job") {
            return Err(ApiError::bad(format!("there is already a job `{name}`: edit it from its page")));
        }
        editing::put(State(monitor.clone()), Path(name.into()), Body(settings(&typed, kept.unwrap_or_default())?)).await
    };
    match saving.await {
        Ok(_) => visit.go_to(&format!("jobs/{}", segment(name))),
        Err(error) => {
            Ok((error.status, visit.show(EditPage::new(&monitor, &visit, &typed, Some(error.message)))).into_response())
        }
    }
}

//! CronJobs in manifests, in OpenShift templates and in what `kubectl get` prints, as YAML or JSON.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_yaml::Value;

use super::importer::{Importer, Location, USUAL_GRACE};
use super::inputs::{self, Input, Subfolders};
use super::names::NameRequest;
use super::scalars::{Flag, WholeNumber};
use super::templates::Parameters;
use crate::config;
use crate::model::{Concurrency, JobSettings, Name};
use crate::schedule::{Dialect, Zone};

const DEFAULT_BACKOFF_LIMIT: u32 = 6;

#[derive(Deserialize)]
struct CronJob {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    namespace: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    schedule: String,
    time_zone: Option<Zone>,
    #[serde(default)]
    suspend: Flag,
    concurrency_policy: Option<Policy>,
    starting_deadline_seconds: Option<WholeNumber>,
    job_template: Option<JobTemplate>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
enum Policy {
    Allow,
    Forbid,
    Replace,
}

#[derive(Deserialize)]
struct JobTemplate {
    spec: Option<JobSpec>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct JobSpec {
    active_deadline_seconds: Option<WholeNumber>,
    backoff_limit: Option<WholeNumber>,
    parallelism: Option<WholeNumber>,
}

pub fn import(paths: &[PathBuf], importer: &mut Importer) {
    let is_manifest = |name: &str| [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending));
    for path in inputs::files(paths, Subfolders::Search, is_manifest, importer) {
        let Some(input) = Input::read_filled(&path, paths, importer) else { continue };
        for (first_line, text) in documents(&input.text).into_iter().filter(|(_, text)| text.contains("CronJob")) {
            match parse(text) {
                Ok(document) => import_document(&document, text, |line| input.at(first_line + line), importer),
                Err((line, problem)) if text.replace("${{", "").contains("{{") => {
                    let fix = "if it is a template, import the output of `helm template`";
                    importer.fail(&input.at(first_line + line), format_args!("{problem}: {fix}"));
                }
                Err((line, problem)) => importer.fail(&input.at(first_line + line), problem),
            }
        }
    }
}

/// Each with the number of its first line. They are parsed apart, so that a broken one does not hide the rest.
fn documents(text: &str) -> Vec<(usize, &str)> {
    let (mut found, mut first_line, mut start, mut offset) = (Vec::new(), 1, 0, 0);
    for (index, line) in text.split_inclusive('\n').enumerate() {
        if line.strip_prefix("---").is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace)) {
            found.push((first_line, &text[start..offset]));
            (first_line, start) = (index + 1, offset);
        }
        offset += line.len();
    }
    found.push((first_line, &text[start..]));
    found
}

/// An error has its line, counted from 0.
fn parse(text: &str) -> Result<Value, (usize, String)> {
    // JSON may hold escapes that YAML parsers refuse.
    let mut document =
        serde_json::from_str(text).or_else(|_| serde_yaml::from_str::<Value>(text)).map_err(|error| {
            let line = error.location().map_or(0, |place| place.line().saturating_sub(1));
            match config::mistyped(text, Some(line + 1)) {
                Some((number, cause)) => (number - 1, cause),
                None => (line, error.to_string().split(" at line ").next().unwrap_or_default().to_owned()),
            }
        })?;
    document.apply_merge().map_err(|error| (0, error.to_string()))?;
    Ok(document)
}

fn import_document(document: &Value, text: &str, place_of: impl Fn(usize) -> Location, importer: &mut Importer) {
    static SCHEDULE_KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^\s*["']?schedule["']?\s*:"#).expect("a valid pattern"));
    let mut objects = Vec::new();
    collect(document, false, &Rc::default(), &mut objects);
    // The parser keeps no positions, so the nth object with a schedule is placed at the nth line that gives one.
    let has_schedule = |object: &Value| !object["spec"]["schedule"].is_null();
    let lines = text.lines().enumerate().filter(|(_, line)| SCHEDULE_KEY.is_match(line));
    let mut lines: Vec<usize> = lines.map(|(index, _)| index).collect();
    if lines.len() != objects.iter().filter(|object| has_schedule(object.value)).count() {
        lines.clear();
    }
    let mut lines = lines.into_iter();
    for Object { value: object, is_cron_job, parameters } in objects {
        let place = place_of(has_schedule(object).then(|| lines.next()).flatten().unwrap_or(0));
        if !is_cron_job {
            continue;
        }
        if object["apiVersion"].as_str().is_some_and(|version| !version.starts_with("batch/")) {
            importer.skip(&place, "its apiVersion is not batch/v1, so it is another controller's kind of CronJob");
            continue;
        }
        if let Err(problem) = import_object(&place, object.clone(), &parameters, importer) {
            importer.skip(&place, problem);
        }
    }
}

struct Object<'a> {
    value: &'a Value,
    is_cron_job: bool,
    /// Of the template that holds it.
    parameters: Rc<Parameters<'a>>,
}

/// Looks inside lists and templates.
fn collect<'a>(value: &'a Value, is_cron_job: bool, parameters: &Rc<Parameters<'a>>, found: &mut Vec<Object<'a>>) {
    if let Some(items) = value.as_sequence().or(value["items"].as_sequence()) {
        // The API's own lists leave the kind off their items.
        items.iter().for_each(|item| collect(item, value["kind"] == "CronJobList", parameters, found));
    } else if value["objects"].is_sequence() {
        collect(&value["objects"], false, &Rc::new(Parameters::of(value)), found);
    } else {
        let is_cron_job = is_cron_job || value["kind"] == "CronJob";
        found.push(Object { value, is_cron_job, parameters: parameters.clone() });
    }
}

fn import_object(
    place: &Location,
    mut object: Value,
    parameters: &Parameters,
    importer: &mut Importer,
) -> Result<(), String> {
    let defaults = parameters.fill(&mut object)?.join(", ");
    let cron_job = serde_path_to_error::deserialize(object).map_err(|problem| problem.to_string())?;
    if !defaults.is_empty() {
        let fix = "if it is deployed with others, import the output of `oc process`";
        importer.note(place, format_args!("the template's defaults for {defaults} are used: {fix}"));
    }
    import_cron_job(place, cron_job, importer);
    Ok(())
}

fn import_cron_job(place: &Location, CronJob { metadata, spec }: CronJob, importer: &mut Importer) {
    let namespace = metadata.namespace.filter(|namespace| !namespace.is_empty());
    let name = match namespace.as_deref() {
        None | Some("default") => metadata.name,
        Some(namespace) => format!("{namespace}.{}", metadata.name),
    };
    let has_given_zone = importer.zone.is_some();
    let mut note = |message: &str| importer.note(place, format_args!("{name} {message}"));
    let template = spec.job_template.and_then(|template| template.spec).unwrap_or_default();
    let runs_alone =
        spec.concurrency_policy == Some(Policy::Forbid) && template.parallelism.is_none_or(|pods| pods.0 <= 1);
    let mut job = JobSettings {
        grace: spec.starting_deadline_seconds.map(|deadline| USUAL_GRACE + deadline.seconds()),
        timeout: template.active_deadline_seconds.map(WholeNumber::seconds),
        retries: Some(template.backoff_limit.map_or(DEFAULT_BACKOFF_LIMIT, |limit| limit.0)),
        concurrency: Some(if runs_alone { Concurrency::Skip } else { Concurrency::Allow }),
        labels: namespace.map(|namespace| BTreeMap::from([(Name::from("namespace"), namespace.into())])),
        ..JobSettings::default()
    };
    if spec.concurrency_policy == Some(Policy::Replace) {
        note("has concurrencyPolicy Replace: a replaced run is `stuck` unless it reports its end on SIGTERM");
    }
    if spec.starting_deadline_seconds.is_some_and(|deadline| deadline.0 < 10) {
        note("has a startingDeadlineSeconds under 10, so Kubernetes may never start it: raise that");
    }
    let schedule = spec.schedule.trim();
    if spec.suspend.0 {
        note("is suspended, so it has no schedule and is never missed: import it again when it resumes");
    } else {
        let needs_zone = !schedule.contains("TZ=") && !schedule.starts_with("@every");
        job.timezone = spec.time_zone;
        if needs_zone && job.timezone.is_none() && !has_given_zone {
            note("has no timeZone, so UTC is assumed: if the controller has another zone, give --timezone");
            job.timezone = Some(Zone::utc());
        }
        (job.cron, job.dialect) = (Some(schedule.into()), Some(Dialect::Kubernetes));
    }
    importer.add(place, NameRequest::new(&name, &[], schedule), job);
}

//! The answer of the Healthchecks management API to `GET /api/v3/checks/`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::calendars;
use super::importer::{Importer, Location};
use super::inputs::{self, Input, Subfolders};
use super::names::{self, NameRequest};
use super::projects::{self, Project, Scope};
use super::scalars::{Flag, WholeNumber};
use crate::mask;
use crate::model::{JobSettings, Name, limits};
use crate::schedule::{Cron, Dialect, Zone};
use crate::time::Span;

#[derive(Deserialize)]
#[serde(expecting = "a check")]
pub struct Check {
    name: Option<String>,
    slug: Option<String>,
    uuid: Option<String>,
    ping_url: Option<String>,
    /// What a read-only key gets instead of the uuid.
    unique_key: Option<String>,
    tags: Option<String>,
    desc: Option<String>,
    status: Option<String>,
    grace: Option<WholeNumber>,
    /// The period of a simple check. The other kinds have `schedule` and `tz`.
    timeout: Option<WholeNumber>,
    schedule: Option<String>,
    tz: Option<Zone>,
    filter_subject: Option<Flag>,
    filter_body: Option<Flag>,
    filter_http_body: Option<Flag>,
    methods: Option<String>,
}

impl Check {
    pub fn slug(&self) -> Option<&str> {
        self.slug.as_deref().map(str::trim).filter(|slug| !slug.is_empty())
    }

    pub fn uuid(&self) -> Option<String> {
        let from_url = || self.ping_url.as_ref()?.trim().trim_end_matches('/').rsplit('/').next();
        let given = self.uuid.as_deref().map(str::trim).filter(|uuid| !uuid.is_empty());
        given.or_else(from_url).filter(|uuid| !uuid.is_empty()).map(str::to_lowercase)
    }
}

pub fn import(paths: &[PathBuf], importer: &mut Importer) {
    let mut projects = Vec::new();
    for path in inputs::files(paths, Subfolders::Ignore, |name| name.ends_with(".json"), importer) {
        if let Some(input) = Input::read_filled(&path, paths, importer) {
            projects.extend(read_projects(&input, importer));
        }
    }
    let scopes = projects::scopes(&projects, importer);
    for (project, scope) in projects.into_iter().zip(scopes) {
        for (place, check) in project.checks {
            if let Err(reason) = import_check(&place, check, &scope, importer) {
                importer.skip(&place, reason);
            }
        }
    }
}

fn read_projects(input: &Input, importer: &mut Importer) -> Vec<Project> {
    let lists = split(&input.text).unwrap_or_else(|(line, problem)| {
        importer.fail(&input.at(line), format_args!("{problem}: give the answer to GET /api/v3/checks/"));
        Vec::new()
    });
    let mut projects = Vec::new();
    for list in lists.into_iter().filter(|list| !list.is_empty()) {
        let (mut checks, mut line, mut counted) = (Vec::new(), 1, 0);
        for check in list {
            let offset = offset_in(&input.text, check);
            line += input.text[counted..offset].matches('\n').count();
            counted = offset;
            match serde_path_to_error::deserialize(check) {
                Ok(check) => checks.push((input.at(line), check)),
                Err(problem) => importer.skip(&input.at(line), without_position(&problem)),
            }
        }
        projects.push(Project { path: input.path.clone(), checks });
    }
    projects
}

fn offset_in(text: &str, part: &RawValue) -> usize {
    part.get().as_ptr().addr() - text.as_ptr().addr()
}

/// Takes any number of `{"checks": […]}` and bare lists, one after another. Single checks make one list together.
fn split(text: &str) -> Result<Vec<Vec<&RawValue>>, (usize, String)> {
    #[derive(Deserialize)]
    #[serde(expecting = "a list of checks")]
    struct Answer<'a> {
        #[serde(borrow)]
        checks: Option<Vec<&'a RawValue>>,
        error: Option<String>,
    }
    let (mut lists, mut singles) = (Vec::new(), Vec::new());
    for document in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let document = document.map_err(|error| (error.line().max(1), syntax_cause(text, &error)))?;
        let first_line = || 1 + text[..offset_in(text, document)].matches('\n').count();
        let placed =
            |error: serde_json::Error| (first_line() + error.line().saturating_sub(1), without_position(&error));
        if document.get().starts_with('[') {
            lists.push(serde_json::from_str(document.get()).map_err(placed)?);
            continue;
        }
        match serde_json::from_str(document.get()).map_err(placed)? {
            Answer { checks: Some(checks), .. } => lists.push(checks),
            Answer { error: Some(error), .. } => {
                return Err((first_line(), format!("it is the API's refusal ({error})")));
            }
            _ => singles.push(document),
        }
    }
    lists.push(singles);
    Ok(lists)
}

/// Names what hands and other programs put into JSON, where the parser says only what it expected.
fn syntax_cause(text: &str, error: &serde_json::Error) -> String {
    let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let rest = &line[line.floor_char_boundary(error.column().saturating_sub(1))..];
    let cause = match rest.chars().next() {
        _ if error.is_eof() => "it is cut short",
        Some('<') => "it is a web page, not JSON",
        Some('/' | '#') => "JSON takes no comments",
        Some('}' | ']') => "JSON takes no comma before a closing bracket",
        _ if rest.starts_with("NaN") || rest.starts_with("Infinity") => "JSON has no NaN or Infinity",
        Some(c) if c.is_whitespace() && !c.is_ascii() => "JSON takes no no-break space",
        _ => return format!("it is not JSON ({})", without_position(error)),
    };
    cause.into()
}

fn without_position(error: &impl ToString) -> String {
    error.to_string().split(" at line ").next().unwrap_or_default().to_owned()
}

fn import_check(place: &Location, check: Check, scope: &Scope, importer: &mut Importer) -> Result<(), String> {
    let (slug, uuid) = (check.slug().map(str::to_owned), check.uuid());
    let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
    let title = given(check.name).map(|title| mask::secrets(&title).into_owned());
    let name = slug.clone().or_else(|| title.as_ref().map(|title| title.to_lowercase()));
    let name = name.unwrap_or_else(|| "check".into());
    let grace = check.grace.map(WholeNumber::seconds);
    let mut job = JobSettings {
        grace,
        // Healthchecks also allows a started run only its grace, and alerts on the first failure.
        timeout: grace.filter(|grace| *grace > Span::ZERO),
        failures: Some(NonZeroU32::MIN),
        labels: given(check.tags).map(|tags| tags.split_whitespace().filter_map(label).collect::<BTreeMap<_, _>>()),
        description: given(check.desc).or(title.filter(|title| *title != name)).map(Into::into),
        uuid: uuid.as_deref().map(Into::into),
        ..JobSettings::default()
    };
    match (check.status.as_deref(), given(check.schedule), check.timeout) {
        (_, None, None) => return Err("it has neither `timeout` nor `schedule`, so it is not a check".into()),
        (Some("paused"), ..) => importer.note(place, format_args!("{name} is paused, so it has no schedule")),
        (_, Some(schedule), _) => {
            let (expression, dialect) = read_schedule(place, schedule.trim(), importer)?;
            (job.cron, job.dialect) = (Some(expression.into()), Some(dialect));
            job.timezone = check.tz.or_else(|| importer.zone.clone()).or_else(|| Some(Zone::utc()));
        }
        (_, None, Some(period)) => job.every = Some(period.seconds()),
    }
    let has_filter =
        [check.filter_subject, check.filter_body, check.filter_http_body].iter().flatten().any(|filter| filter.0);
    let shares_slug = slug.as_ref().is_some_and(|slug| scope.ambiguous_slugs.contains(slug));
    let losses = [
        (
            shares_slug,
            "is the slug of several checks, so only their uuid URLs will work: if they are of different projects, \
             import each project with its own --prefix",
        ),
        (uuid.is_none(), "has no uuid, so only its slug URL will work: export with a read-write API key"),
        (has_filter, "has keyword filters, which are not carried over: have it ping /fail or its exit status"),
        (check.methods.as_deref() == Some("POST"), "takes only POST, but tickwatch also counts a GET"),
        (check.status.as_deref() == Some("new"), "has never been pinged, but tickwatch will expect it from now on"),
    ];
    for (_, loss) in losses.iter().filter(|(applies, _)| *applies) {
        importer.note(place, format_args!("{name} {loss}"));
    }
    // Ping URLs hold the slug, so it outranks any name that is made up here.
    let name = format!("{}{name}", scope.prefix);
    let request = match NameRequest::exactly(&format!("{}{name}", importer.prefix)) {
        Ok(request) if slug.is_some() && !shares_slug => request,
        _ => NameRequest::new(&name, &[], &uuid.or(check.unique_key).unwrap_or_default()),
    };
    importer.add(place, request, job);
    Ok(())
}

/// `env=prod` and `env:prod` have a value, and any other tag is `true`.
fn label(tag: &str) -> Option<(Name, Name)> {
    let tag = mask::secrets(tag);
    let (key, value) = tag.split_once(['=', ':']).unwrap_or((&tag, "true"));
    Some((names::slug(key, limits::NAME_CHARS)?.into(), value.into()))
}

/// The export does not name the kind: five fields on one line are cron, and anything else is OnCalendar.
fn read_schedule(place: &Location, schedule: &str, importer: &mut Importer) -> Result<(String, Dialect), String> {
    let tidy = |line: &str| line.split_whitespace().collect::<Vec<_>>().join(" ");
    if schedule.split_whitespace().count() == 5 && !schedule.contains('\n') {
        let expression = tidy(schedule);
        let read = |dialect| Cron::parse(&expression, Some(dialect), Zone::utc());
        let is_plain_cron = match (read(Dialect::Healthchecks), read(Dialect::Unix)) {
            (Ok(own), Ok(unix)) => own.reads_like(&unix),
            _ => false,
        };
        return Ok((expression, if is_plain_cron { Dialect::Unix } else { Dialect::Healthchecks }));
    }
    let lines: Vec<_> = schedule.lines().map(tidy).filter(|line| !line.is_empty()).collect();
    if let Some(range) = lines.iter().find_map(|line| range_unlike_systemd(line)) {
        return Err(format!("Healthchecks does not read `{range}` as systemd does: list its values instead"));
    }
    let lines: Vec<_> = lines.into_iter().map(|line| (place.clone(), line)).collect();
    let (_, expression) = calendars::combine(&lines, importer).ok_or("none of its schedules can be read")?;
    Ok((expression, Dialect::Systemd))
}

/// Healthchecks takes `5..5/2` for `5/2`, and after a `~` it steps through a range from its far end.
fn range_unlike_systemd(calendar: &str) -> Option<&str> {
    static STEPPED_RANGE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([0-9]+)\.\.([0-9]+)/([0-9]+)").expect("a valid pattern"));
    STEPPED_RANGE.captures_iter(calendar).find_map(|found| {
        let [start, end, step] = found.extract().1.map(|number| number.parse::<u32>().unwrap_or(0));
        let range = found.get(0)?;
        let counts_back = calendar[..range.start()].rsplit(' ').next()?.contains('~');
        (start == end || counts_back && !end.abs_diff(start).is_multiple_of(step)).then_some(range.as_str())
    })
}

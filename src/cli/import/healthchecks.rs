//! The answer of the Healthchecks management API to `GET /api/v3/checks/`.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::calendars;
use super::harvest::{Harvest, Place};
use super::inputs::{self, Input, Subfolders};
use super::names::{self, Wish};
use crate::model::{JobSettings, Name, limits};
use crate::schedule::{Cron, Dialect, Zone};
use crate::time::Span;

#[derive(Deserialize)]
#[serde(expecting = "a check")]
struct Check {
    name: Option<String>,
    slug: Option<String>,
    uuid: Option<String>,
    ping_url: Option<String>,
    /// What a read-only key gets instead of the uuid.
    unique_key: Option<String>,
    tags: Option<String>,
    desc: Option<String>,
    status: Option<String>,
    grace: Option<u32>,
    /// The period of a simple check. The other kinds have `schedule` and `tz`.
    timeout: Option<u32>,
    schedule: Option<String>,
    tz: Option<Zone>,
    filter_subject: Option<bool>,
    filter_body: Option<bool>,
    filter_http_body: Option<bool>,
    methods: Option<String>,
}

pub fn import(paths: &[PathBuf], harvest: &mut Harvest) {
    for path in inputs::files(paths, Subfolders::Ignore, |name| name.ends_with(".json"), harvest) {
        let Some(input) = Input::read(&path, harvest) else { continue };
        let checks = split(&input.text).unwrap_or_else(|(line, problem)| {
            harvest.fail(&input.at(line), format_args!("{problem}: give the answer to GET /api/v3/checks/"));
            Vec::new()
        });
        let (mut line, mut counted) = (1, 0);
        for check in checks {
            let offset = check.get().as_ptr().addr() - input.text.as_ptr().addr();
            line += input.text[counted..offset].matches('\n').count();
            counted = offset;
            let place = input.at(line);
            let check = serde_path_to_error::deserialize(check).map_err(|problem| without_position(&problem));
            if let Err(reason) = check.and_then(|check| import_check(&place, check, harvest)) {
                harvest.skip(&place, reason);
            }
        }
    }
}

/// Takes `{"checks": […]}`, a bare list or one check.
fn split(text: &str) -> Result<Vec<&RawValue>, (usize, String)> {
    #[derive(Deserialize)]
    struct Answer<'a> {
        #[serde(borrow)]
        checks: Option<Vec<&'a RawValue>>,
        error: Option<String>,
    }
    let placed = |error: serde_json::Error| (error.line().max(1), without_position(&error));
    if text.trim_start().starts_with('[') {
        return serde_json::from_str(text).map_err(placed);
    }
    match serde_json::from_str(text).map_err(placed)? {
        Answer { checks: Some(checks), .. } => Ok(checks),
        Answer { error: Some(error), .. } => Err((1, format!("it is the API's refusal ({error})"))),
        _ => Ok(vec![serde_json::from_str(text).map_err(placed)?]),
    }
}

fn without_position(error: &impl ToString) -> String {
    error.to_string().split(" at line ").next().unwrap_or_default().to_owned()
}

fn import_check(place: &Place, check: Check, harvest: &mut Harvest) -> Result<(), String> {
    let given = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
    let (title, slug) = (given(check.name), given(check.slug));
    let from_url = || Some(check.ping_url?.trim_end_matches('/').rsplit('/').next()?.to_owned());
    let uuid = given(check.uuid).or_else(from_url).map(|uuid| uuid.to_lowercase());
    // Ping URLs hold the slug, so it outranks any name that is made up here.
    let own_slug = slug.as_deref().filter(|slug| !harvest.has_fixed_name(slug)).and_then(|it| Wish::exactly(it).ok());
    let name = slug.or_else(|| title.as_ref().map(|title| title.to_lowercase())).unwrap_or_else(|| "check".into());
    let grace = check.grace.map(|seconds| Span::from_secs(seconds.into()));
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
        (Some("paused"), ..) => harvest.note(place, format_args!("{name} is paused, so it has no schedule")),
        (_, Some(schedule), _) => {
            let (expression, dialect) = read_schedule(place, schedule.trim(), harvest)?;
            (job.cron, job.dialect) = (Some(expression.into()), Some(dialect));
            job.timezone = check.tz.or_else(|| harvest.zone.clone()).or_else(|| Some(Zone::utc()));
        }
        (_, None, Some(period)) => job.every = Some(Span::from_secs(period.into())),
    }
    let has_filter = [check.filter_subject, check.filter_body, check.filter_http_body].contains(&Some(true));
    let losses = [
        (uuid.is_none(), "has no uuid, so only its slug URL will work: export with a read-write API key"),
        (has_filter, "has keyword filters, which are not carried over: have it ping /fail or its exit status"),
        (check.methods.as_deref() == Some("POST"), "takes only POST, but tickwatch also counts a GET"),
        (check.status.as_deref() == Some("new"), "has never been pinged, but tickwatch will expect it from now on"),
    ];
    for (_, loss) in losses.iter().filter(|(applies, _)| *applies) {
        harvest.note(place, format_args!("{name} {loss}"));
    }
    let wish = own_slug.unwrap_or_else(|| Wish::new(&name, &[], &uuid.or(check.unique_key).unwrap_or_default()));
    harvest.add(place, wish, job);
    Ok(())
}

/// `env=prod` and `env:prod` have a value, and any other tag is `true`.
fn label(tag: &str) -> Option<(Name, Name)> {
    let (key, value) = tag.split_once(['=', ':']).unwrap_or((tag, "true"));
    Some((names::slug(key, limits::NAME_CHARS)?.into(), value.into()))
}

/// The export does not name the kind: five fields on one line are cron, and anything else is OnCalendar.
fn read_schedule(place: &Place, schedule: &str, harvest: &mut Harvest) -> Result<(String, Dialect), String> {
    let fields: Vec<&str> = schedule.split_whitespace().collect();
    let (&[_, _, date, _, weekday], false) = (&fields[..], schedule.contains('\n')) else {
        let lines = schedule.lines().map(str::trim).filter(|line| !line.is_empty());
        let lines: Vec<_> = lines.map(|line| (place.clone(), line.to_owned())).collect();
        let (_, expression) = calendars::combine(&lines, harvest).ok_or("none of its schedules can be read")?;
        return Ok((expression, Dialect::Systemd));
    };
    // Healthchecks takes more than cron does: `L` and `#` as Spring has them, and `5/10` as Kubernetes has it.
    let expression = fields.join(" ");
    if [date, weekday].iter().any(|field| field.contains(['L', 'l', '#'])) {
        return Ok((format!("0 {expression}"), Dialect::Spring));
    }
    let reads = |dialect: &Dialect| Cron::parse(&expression, Some(*dialect), Zone::utc()).is_ok();
    let dialect = [Dialect::Unix, Dialect::Kubernetes].into_iter().find(reads).unwrap_or(Dialect::Unix);
    Ok((expression, dialect))
}

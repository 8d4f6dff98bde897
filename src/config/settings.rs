//! The checks of one job's settings, whether the config file, the API or an instance gives them.

use std::collections::HashSet;

use super::typed::choices;
use crate::model::{BadSetting, JobSettings, Name, Plan, limits};
use crate::secret::Secret;

const TEXT_BYTES: usize = 10 << 10;
const CRON_BYTES: usize = 1000;
const LABELS: usize = 64;
const LIST_ITEMS: usize = 1000;

type Checked = Result<(), BadSetting>;

fn at(key: &'static str, outcome: Result<(), String>) -> Checked {
    outcome.map_err(|problem| BadSetting { key, problem })
}

/// What does not depend on the other layers of settings.
pub fn check(settings: &JobSettings, receivers: &[Name]) -> Checked {
    check_sizes(settings)?;
    check_names(settings)?;
    if let Some(unknown) = settings.notify.iter().flatten().find(|name| !receivers.contains(name)) {
        let receivers: Vec<&str> = receivers.iter().map(Name::as_str).collect();
        return at("notify", Err(format!("there is no receiver `{unknown}`: {}", choices(unknown, &receivers))));
    }
    let mut hosts = HashSet::new();
    if let Some(twice) = settings.hosts.iter().flatten().find(|host| !hosts.insert(*host)) {
        return at("hosts", Err(format!("`{twice}` is listed twice: remove one")));
    }
    match &settings.rerun_url {
        Some(url) => at("rerun_url", Secret::from(&**url).http_url().map(drop)),
        None => Ok(()),
    }
}

pub(super) fn check_upstream(job: &Name, settings: &JobSettings) -> Checked {
    if settings.depends_on.iter().flatten().any(|upstream| upstream == job) {
        return at("depends_on", Err("names the job itself: remove it".into()));
    }
    Ok(())
}

/// Every check, for settings that come from outside the config file.
pub fn check_sent(plan: &Plan, job: &Name, settings: &JobSettings) -> Checked {
    for (key, is_set) in [("rerun_url", settings.rerun_url.is_some()), ("uuid", settings.uuid.is_some())] {
        if is_set {
            return at(key, Err("only the config file can set it".into()));
        }
    }
    check(settings, &plan.receivers)?;
    check_upstream(job, settings)?;
    plan.job(job, Some(settings)).map(drop)
}

fn check_sizes(settings: &JobSettings) -> Checked {
    let texts = [
        ("cron", settings.cron.as_deref(), CRON_BYTES),
        ("description", settings.description.as_deref(), TEXT_BYTES),
        ("runbook", settings.runbook.as_deref(), TEXT_BYTES),
        ("command", settings.command.as_deref(), TEXT_BYTES),
    ];
    for (key, text, most) in texts {
        let text = text.unwrap_or_default();
        if text.len() > most {
            return at(key, Err(format!("is longer than the limit of {most} bytes")));
        } else if text.contains('\0') {
            return at(key, Err("must not contain a NUL character".into()));
        }
    }
    let lists = [
        ("labels", settings.labels.iter().flatten().count(), LABELS),
        ("expect", settings.expect.iter().flatten().count(), limits::COUNTS),
        ("hosts", settings.hosts.iter().flatten().count(), limits::HOSTS),
        ("depends_on", settings.depends_on.iter().flatten().count(), LIST_ITEMS),
        ("notify", settings.notify.iter().flatten().count(), LIST_ITEMS),
        ("except", settings.except.iter().flatten().count(), LIST_ITEMS),
        ("maintenance", settings.maintenance.iter().flatten().count(), LIST_ITEMS),
    ];
    match lists.into_iter().find(|(_, count, most)| count > most) {
        Some((key, _, most)) => at(key, Err(format!("has more than the limit of {most} items"))),
        None => Ok(()),
    }
}

fn check_names(settings: &JobSettings) -> Checked {
    fn each<'a>(key: &'static str, names: impl IntoIterator<Item = &'a Name>) -> Checked {
        at(key, names.into_iter().try_for_each(|name| limits::check_name(name)))
    }
    each("pool", &settings.pool)?;
    each("owner", &settings.owner)?;
    each("user", &settings.user)?;
    each("unit", &settings.unit)?;
    each("hosts", settings.hosts.iter().flatten())?;
    each("depends_on", settings.depends_on.iter().flatten())?;
    each("notify", settings.notify.iter().flatten())?;
    each("expect", settings.expect.iter().flat_map(|bounds| bounds.keys()))?;
    each("labels", settings.labels.iter().flat_map(|labels| labels.keys()))?;
    // A label may be a bare tag.
    each("labels", settings.labels.iter().flat_map(|labels| labels.values()).filter(|value| !value.is_empty()))
}

//! What a timer unit's settings mean for the job that it starts.

use std::collections::HashMap;
use std::path::PathBuf;

use super::calendars;
use super::importer::{Importer, Location, USUAL_GRACE};
use super::names::NameRequest;
use super::unit_files::{self, Setting, TimerUnit};
use crate::model::{Concurrency, JobSettings};
use crate::schedule::Dialect;
use crate::time::Span;

const ONE_OFF_TRIGGERS: [&str; 3] = ["OnBootSec", "OnStartupSec", "OnActiveSec"];
/// Settings that add runs or move them across downtime, and so change nothing that is owed.
const HARMLESS: [&str; 7] = [
    "Persistent",
    "WakeSystem",
    "RemainAfterElapse",
    "FixedRandomDelay",
    "OnClockChange",
    "OnTimezoneChange",
    "DeferReactivation",
];

pub fn import(paths: &[PathBuf], importer: &mut Importer) {
    let mut watched_units = HashMap::new();
    for unit in unit_files::read(paths, importer) {
        if let Err(reason) = import_timer(&unit, &mut watched_units, importer) {
            importer.skip(&unit.place, reason);
        }
    }
}

#[derive(Default)]
struct Timer<'a> {
    calendars: Vec<(Location, String)>,
    intervals: Vec<(&'a Setting, Span)>,
    accuracy: Option<Span>,
    random_delay: Span,
    random_offset: Span,
    service: Option<&'a str>,
    description: Option<&'a str>,
}

impl<'a> Timer<'a> {
    fn apply(&mut self, setting: &'a Setting) -> Result<(), String> {
        let (key, value) = (setting.key.as_str(), setting.value.as_str());
        let is_interval = matches!(key, "OnUnitActiveSec" | "OnUnitInactiveSec");
        let is_trigger = key == "OnCalendar" || is_interval || ONE_OFF_TRIGGERS.contains(&key);
        match (setting.section.as_str(), key) {
            ("Unit", "Description") => self.description = Some(value).filter(|text| !text.is_empty()),
            ("Unit", _) if key.starts_with("Condition") => {
                return Err("where it does not hold the timer never fires, so remove the job there".into());
            }
            // An empty trigger clears those of every kind.
            ("Timer", _) if is_trigger && value.is_empty() => (self.calendars, self.intervals) = Default::default(),
            ("Timer", "OnCalendar") => self.calendars.push((setting.place.clone(), value.to_owned())),
            ("Timer", _) if is_interval => self.intervals.push((setting, time_span(value)?)),
            ("Timer", "AccuracySec") => self.accuracy = Some(time_span(value)?),
            ("Timer", "RandomizedDelaySec") => self.random_delay = time_span(value)?,
            ("Timer", "RandomizedOffsetSec") => self.random_offset = time_span(value)?,
            // systemd keeps the first, and ignores any other.
            ("Timer", "Unit") => self.service = self.service.or(Some(value).filter(|name| !name.is_empty())),
            ("Timer", _) if !is_trigger && !HARMLESS.contains(&key) && !key.starts_with("X-") => {
                return Err("it is not a known timer setting: check its spelling".into());
            }
            _ => {}
        }
        Ok(())
    }
}

fn import_timer(
    unit: &TimerUnit,
    watched_units: &mut HashMap<String, Location>,
    importer: &mut Importer,
) -> Result<(), String> {
    if unit.name.as_ref().is_some_and(|name| name.ends_with('@')) {
        return Err("a template runs only as its instances: import timers.target.wants, or `systemctl cat` them".into());
    }
    let mut timer = Timer::default();
    for setting in &unit.settings {
        if let Err(problem) = timer.apply(setting) {
            importer.note(&setting.place, format_args!("{} is not carried over: {problem}", setting.key));
        }
    }
    let expand = |text| with_specifiers(text, unit.name.as_deref().unwrap_or_default());
    let service = timer.service.map(expand).or_else(|| Some(format!("{}.service", unit.name.as_ref()?)));
    let mut job = JobSettings {
        grace: Some(USUAL_GRACE + timer.accuracy.unwrap_or(Span::MINUTE) + timer.random_delay + timer.random_offset),
        concurrency: Some(Concurrency::Skip),
        description: timer.description.map(|text| expand(text).into()),
        unit: service.as_deref().map(Into::into),
        ..JobSettings::default()
    };

    timer.intervals.sort_by_key(|(_, length)| *length);
    let mut intervals = timer.intervals.into_iter();
    let place = if let Some((place, expression)) = calendars::combine(&timer.calendars, importer) {
        (job.cron, job.dialect) = (Some(expression.into()), Some(Dialect::Systemd));
        place
    } else {
        let (shortest, length) = intervals.next().ok_or(match unit.settings.is_empty() {
            true => "it is masked or empty, so it never fires",
            false => "it does not repeat: it has no OnCalendar, OnUnitActiveSec or OnUnitInactiveSec to watch",
        })?;
        *if shortest.key == "OnUnitActiveSec" { &mut job.every } else { &mut job.fixed_delay } = Some(length);
        shortest.place.clone()
    };
    for (Setting { place, key, .. }, _) in intervals {
        importer.note(place, format_args!("a job has one schedule, so the runs of {key} are recorded, but not owed"));
    }

    if let Some(service) = &service {
        if let Some(first) = watched_units.get(service) {
            return Err(format!("{first} also starts {service}, and the journal does not tell their runs apart"));
        }
        watched_units.insert(service.clone(), unit.place.clone());
    } else {
        importer.note(&unit.place, "the timer's name is unknown: set `unit`, or import its .timer file");
    }
    let service_name = service.as_deref().map(|service| service.trim_end_matches(".service"));
    let name = unit.name.as_deref().or(service_name).or(timer.description).unwrap_or("timer");
    importer.add(&place, NameRequest::new(name, &[], service.as_deref().unwrap_or_default()), job);
    Ok(())
}

/// Fills in the specifiers that come from the unit's name.
fn with_specifiers(text: &str, name: &str) -> String {
    let (prefix, instance) = name.split_once('@').unwrap_or((name, ""));
    let values = [("%i", instance), ("%I", instance), ("%p", prefix), ("%P", prefix), ("%N", name)];
    let fill =
        |part: &str| values.iter().fold(part.to_owned(), |part, (specifier, value)| part.replace(specifier, value));
    text.split("%%").map(fill).collect::<Vec<_>>().join("%")
}

/// Unlike a tickwatch duration, a bare number is seconds and `M` is months.
fn time_span(text: &str) -> Result<Span, String> {
    let text = text.replace(['µ', 'μ'], "u");
    let unit = if text.ends_with(|c: char| c.is_ascii_digit()) { "s" } else { "" };
    let parsed = humantime::parse_duration(&format!("{text}{unit}"));
    parsed.map(Span::from).map_err(|_| format!("`{text}` is not a time span: write one such as 90, 5min or 1h 30min"))
}

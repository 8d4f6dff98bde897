//! A job with its settings merged and checked, and the part of the config that the engine follows.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::calendar::Window;
use super::{Concurrency, Event, JobSettings, Name, text};
use crate::schedule::{Cron, Schedule, Zone};
use crate::time::{Span, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub struct Job {
    pub name: Name,
    pub schedule: Option<Schedule>,
    pub zone: Zone,
    /// Every other setting. Jobs that differ only in name and schedule share one copy.
    pub rules: Arc<JobSettings>,
    maintenance: Box<[Window]>,
    pub paused: bool,
}

/// A setting that cannot be used, and why.
#[derive(Debug, thiserror::Error)]
#[error("{key}: {problem}")]
pub struct BadSetting {
    pub key: &'static str,
    pub problem: String,
}

fn bad<T>(key: &'static str, problem: impl Into<String>) -> Result<T, BadSetting> {
    Err(BadSetting { key, problem: problem.into() })
}

impl Job {
    pub fn new(name: Name, mut settings: JobSettings, machine_zone: &Zone) -> Result<Self, BadSetting> {
        let schedule = schedule_of(&settings, machine_zone)?;
        let zone = match &schedule {
            Some(Schedule::Cron(cron)) => cron.zone().clone(),
            _ => settings.timezone.as_ref().unwrap_or(machine_zone).clone(),
        };
        if settings.slow_factor.is_some_and(|factor| factor.is_nan() || factor <= 1.0) {
            return bad("slow_factor", "must be above 1, or ordinary runs would be slow");
        }
        if settings.timeout == Some(Span::ZERO) {
            return bad("timeout", "must be longer than zero; leave it out for the default");
        }
        if settings.expect.iter().flatten().any(|(_, bounds)| bounds.max.is_some() && bounds.min > bounds.max) {
            return bad("expect", "a `min` is above its `max`, so no run could pass");
        }
        let windows = settings.maintenance.iter().flatten().map(|window| window.in_zone(&zone, settings.dialect));
        let maintenance = windows.collect::<Result<_, _>>().or_else(|problem| bad("maintenance", problem))?;
        (settings.name, settings.cron, settings.dialect, settings.timezone) = (None, None, None, None);
        (settings.every, settings.fixed_delay) = (None, None);
        settings.command = settings.command.map(|command| crate::mask::secrets(&command).into());
        Ok(Self { name, schedule, zone, rules: Arc::new(settings), maintenance, paused: false })
    }

    /// A job of which only the name is known.
    pub fn bare(name: Name, zone: Zone) -> Self {
        Self { name, schedule: None, zone, rules: Arc::default(), maintenance: Box::default(), paused: false }
    }

    pub fn cron(&self) -> Option<&Cron> {
        match &self.schedule {
            Some(Schedule::Cron(cron)) => Some(cron),
            _ => None,
        }
    }

    /// The length of an `every` or `fixed_delay` schedule.
    pub fn period(&self) -> Option<Span> {
        match self.schedule {
            Some(Schedule::Every(period) | Schedule::FixedDelay(period)) => Some(period),
            _ => None,
        }
    }

    pub fn counts_from_end(&self) -> bool {
        matches!(self.schedule, Some(Schedule::FixedDelay(_)))
    }

    /// The fire time that follows `fire`.
    pub fn fire_after(&self, fire: Timestamp) -> Option<Timestamp> {
        self.period().map(|period| fire + period).or_else(|| self.cron()?.next_after(fire))
    }

    /// How many fire times there are from `first`, which is one, through `through`, and the last of them.
    pub fn count_fire_times(&self, first: Timestamp, through: Timestamp) -> (u32, Timestamp) {
        let (count, last) = match (self.cron(), self.period()) {
            (Some(cron), _) => cron.count_from(first, through),
            (None, Some(period)) => {
                let more = (through - first).millis().max(0) / period.millis().max(1);
                (more.cast_unsigned() + 1, first + period * more)
            }
            (None, None) => (1, first),
        };
        (count.try_into().unwrap_or(u32::MAX), last)
    }

    /// The median gap between the fire times after `now`.
    pub fn usual_gap(&self, now: Timestamp) -> Option<Span> {
        let fires = std::iter::successors(self.fire_after(now), |fire| self.fire_after(*fire));
        let fires: Vec<Timestamp> = fires.take(9).collect();
        let mut gaps: Vec<Span> = fires.windows(2).map(|pair| pair[1] - pair[0]).collect();
        gaps.sort_unstable();
        gaps.get(gaps.len() / 2).copied()
    }

    /// Whether a pause, `except` or `maintenance` covers this time.
    pub fn is_excused(&self, time: Timestamp) -> bool {
        self.paused
            || self.rules.except.iter().flatten().any(|dates| dates.contains(self.zone.local(time).date()))
            || self.maintenance_until(time).is_some()
    }

    /// Until this, [`Job::is_excused`] says what it does of `time`.
    pub fn next_change_of_excuse(&self, time: Timestamp) -> Option<Timestamp> {
        let of_dates = self.rules.except.iter().flatten().filter_map(|dates| dates.next_edge(&self.zone, time));
        self.maintenance.iter().filter_map(|window| window.next_edge(time)).chain(of_dates).min()
    }

    /// When the maintenance that covers this time ends.
    pub fn maintenance_until(&self, time: Timestamp) -> Option<Timestamp> {
        self.maintenance.iter().filter_map(|window| window.end_around(time)).max()
    }

    pub fn hosts(&self) -> &[Name] {
        self.rules.hosts.as_deref().unwrap_or_default()
    }

    /// The host, if it is one that the job is owed on by name.
    pub fn listed<'a>(&self, host: &'a Option<Name>) -> Option<&'a Name> {
        host.as_ref().filter(|host| self.hosts().contains(host))
    }

    pub fn concurrency(&self) -> Concurrency {
        self.rules.concurrency.unwrap_or_default()
    }

    /// A `slow_factor` that someone wrote is to hold for short runs too.
    pub fn slow_floor(&self) -> Span {
        self.rules.slow_floor.unwrap_or(if self.rules.slow_factor.is_some() {
            Span::SECOND
        } else {
            Span::from_secs(10)
        })
    }
}

fn schedule_of(settings: &JobSettings, machine_zone: &Zone) -> Result<Option<Schedule>, BadSetting> {
    let period =
        |key, period: Span| if period > Span::ZERO { Ok(period) } else { bad(key, "must be longer than zero") };
    Ok(match (&settings.cron, settings.every, settings.fixed_delay) {
        (None, None, None) => None,
        (None, Some(every), None) => Some(Schedule::Every(period("every", every)?)),
        (None, None, Some(delay)) => Some(Schedule::FixedDelay(period("fixed_delay", delay)?)),
        (Some(expression), None, None) => {
            let zone = settings.timezone.as_ref().unwrap_or(machine_zone).clone();
            let cron =
                Cron::parse(expression, settings.dialect, zone).or_else(|error| bad("cron", error.explained()))?;
            if !cron.is_disabled() && cron.next_after(Timestamp::default()).is_none() {
                return bad("cron", format!("`{expression}` never fires: no date has that day, month and weekday"));
            }
            Some(cron.interval().map_or(Schedule::Cron(cron), Schedule::Every))
        }
        (Some(_), ..) => return bad("cron", "give only one of `cron`, `every` and `fixed_delay`"),
        (None, ..) => return bad("every", "give only one of `every` and `fixed_delay`"),
    })
}

/// A thread pool that jobs share.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PoolSettings {
    pub name: Name,
    /// Its threads on each host.
    pub size: Option<std::num::NonZeroU32>,
    /// How long work must wait before that is an alert.
    #[serde(rename = "for")]
    pub patience: Option<Span>,
}

/// A job's entry in the config file. Most differ only in their expression, and share the rest.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// The config file that it is in.
    pub file: Name,
    pub cron: Option<Name>,
    pub rest: Arc<JobSettings>,
}

/// Hands out one copy of settings that come up again and again.
#[derive(Default)]
pub struct SharedSettings(VecDeque<Arc<JobSettings>>);

impl SharedSettings {
    pub fn share(&mut self, settings: Arc<JobSettings>) -> Arc<JobSettings> {
        const REMEMBERED: usize = 32;
        let known = self.0.iter().position(|known| *known == settings).and_then(|index| self.0.remove(index));
        let shared = known.unwrap_or(settings);
        self.0.truncate(REMEMBERED - 1);
        self.0.push_front(shared.clone());
        shared
    }
}

/// What the config file tells the engine.
#[derive(Clone, Debug)]
pub struct Plan {
    pub jobs: BTreeMap<Name, Entry>,
    /// The config files that are there, and not blank.
    pub files: BTreeSet<Name>,
    /// Entries whose name has a `*`, which apply to every job they fit.
    pub patterns: Vec<JobSettings>,
    pub defaults: JobSettings,
    pub pools: BTreeMap<Name, PoolSettings>,
    /// Every host that some job's `hosts` lists.
    pub listed_hosts: BTreeSet<Name>,
    /// The jobs that have a `uuid`, by it in lower case.
    pub uuids: BTreeMap<String, Name>,
    /// The names of the logs and polled sources.
    pub sources: Vec<Name>,
    pub receivers: Vec<Name>,
    pub clock_skew: Span,
    /// `defaults.timezone`, or else this machine's.
    pub zone: Zone,
}

impl Plan {
    /// The jobs whose entries were added, changed or removed. None if what applies to every job has changed.
    pub fn edited_since(&self, before: &Self) -> Option<BTreeSet<Name>> {
        if (&self.patterns, &self.defaults, &self.zone) != (&before.patterns, &before.defaults, &before.zone) {
            return None;
        }
        let (mut edited, mut old) = (BTreeSet::new(), before.jobs.iter().peekable());
        for (name, entry) in &self.jobs {
            while let Some((removed, _)) = old.next_if(|(other, _)| *other < name) {
                edited.insert(removed.clone());
            }
            if old.next_if(|(other, _)| *other == name).is_none_or(|(_, was)| was != entry) {
                edited.insert(name.clone());
            }
        }
        edited.extend(old.map(|(removed, _)| removed.clone()));
        Some(edited)
    }

    /// The zone of an event's times that have no offset, as far as it and the config file tell.
    pub fn zone_of<'a>(&'a self, event: &'a Event) -> &'a Zone {
        let Event::Job(event) = event else { return &self.zone };
        let configured = self.jobs.get(&event.job).and_then(|job| job.rest.timezone.as_ref());
        configured.or_else(|| event.registration.as_ref()?.0.timezone.as_ref()).unwrap_or(&self.zone)
    }

    /// The job's own entry wins, then patterns in order, then what it registered, then `defaults`.
    pub fn job(&self, name: &Name, registered: Option<&JobSettings>) -> Result<Job, BadSetting> {
        let own = self
            .jobs
            .get(name)
            .map(|entry| JobSettings { cron: entry.cron.clone(), ..JobSettings::clone(&entry.rest) })
            .unwrap_or_default();
        let patterns = self.patterns.iter().filter(|entry| entry.name.as_ref().is_some_and(|it| text::fits(it, name)));
        let configured = patterns.fold(own, JobSettings::over);
        let settings = match registered {
            Some(registered) => configured.over_own(registered),
            None => configured,
        };
        Job::new(name.clone(), settings.over(&self.defaults), &self.zone)
    }
}

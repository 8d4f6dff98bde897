//! Which job a cron or journal line belongs to, when several hosts run the same thing.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use super::command;
use super::hosts::{self, Fit};
use crate::config::logs::{Format, Log};
use crate::model::{Job, JobSettings, Name, Plan, limits};
use crate::time::{Span, Timestamp};

/// How many fire times are compared to see whether two jobs share one: for each pair, and among all with one command.
const FIRES_PER_PAIR: usize = 2000;
const FIRES_IN_ALL: usize = 4_000_000;

/// Configured jobs, by the command or the unit that their lines give.
#[derive(Default)]
pub struct Index(HashMap<String, Vec<Job>>);

impl Index {
    fn new(plan: &Plan, key: impl Fn(&Name, &JobSettings) -> Option<String>) -> Self {
        let mut index = Self::default();
        for (name, entry) in &plan.jobs {
            if let Some(key) = key(name, &entry.rest) {
                index.0.entry(key).or_default().extend(plan.job(name, None));
            }
        }
        index
    }

    pub fn commands(plan: &Plan, as_logged: fn(&str) -> &str) -> Self {
        Self::new(plan, |_, job| Some(command::masked(as_logged(job.command.as_ref()?))))
    }

    /// By the service's name without `.service`.
    pub fn units(plan: &Plan) -> Self {
        Self::new(plan, |_, job| {
            let unit = job.unit.as_ref()?;
            Some(unit.strip_suffix(".service").unwrap_or(unit).into())
        })
    }

    pub fn get(&self, key: &str) -> &[Job] {
        self.0.get(key).map_or(&[], Vec::as_slice)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

pub struct Owners {
    plan: Arc<Plan>,
    /// The log's `host`.
    host: Option<Name>,
    discover: bool,
    is_first_log: bool,
    /// The first host whose lines gave a discovered job.
    pub first_host: OnceLock<Name>,
}

impl Owners {
    pub fn new(log: &Log, plan: &Arc<Plan>, index: &Index) -> Self {
        Self {
            plan: plan.clone(),
            host: log.host.clone(),
            discover: log.discover.unwrap_or(index.is_empty()),
            is_first_log: !log.repeats_format,
            first_host: OnceLock::new(),
        }
    }

    fn host<'a>(&'a self, named: &'a Option<Name>) -> Option<&'a str> {
        match named {
            Some(named) => Some(hosts::fuller(named, self.host.as_ref())),
            None => self.host.as_deref(),
        }
    }

    /// Of the jobs that run on the line's host, the one that was due at `time`, and then one that is not `busy`.
    pub fn choose<'a>(
        &self,
        jobs: impl IntoIterator<Item = &'a Job>,
        host: &Option<Name>,
        time: Timestamp,
        busy: impl Fn(&Job) -> bool,
    ) -> Result<Option<Name>, String> {
        let host = self.host(host);
        let here: Vec<(&Job, Fit)> =
            jobs.into_iter().filter_map(|job| Some((job, hosts::best_fit(job.hosts(), host)?))).collect();
        if here.len() < 2 {
            return Ok(here.first().map(|(job, _)| job.name.clone()));
        }
        let due = |job: &Job| job.cron().and_then(|cron| cron.latest_by(time + Span::from_secs(5)));
        let Some(&(best, fit)) = here.iter().max_by_key(|(job, fit)| (due(job), !busy(job), *fit)) else {
            return Ok(None);
        };
        let is_rival = |(job, other_fit): &&(&Job, Fit)| {
            fit != Fit::Exact && *other_fit == fit && due(job) == due(best) && !may_share_host(job, best)
        };
        match here.iter().find(is_rival) {
            Some((rival, _)) => Err(format!(
                "the line could be of `{}` or `{}`, which run on different hosts: set the log's `host` to the full name",
                rival.name, best.name
            )),
            None => Ok(Some(best.name.clone())),
        }
    }

    /// The configured job of this name, if it runs on the line's host.
    pub fn configured(&self, name: &str, host: &Option<Name>) -> Option<Name> {
        let (name, _) = self.plan.jobs.get_key_value(name)?;
        hosts::best_fit(hosts::listed_for(&self.plan, name), self.host(host)).map(|_| name.clone())
    }

    /// The job for something that no job names. Each host has its own, or one's success would end another's failure.
    pub fn discovered(&self, name: &str, host: &Option<Name>) -> Option<Name> {
        if !self.discover {
            return None;
        }
        let Some(host) = self.host(host) else { return Some(name.into()) };
        let listed = hosts::listed_for(&self.plan, name);
        let keeps_name = if listed.is_empty() {
            let is_first = self.is_first_log && hosts::fit(self.first_host.get_or_init(|| host.into()), host).is_some();
            is_first && !self.plan.jobs.contains_key(name)
        } else {
            hosts::best_fit(listed, Some(host)).is_some()
        };
        if keeps_name {
            return Some(name.into());
        }
        let name = format!("{name}@{}", host.trim_end_matches('.').to_lowercase());
        Some(name.chars().take(limits::NAME_CHARS).collect())
    }
}

fn may_share_host(one: &Job, other: &Job) -> bool {
    one.hosts().is_empty() || one.hosts().iter().any(|host| hosts::best_fit(other.hosts(), Some(host)).is_some())
}

/// Without two cron schedules, nothing says which job was due.
fn may_fire_together(one: &Job, other: &Job, now: Timestamp, fires: usize) -> bool {
    one.cron().zip(other.cron()).is_none_or(|(one, other)| one.fires_with(other, now, fires))
}

/// For each job whose lines could be another's, what to do about it. The command is left out: it may hold a password.
pub fn conflicts(logs: &[Log], plan: &Plan, now: Timestamp) -> Vec<String> {
    let reads = |format| logs.iter().any(|log| log.format == format);
    let mut indexes = Vec::new();
    if reads(Format::Cron) {
        let fix = "give each its own `hosts` or `user`, or end each crontab line and `command` with its own # comment";
        indexes.push((Index::commands(plan, |command| command), "command", fix));
    }
    if reads(Format::Systemd) {
        indexes.push((Index::units(plan), "unit", "give each its own `hosts`, or keep one"));
    }
    let mut found = BTreeMap::new();
    for (index, key, fix) in &indexes {
        for jobs in index.0.values() {
            let fires = (FIRES_IN_ALL / jobs.len().max(1).pow(2)).clamp(2, FIRES_PER_PAIR);
            for (position, job) in jobs.iter().enumerate() {
                let is_rival = |other: &&Job| {
                    let users = job.rules.user.as_ref().zip(other.rules.user.as_ref());
                    let users_differ = *key == "command" && users.is_some_and(|(one, other)| one != other);
                    !users_differ && may_share_host(job, other) && may_fire_together(job, other, now, fires)
                };
                if let Some(rival) = jobs[..position].iter().find(is_rival) {
                    let (one, other) = (&rival.name, &job.name);
                    let problem =
                        format!("`{one}` and `{other}` have the same `{key}`, so one log line could be of either");
                    found.insert((other, key), format!("{problem}: {fix}"));
                }
            }
        }
    }
    found.into_values().collect()
}

//! The jobs found so far, and what could not be carried over.

use std::collections::{BTreeMap, HashMap};
use std::fmt::{self, Display};
use std::rc::Rc;

use serde::Deserialize;
use serde_yaml::Value;

use super::names::{self, NameRequest};
use crate::config::settings;
use crate::mask;
use crate::model::{Job, JobSettings, Name, limits, text};
use crate::schedule::Zone;
use crate::time::{Span, Timestamp};

/// How far ahead two schedules are searched for a fire time that they share.
const FIRES_COMPARED: usize = 2000;

/// A job's grace when none is set. A scheduler's own delays come on top of it.
pub const USUAL_GRACE: Span = Span::from_mins(2);
/// Bounds the work on a command that very many lines share.
const MOST_COMPARED: usize = 500;

#[derive(Clone)]
pub struct Location {
    pub file: Rc<str>,
    pub line: Option<usize>,
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

#[derive(Default)]
pub struct Importer {
    /// From `--timezone`.
    pub zone: Option<Zone>,
    /// From `--prefix`.
    pub prefix: String,
    requests: Vec<NameRequest>,
    jobs: Vec<JobSettings>,
    /// Where each was first seen.
    fixed_names: HashMap<String, Location>,
    uuids: HashMap<String, Location>,
    /// The jobs that have each command.
    commands: HashMap<String, Vec<(Location, Job)>>,
    notes: Vec<String>,
    skipped: usize,
    has_unread_input: bool,
}

impl Importer {
    pub fn new(zone: Option<Zone>, prefix: String) -> Self {
        Self { zone, prefix, ..Self::default() }
    }

    pub fn note(&mut self, place: &Location, message: impl Display) {
        let message = message.to_string();
        self.notes.push(text::printable(&format!("{place}: {}", mask::secrets(&message))));
    }

    pub fn skip(&mut self, place: &Location, reason: impl Display) {
        self.skipped += 1;
        self.note(place, format_args!("skipped: {reason}"));
    }

    /// For input of which it is unknown how many jobs it holds.
    pub fn fail(&mut self, place: &Location, reason: impl Display) {
        self.has_unread_input = true;
        self.note(place, format_args!("cannot be read: {reason}"));
    }

    pub fn has_unread_input(&self) -> bool {
        self.has_unread_input
    }

    pub fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    /// Skips a job that would make the config invalid.
    pub fn add(&mut self, place: &Location, request: NameRequest, mut job: JobSettings) {
        if job.cron.is_some() && job.timezone.is_none() {
            job.timezone = self.zone.clone();
        }
        job.description = job.description.map(|text| mask::secrets(&text).into());
        match self.admit(place, &request, &job) {
            Ok(()) => {
                self.requests.push(request);
                self.jobs.push(job);
            }
            Err(reason) => self.skip(place, reason),
        }
    }

    fn admit(&mut self, place: &Location, request: &NameRequest, job: &JobSettings) -> Result<(), String> {
        if self.jobs.len() >= limits::JOBS {
            return Err(format!("there are more than the limit of {} jobs", limits::JOBS));
        }
        let reread = serde_yaml::to_value(job).and_then(JobSettings::deserialize).map_err(|bad| bad.to_string())?;
        settings::check(&reread, &[]).map_err(|bad| bad.to_string())?;
        // The lines after the first point at the fault, which a one-line report has no room for.
        let checked = Job::new(Name::default(), reread, &Zone::utc())
            .map_err(|bad| bad.to_string().lines().next().unwrap_or_default().to_owned())?;
        claim(&mut self.uuids, job.uuid.as_deref(), place).map_err(|first| format!("{first} has the same uuid"))?;
        self.claim_log_lines(place, checked)?;
        claim(&mut self.fixed_names, request.fixed(), place)
            .map_err(|first| format!("{first} has the same job name, and a job has one schedule: give each its own"))
    }

    /// Cron's log gives only a command, a user and a time, so two jobs must not have all three in common.
    fn claim_log_lines(&mut self, place: &Location, job: Job) -> Result<(), String> {
        let (Some(command), Some(cron)) = (&job.rules.command, job.cron()) else { return Ok(()) };
        let others = self.commands.entry(command.split_whitespace().collect::<Vec<_>>().join(" ")).or_default();
        let is_rival = |other: &Job| {
            let users_differ = job.rules.user.as_ref().zip(other.rules.user.as_ref()).is_some_and(|(a, b)| a != b);
            !users_differ
                && other.cron().is_some_and(|other| other.fires_with(cron, Timestamp::default(), FIRES_COMPARED))
        };
        if let Some((first, _)) = others.iter().take(MOST_COMPARED).find(|(_, other)| is_rival(other)) {
            let fix = "end each line with its own `# label`, or list their machines under that job's `hosts`";
            return Err(format!("{first} has the same command and user and a fire time in common: {fix}"));
        }
        others.push((place.clone(), job));
        Ok(())
    }

    pub fn yaml(&self) -> serde_yaml::Result<String> {
        let named = names::grant(&self.requests, &self.prefix).into_iter().zip(&self.jobs);
        let jobs: Vec<_> = named.map(|(name, job)| JobSettings { name: Some(name.into()), ..job.clone() }).collect();
        let mut config = serde_yaml::to_value(BTreeMap::from([("jobs", jobs)]))?;
        escape_variables(&mut config);
        serde_yaml::to_string(&config)
    }

    pub fn report(&self) -> String {
        let notes: String = self.notes.iter().flat_map(|note| [note, "\n"]).collect();
        if self.is_empty() {
            return notes;
        }
        format!("{notes}{} imported, {} skipped\n", text::counted(self.jobs.len(), "job"), self.skipped)
    }
}

/// Fails with the place that had it first.
fn claim(claimed: &mut HashMap<String, Location>, key: Option<&str>, place: &Location) -> Result<(), Location> {
    let Some(key) = key else { return Ok(()) };
    if let Some(first) = claimed.get(key) {
        return Err(first.clone());
    }
    claimed.insert(key.to_owned(), place.clone());
    Ok(())
}

fn escape_variables(value: &mut Value) {
    match value {
        Value::String(text) => *text = text.replace("${", "$${"),
        Value::Sequence(items) => items.iter_mut().for_each(escape_variables),
        Value::Mapping(entries) => entries.values_mut().for_each(escape_variables),
        _ => {}
    }
}

//! The incident report that `replay` prints for a person.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::messages::Messages;
use crate::cli::table::table;
use crate::config::Config;
use crate::engine::{AlertChange, Change, Engine, JobState};
use crate::model::text::{counted, printable};
use crate::model::{Alert, Kind, Name, Notice, Status};
use crate::time::Timestamp;

/// Past these, incidents and jobs are only counted.
const INCIDENTS_SHOWN: usize = 500;
const JOBS_SHOWN: usize = 100;

pub struct Report {
    start: Timestamp,
    events: u64,
    incidents: BTreeMap<u64, Alert>,
    kinds: BTreeMap<Kind, usize>,
    messages: Messages,
}

impl Report {
    pub fn new(start: Timestamp, config: &Config) -> Self {
        Self { start, events: 0, incidents: BTreeMap::new(), kinds: BTreeMap::new(), messages: Messages::new(config) }
    }

    pub fn add(&mut self, events: u64, changes: Vec<AlertChange>, notices: &[(Name, Notice)]) {
        self.events += events;
        notices.iter().for_each(|(receiver, notice)| self.messages.add(receiver, notice));
        for AlertChange { change, alert, .. } in changes {
            if change == Change::Opened {
                *self.kinds.entry(alert.kind()).or_default() += 1;
            }
            if self.incidents.len() < INCIDENTS_SHOWN || self.incidents.contains_key(&alert.id) {
                self.incidents.insert(alert.id, alert);
            }
        }
    }

    pub fn write(&self, engine: &Engine, end: Timestamp, skipped: u64, out: &mut impl Write) -> io::Result<()> {
        let zone = &engine.plan().zone;
        let [from, until] = [self.start, end].map(|time| zone.local(time).format("%Y-%m-%d %H:%M"));
        let skipped = if skipped > 0 {
            format!(" Skipped {}.", counted(skipped as usize, "invalid line"))
        } else {
            String::new()
        };
        let (events, jobs) = (counted(self.events as usize, "event"), counted(engine.job_count(), "job"));
        writeln!(out, "Replayed {events} of {jobs}, from {from} to {until} {zone}.{skipped}\n")?;

        let total: usize = self.kinds.values().sum();
        let kinds: Vec<String> = self.kinds.iter().map(|(kind, count)| format!("{count} {kind}")).collect();
        match total {
            0 => writeln!(out, "No alert would have been raised.\n")?,
            _ => writeln!(out, "{} would have been raised: {}.\n", counted(total, "alert"), kinds.join(", "))?,
        }
        self.messages.write(out)?;
        self.incidents.values().try_for_each(|alert| write_incident(alert, out))?;
        if total > self.incidents.len() {
            writeln!(out, "{} more are not shown: --format json gives them all.\n", total - self.incidents.len())?;
        }
        write_jobs(engine, out)
    }
}

fn write_incident(alert: &Alert, out: &mut impl Write) -> io::Result<()> {
    let (diagnosis, opened) = (alert.diagnosis(), alert.context.zone.local(alert.opened).format("%Y-%m-%d %H:%M:%S"));
    let outcome = alert
        .resolved
        .map_or("still open at the end".into(), |resolved| format!("resolved after {}", resolved - alert.opened));
    writeln!(
        out,
        "{opened}  {}  {}  {}  ({outcome})",
        alert.severity.to_string().to_uppercase(),
        alert.kind(),
        alert.subject.name()
    )?;
    writeln!(out, "    {}\n    {}\n", printable(&diagnosis.facts), diagnosis.advice)
}

fn write_jobs(engine: &Engine, out: &mut impl Write) -> io::Result<()> {
    let mut jobs: Vec<&JobState> = engine.jobs().collect();
    let trouble = |watched: &JobState| {
        watched.totals().missed + watched.totals().runs(Status::Failure) + watched.totals().runs(Status::Lost)
    };
    jobs.sort_by_key(|watched| (std::cmp::Reverse(trouble(watched)), &watched.job.name));
    let rows = jobs.iter().take(JOBS_SHOWN).map(|watched| {
        let totals = watched.totals();
        let expected = watched.job.schedule.as_ref().map_or("-".into(), |_| watched.expected_so_far().to_string());
        let counts =
            [totals.runs(Status::Success), totals.runs(Status::Failure), totals.missed, totals.runs(Status::Lost)]
                .map(|count| count.to_string());
        let usual = watched.usual().baseline().or(totals.last_duration).map_or("-".into(), |usual| usual.to_string());
        [watched.job.name.to_string(), expected].into_iter().chain(counts).chain([usual])
    });
    writeln!(out, "{}", table(["JOB", "EXPECTED", "SUCCEEDED", "FAILED", "MISSED", "LOST", "USUALLY TAKES"], rows))?;
    if jobs.len() > JOBS_SHOWN {
        writeln!(out, " and {} more", jobs.len() - JOBS_SHOWN)?;
    }
    let mut suggestions = jobs.into_iter().filter_map(crate::cli::check::suggestion).take(JOBS_SHOWN);
    suggestions.try_for_each(|suggestion| writeln!(out, "\n{suggestion}"))
}

//! Which events and inventories may come in.

use std::collections::{HashMap, HashSet};

use super::caller::Caller;
use super::error::{Error, ErrorKind, Result};
use crate::config::Token;
use crate::model::{Event, Name, Phase, Reporter, limits};
use crate::monitor::Monitor;

/// Judges the events of one request.
pub struct Admission<'a> {
    monitor: &'a Monitor,
    token: Option<&'a Token>,
    /// How many more jobs there may be, unless the request is too small to reach that.
    room: Option<usize>,
    new_jobs: HashSet<Name>,
    /// Each job's starts less its ends, unless the request is too small for that to matter.
    opened: Option<HashMap<Name, isize>>,
}

impl<'a> Admission<'a> {
    pub fn new(monitor: &'a Monitor, caller: &'a Caller, most_events: usize) -> Self {
        let room = Some(limits::JOBS.saturating_sub(monitor.job_count())).filter(|room| most_events > *room);
        let opened = (most_events > 2 * limits::OPEN_RUNS).then(HashMap::new);
        Self { monitor, token: caller.token(), room, new_jobs: HashSet::new(), opened }
    }

    pub fn admit(&mut self, mut event: Event) -> Result<Event> {
        match &mut event {
            Event::Job(event) => {
                self.admit_job("job", &mut event.job)?;
                self.admit_reporter(&mut event.reporter);
                self.count_run(&event.job, event.phase)?;
            }
            Event::Pool(sample) => {
                self.admit_reporter(&mut sample.reporter);
                if let Some(token) = self.token {
                    refuse_secret(token, "pool", &sample.pool)?;
                    require_cover(token, "pool", &sample.pool)?;
                }
            }
        }
        Ok(event)
    }

    /// An event loses a claim that its token may not make, and counts as any other. Senders and log shippers have
    /// their own uses for a field called `application`.
    fn admit_reporter(&self, reporter: &mut Option<Box<Reporter>>) {
        if let (Some(token), Some(claimed)) = (self.token, reporter.as_mut())
            && name_application(token, &mut claimed.application).is_err()
        {
            *reporter = None;
        }
    }

    /// Gives the application its full name, and checks that the caller may speak for it.
    pub fn admit_application(&self, application: &mut Name) -> Result<()> {
        let Some(token) = self.token else { return Ok(()) };
        name_application(token, application)?;
        if token.jobs.is_none() {
            return Ok(());
        }
        // Any instance can retire any job of its application.
        let qualifier = format!("{application}/");
        let is_covered =
            |job: &str| token.covers(job) || job.strip_prefix(&qualifier).is_some_and(|it| token.covers(it));
        if self.monitor.live().engine.jobs_of(application).all(|it| is_covered(&it.job.name)) {
            return Ok(());
        }
        let message = "application: it has jobs that this token may not report for: choose another name, \
                       or add them to the token's `jobs`";
        Err(Error::new(ErrorKind::Forbidden, message))
    }

    /// Gives the job its full name, and checks that the caller may report for it and that there is room for it.
    pub fn admit_job(&mut self, field: &str, name: &mut Name) -> Result<()> {
        if let Some(token) = self.token {
            add_prefix(token, field, name)?;
            // Another spelling must not reach a job that the token may not.
            if token.jobs.is_some()
                && let Some(meant) = self.monitor.live().engine.job_meant(name)
            {
                name.clone_from(&meant.job.name);
            }
            require_cover(token, field, name)?;
        }
        let Some(room) = self.room else { return Ok(()) };
        if self.new_jobs.contains(name) || self.monitor.live().engine.job(name).is_some() {
            return Ok(());
        }
        if self.new_jobs.len() >= room {
            return Err(Error::invalid(format!(
                "{field}: there are already the limit of {} jobs: remove some, and keep run ids out of names",
                limits::JOBS
            )));
        }
        self.new_jobs.insert(name.clone());
        Ok(())
    }

    /// Each event of a job costs more with each run that it has open, and the other jobs would wait.
    fn count_run(&mut self, job: &Name, phase: Phase) -> Result<()> {
        let is_start = phase == Phase::Start;
        let opened = self.opened.as_mut().map_or(0, |opened| {
            let count = opened.entry(job.clone()).or_default();
            *count += isize::from(is_start) - isize::from(matches!(phase, Phase::End(_)));
            *count
        });
        if is_start && (opened > 2 * limits::OPEN_RUNS as isize || self.monitor.is_runaway(job)) {
            let message = format!(
                "job: it has more than the limit of {} runs open: end some, or set `reports_end: false`",
                limits::OPEN_RUNS
            );
            return Err(Error::new(ErrorKind::TooMany, message));
        }
        Ok(())
    }
}

fn refuse_secret(token: &Token, field: &str, name: &str) -> Result<()> {
    if token.token.expose() == name {
        let message = format!("{field}: is the token itself, which would then show on every page: give a name");
        return Err(Error::invalid(message));
    }
    Ok(())
}

fn add_prefix(token: &Token, field: &str, name: &mut Name) -> Result<()> {
    refuse_secret(token, field, name)?;
    if token.prefix.is_some() {
        *name = token.full_name(name);
        limits::check_name(name)
            .map_err(|problem| Error::invalid(format!("{field}: with the token's prefix, it {problem}")))?;
    }
    Ok(())
}

/// A token for `billing.*` may speak for `billing`, as well as for `billing.eu`.
fn name_application(token: &Token, application: &mut Name) -> Result<()> {
    add_prefix(token, "application", application)?;
    if [".*", "/*", "-*", "_*"].iter().any(|all_under| token.covers(&format!("{application}{all_under}"))) {
        return Ok(());
    }
    require_cover(token, "application", application)
}

fn require_cover(token: &Token, field: &str, name: &str) -> Result<()> {
    if !token.covers(name) {
        let message = format!("{field}: this token may not report for it: add it to the token's `jobs`");
        return Err(Error::new(ErrorKind::Forbidden, message));
    }
    Ok(())
}

//! Which events and inventories may come in.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use super::caller::Caller;
use super::error::{Error, ErrorKind, Result};
use super::places::Places;
use crate::config::Token;
use crate::model::{Event, Name, Phase, Registration, Reporter, Sender, limits};
use crate::monitor::Monitor;

/// Judges the events of one request.
pub struct Admission<'a> {
    monitor: &'a Monitor,
    token: Option<&'a Token>,
    sender: Sender,
    pub places: Places,
    /// Each job's starts less its ends, unless the request is too small for that to matter.
    opened: Option<HashMap<Name, isize>>,
}

impl<'a> Admission<'a> {
    pub fn new(monitor: &'a Monitor, caller: &'a Caller, most_events: usize) -> Self {
        let opened = (most_events > 2 * limits::OPEN_RUNS).then(HashMap::new);
        Self {
            monitor,
            token: caller.token(),
            sender: caller.sender(),
            places: Places::new(monitor, most_events),
            opened,
        }
    }

    pub fn admit(&mut self, mut event: Event) -> Result<Event> {
        match &mut event {
            Event::Job(event) => {
                self.admit_job("job", &mut event.job)?;
                self.admit_reporter(&mut event.reporter);
                self.count_run(&event.job, event.phase)?;
                event.registration.iter_mut().for_each(|said| _ = self.admit_pool(said));
                event.sender = self.sender_on(&event.host, [&event.job]);
            }
            Event::Pool(sample) => {
                self.admit_reporter(&mut sample.reporter);
                if let Some(token) = self.token {
                    refuse_secret(token, "pool", &sample.pool)?;
                    require_cover(token, "pool", &sample.pool)?;
                }
                sample.sender = self.sender_on(&sample.host, []);
            }
        }
        Ok(event)
    }

    /// A job stays out of a pool that its token does not cover, and is watched all the same. False if it had to.
    pub fn admit_pool(&self, said: &mut Registration) -> bool {
        let foreign = said.0.pool.take_if(|pool| self.token.is_some_and(|token| !token.covers(pool)));
        if foreign.is_some() {
            self.monitor.foreign_pools.fetch_add(1, Ordering::Relaxed);
        }
        foreign.is_none()
    }

    /// Who is speaking, of these jobs on these hosts.
    pub fn sender_on<'n>(
        &self,
        hosts: impl IntoIterator<Item = &'n Name>,
        jobs: impl IntoIterator<Item = &'n Name> + Clone,
    ) -> Sender {
        let Some(token) = self.token.filter(|_| self.sender.is_limited) else { return self.sender };
        let is_own = |host: &Name| {
            let (plan, owner) = {
                let engine = &self.monitor.live().engine;
                (engine.plan().clone(), engine.host(host).and_then(|host| host.owner.clone()))
            };
            let lists_it = |job: &Name| {
                let known = self.monitor.live().engine.job(job).and_then(|job| job.is_configured_on(host));
                known.unwrap_or_else(|| plan.job(job, None).is_ok_and(|job| job.hosts().contains(host)))
            };
            match owner {
                _ if token.covers(host) => true,
                Some(owner) if covers_application(token, &owner) => true,
                _ if plan.listed_hosts.contains(host) => jobs.clone().into_iter().any(lists_it),
                owner => owner.is_none(),
            }
        };
        Sender { is_guest: !hosts.into_iter().all(is_own), ..self.sender }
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
        self.places.take(field, name, self.sender)
    }

    /// Past the limit, each start would cost an earlier run its end.
    fn count_run(&mut self, job: &Name, phase: Phase) -> Result<()> {
        let is_start = phase == Phase::Start;
        let opened = self.opened.as_mut().map_or(0, |opened| {
            let count = opened.entry(job.clone()).or_default();
            *count += isize::from(is_start) - isize::from(matches!(phase, Phase::End(_)));
            *count
        });
        let excess = opened - 2 * limits::OPEN_RUNS as isize;
        let listed_hosts = || self.monitor.live().engine.job_meant(job).map_or(0, |it| it.job.hosts().len()) as isize;
        if is_start && ((excess > 0 && excess > listed_hosts()) || self.monitor.is_runaway(job)) {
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
fn covers_application(token: &Token, application: &str) -> bool {
    ["", ".*", "/*", "-*", "_*"].iter().any(|all_under| token.covers(&format!("{application}{all_under}")))
}

fn name_application(token: &Token, application: &mut Name) -> Result<()> {
    add_prefix(token, "application", application)?;
    if covers_application(token, application) { Ok(()) } else { require_cover(token, "application", application) }
}

fn require_cover(token: &Token, field: &str, name: &str) -> Result<()> {
    if !token.covers(name) {
        let message = format!("{field}: this token may not report for it: add it to the token's `jobs`");
        return Err(Error::new(ErrorKind::Forbidden, message));
    }
    Ok(())
}

//! Places for new jobs, promised before a request is answered, so that senders at the same moment cannot share one.

use std::sync::atomic::Ordering::SeqCst;

use foldhash::{HashMap, HashSet};

use super::error::{Error, ErrorKind, Result};
use crate::model::kinds::{Crowded, Limit};
use crate::model::{Action, Name, Sender, limits};
use crate::monitor::Monitor;

/// They are given back when this is dropped, which must be after the engine has had the request.
pub struct Places {
    monitor: Monitor,
    promised: usize,
    /// Each event has one, so no name needs looking up.
    is_ample: bool,
    names: HashSet<Name>,
    families: HashMap<Name, usize>,
    has_warned: bool,
}

impl Places {
    pub fn new(monitor: &Monitor, most_jobs: usize) -> Self {
        // Such guesses stay within the spare places, so that they keep no real job out.
        let guess = |promised: usize| {
            Some(promised + most_jobs)
                .filter(|all| *all <= limits::SPARE_JOBS && monitor.job_count() + all <= limits::JOBS)
        };
        let is_ample = monitor.promised_jobs.fetch_update(SeqCst, SeqCst, guess).is_ok();
        let (names, families) = Default::default();
        let promised = if is_ample { most_jobs } else { 0 };
        Self { monitor: monitor.clone(), promised, is_ample, names, families, has_warned: false }
    }

    pub fn take(&mut self, field: &str, name: &Name, sender: Sender) -> Result<()> {
        if self.is_ample || self.names.contains(name) {
            return Ok(());
        }
        let live = self.monitor.live();
        if live.engine.job_meant(name).is_some() {
            return Ok(());
        }
        let family = limits::family(name);
        let alike = self.families.get(family).copied().unwrap_or(0);
        let (jobs, count) = (live.engine.job_count(), (live.engine.family_size(name) + alike) as u32);
        if live.engine.is_crowding(name, self.names.len(), alike) || jobs >= limits::JOBS + limits::SPARE_JOBS {
            if !std::mem::replace(&mut self.has_warned, true) && !live.engine.has_warned_of(Limit::Jobs) {
                warn(&self.monitor, Limit::Jobs, name, count, sender);
            }
            return Err(Error::invalid(format!(
                "{field}: there are already the limit of {} jobs, and {count} named like this: remove some, and keep run ids out of names",
                limits::JOBS
            )));
        }
        let one_more = |promised| (jobs + promised < limits::JOBS + limits::SPARE_JOBS).then_some(promised + 1);
        if self.monitor.promised_jobs.fetch_update(SeqCst, SeqCst, one_more).is_err() {
            let message = format!(
                "{field}: too many new jobs at once, near the limit of {} jobs: send it again shortly",
                limits::JOBS
            );
            return Err(Error::new(ErrorKind::TooMany, message));
        }
        self.promised += 1;
        self.names.insert(name.clone());
        self.families.insert(family.into(), alike + 1);
        Ok(())
    }
}

impl Drop for Places {
    fn drop(&mut self) {
        self.monitor.promised_jobs.fetch_sub(self.promised, SeqCst);
    }
}

/// Tells the receivers who is being refused. If that fails, the next refusal tries again.
pub fn warn(monitor: &Monitor, limit: Limit, culprit: &Name, count: u32, sender: Sender) {
    let crowded = Crowded { limit, culprit: culprit.clone(), count, token: sender.token, at: crate::clock::now() };
    let monitor = monitor.clone();
    tokio::spawn(async move { monitor.submit([Action::Crowded(crowded.into())]).await });
}

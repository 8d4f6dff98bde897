//! `host_silent`: several jobs of one host are missed, and nothing has come from it since.

use super::missed::Unexplained;
use crate::engine::jobs::JobKey;
use crate::engine::{Engine, Watched};
use crate::model::kinds::{HostSilent, Missed};
use crate::model::{Context, Finding, Kind, MissCause, Name, Subject};
use crate::schedule::Dialect;

const LEAST_JOBS: usize = 3;
const NAMED: usize = 50;

impl Engine {
    pub(in crate::engine) fn missed_on_host(&mut self, key: JobKey, miss: Unexplained) {
        // XXL-JOB's admin does the firing, so a miss says nothing of the executor where the job last ran.
        let fires_itself = |watched: &&Watched| {
            watched.job.cron().is_none_or(|cron| cron.dialect() != Dialect::XxlJob) || watched.state.found_by.is_empty()
        };
        let Some(watched) = self.jobs.get(key).filter(fires_itself) else { return };
        let Some(name) = miss.listed_host.as_ref().or(watched.last_host()) else { return };
        let Some(host) = self.hosts.edit(name).filter(|host| host.heard < miss.fire) else { return };
        let is_new = host.missing.insert(watched.job.name.clone());
        let (heard, count) = (host.heard, host.missing.len());
        if count < LEAST_JOBS {
            return;
        }
        // The misses that came first could not know their cause.
        let earlier = host.missing.iter().filter(|_| is_new && count == LEAST_JOBS);
        for job in earlier.chain([&watched.job.name]) {
            for lane in [None, Some(name)] {
                self.alerts.update(Kind::Missed, job, lane, |alert| {
                    if let Finding::Missed(Missed { cause, .. }) = &mut alert.finding {
                        *cause = MissCause::HostSilent { host: name.clone(), heard };
                    }
                });
            }
        }
        if is_new {
            let finding = Finding::HostSilent(HostSilent {
                heard,
                jobs: host.missing.iter().take(NAMED).cloned().collect(),
                count: count as u32,
            });
            self.alerts.raise(Subject::host(name), finding, Context::in_zone(watched.job.zone.clone()));
        }
    }

    /// The job has run elsewhere, or is gone.
    pub(in crate::engine) fn job_left_host(&mut self, job: &Name, name: Option<&Name>) {
        let Some(name) = name.filter(|name| self.hosts.get(name).is_some_and(|host| host.missing.contains(job))) else {
            return;
        };
        // A job that lists its hosts is still owed there.
        if self.job(job).is_some_and(|watched| watched.job.hosts().contains(name)) {
            return;
        }
        let Some(host) = self.hosts.edit(name) else { return };
        host.missing.remove(job);
        if host.missing.len() < LEAST_JOBS {
            self.alerts.resolve(Kind::HostSilent, name, Some(name));
        }
    }
}

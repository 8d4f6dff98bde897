//! `host_silent`: several jobs of one host are missed and nothing has come from it, or an application has no live instance.

use crate::engine::alerts::Alerts;
use crate::engine::fleet::Fleet;
use crate::engine::instances::{Instance, Liveness};
use crate::engine::keys::JobKey;
use crate::engine::ledger::WHOLE;
use crate::model::kinds::{ApplicationSilent, HostSilent, MissCause};
use crate::model::{Context, Finding, Kind, Name, Subject};
use crate::time::Timestamp;

const LEAST_JOBS: usize = 3;
const NAMED: usize = 50;

/// A miss that nothing about the job explains. Returns its cause, if that is the silence of whoever should have run it.
pub fn explain_miss(
    fleet: &mut Fleet,
    key: JobKey,
    listed_host: Option<&Name>,
    fire: Timestamp,
    alerts: &mut Alerts,
) -> Option<MissCause> {
    let job = fleet.jobs.get(key)?;
    if let (Some(application), Some(_)) = (job.application(), &job.declared.listed) {
        if let Some(heard) = judge_application(fleet, application, alerts) {
            return Some(MissCause::ApplicationSilent { application: application.clone(), heard });
        }
        // A live instance, such as XXL-JOB's admin, does the firing. Where the job last ran says nothing.
        listed_host?;
    }
    let name = listed_host.or(job.last_host()).filter(|_| !job.sender.is_guest)?;
    let host = fleet.hosts.edit(name).filter(|host| host.heard < fire)?;
    let is_new = host.missing.insert(job.job.name.clone());
    let (heard, count) = (host.heard, host.missing.len());
    if count < LEAST_JOBS {
        return None;
    }
    let cause = MissCause::HostSilent { host: name.clone(), heard };
    if is_new && count == LEAST_JOBS {
        host.missing.iter().for_each(|earlier| blame(earlier, Some(name), &cause, alerts));
    }
    if is_new {
        let silent =
            HostSilent { heard, jobs: host.missing.iter().take(NAMED).cloned().collect(), count: count as u32 };
        alerts.raise(Subject::host(name), silent, Context::in_zone(job.job.zone.clone()));
    }
    Some(cause)
}

/// Gives a cause to a miss that came too early to know it.
fn blame(job: &Name, host: Option<&Name>, cause: &MissCause, alerts: &mut Alerts) {
    for lane in [None, host] {
        alerts.update(Kind::Missed, job, lane, |alert| {
            if let Finding::Missed(missed) = &mut alert.finding {
                missed.cause = cause.clone();
            }
        });
    }
}

/// Opens the alert if no instance of the application is heard, and then returns when the last one was.
pub fn judge_application(fleet: &Fleet, application: &Name, alerts: &mut Alerts) -> Option<Timestamp> {
    // A short grace ends before an instance is given up on, and one heartbeat that is missing explains the miss.
    let back_since = fleet.outages.back_since().unwrap_or(Timestamp::MIN);
    let is_heard = |instance: &Instance| {
        instance.is_live()
            && instance.heartbeat.is_none_or(|beat| alerts.now - instance.heard.max(back_since) <= beat * 3 / 2)
    };
    if fleet.instances.of(application).any(is_heard) {
        return None;
    }
    let last = fleet.instances.of(application).max_by_key(|instance| instance.heard)?;
    if alerts.get(Kind::HostSilent, application, None).is_none() {
        let jobs = fleet.instances.jobs_of(application).filter_map(|key| fleet.jobs.get(key));
        let mut jobs: Vec<Name> = jobs.filter(|job| !job.job.paused).map(|job| job.job.name.clone()).collect();
        let (heard, count) = (last.heard, jobs.len() as u32);
        let cause = MissCause::ApplicationSilent { application: application.clone(), heard };
        jobs.iter().for_each(|job| blame(job, None, &cause, alerts));
        jobs.sort_unstable();
        jobs.truncate(NAMED);
        let silent = ApplicationSilent {
            heard,
            host: last.host.clone(),
            stopped: last.liveness == Liveness::Stopped,
            jobs,
            count,
        };
        if count > 0 {
            alerts.raise(Subject::source(application), silent, fleet.context());
        }
    }
    Some(last.heard)
}

/// The job has run elsewhere, or owes nothing any more.
pub fn job_left_host(fleet: &mut Fleet, job: &Name, name: &Name, alerts: &mut Alerts) {
    if !fleet.hosts.get(name).is_some_and(|host| host.missing.contains(job)) {
        return;
    }
    // A job that lists its hosts is still owed there.
    if fleet.jobs.named(job).is_some_and(|job| !job.job.paused && job.ledger.lane_index(Some(name)) != WHOLE) {
        return;
    }
    let Some(host) = fleet.hosts.edit(name) else { return };
    host.missing.remove(job);
    if host.missing.len() < LEAST_JOBS {
        alerts.resolve(Kind::HostSilent, name, Some(name));
    }
}

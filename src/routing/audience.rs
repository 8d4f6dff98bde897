//! Which receivers an alert is for.

use crate::config::Config;
use crate::config::receivers::Receiver;
use crate::engine::Engine;
use crate::model::{Alert, Job, Kind, Name, Severity, Target};

pub fn job_target(job: &Job) -> Target<'_> {
    let rules = &job.rules;
    Target {
        job: Some(&job.name),
        owner: rules.owner.as_ref(),
        labels: rules.labels.as_ref(),
        pool: rules.pool.as_ref(),
        ..Target::default()
    }
}

/// The alert's own subject, filled in from `job`.
pub fn target<'a>(alert: &'a Alert, job: Option<&'a Name>, engine: &'a Engine) -> Target<'a> {
    let (subject, watched) = (&alert.subject, job.and_then(|job| engine.job(job)));
    let of_job = watched.map_or(Target { job, ..Target::default() }, |watched| job_target(&watched.job));
    Target {
        host: subject.host.as_ref().or(watched.and_then(|watched| watched.last_host())),
        pool: subject.pool.as_ref().or(of_job.pool),
        source: subject.source.as_ref().or(watched.and_then(|watched| watched.source())),
        ..of_job
    }
}

/// `target` is None to ask only about the kind and severity.
pub fn wants(
    config: &Config,
    receiver: &Receiver,
    notify: Option<&[Name]>,
    target: Option<Target>,
    (kind, severity): (Kind, Severity),
) -> bool {
    let is_backup = || config.receivers.iter().filter_map(|it| it.escalate.as_ref()).any(|it| it.to == receiver.name);
    let is_chosen =
        notify.map_or_else(|| receiver.matchers.is_some() || !is_backup(), |names| names.contains(&receiver.name));
    is_chosen
        && receiver.matchers.as_ref().is_none_or(|matchers| {
            matchers.iter().any(|it| it.fits_sort(kind, severity) && target.is_none_or(|target| it.fits_target(target)))
        })
}

/// The jobs whose people an alert concerns.
fn jobs_of(alert: &Alert) -> Vec<&Name> {
    alert.subject.job.iter().chain(alert.finding.concerned_jobs()).collect()
}

pub fn audience<'a>(alert: &Alert, engine: &Engine, config: &'a Config) -> Vec<&'a Name> {
    let (sort, jobs) = ((alert.kind(), alert.severity), jobs_of(alert));
    let others = config.receivers.iter().filter(|receiver| Some(&receiver.name) != alert.subject.receiver.as_ref());
    let those = |test: &dyn Fn(&Receiver) -> bool| -> Vec<&'a Name> {
        others.clone().filter(|it| test(it)).map(|it| &it.name).collect()
    };
    let usual = config.plan.defaults.notify.as_deref().filter(|_| alert.kind() != Kind::DeliveryFailing);
    let chosen = those(&|receiver| {
        let for_job = |job: &&Name| {
            let notify = engine.job(job).map_or(usual, |watched| watched.job.rules.notify.as_deref());
            wants(config, receiver, notify, Some(target(alert, Some(job), engine)), sort)
        };
        jobs.iter().any(for_job)
            || (jobs.is_empty() && wants(config, receiver, usual, Some(target(alert, None, engine)), sort))
    });
    if !chosen.is_empty() || !jobs.is_empty() {
        return chosen;
    }
    // No job's settings turned this one away, so it must not fall between the receivers.
    those(&|receiver| alert.kind() == Kind::DeliveryFailing || wants(config, receiver, usual, None, sort))
}

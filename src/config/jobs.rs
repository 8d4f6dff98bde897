//! Checks the config file's jobs, alone and against each other.

use std::collections::BTreeMap;

use super::file::File;
use super::include::Part;
use super::settings;
use super::yaml::{KeyPath, Problem};
use crate::model::{Entry, Job, JobSettings, Name, Plan, SharedSettings, limits};
use crate::schedule::Zone;
use crate::time::Span;

pub(super) fn plan(file: &mut File, parts: &[Part], problems: &mut Vec<Problem>) -> Plan {
    let files: Vec<Name> = parts.iter().map(|part| part.name(&parts[0])).collect();
    let mut plan = Plan {
        jobs: BTreeMap::new(),
        files: files
            .iter()
            .zip(parts)
            .filter(|(_, part)| !part.text.trim().is_empty())
            .map(|(name, _)| name.clone())
            .collect(),
        patterns: Vec::new(),
        zone: file.defaults.timezone.clone().unwrap_or_else(Zone::system),
        defaults: std::mem::take(&mut file.defaults),
        pools: file.pools.iter().map(|pool| (pool.name.clone(), pool.clone())).collect(),
        listed_hosts: Default::default(),
        uuids: BTreeMap::new(),
        sources: file.logs.iter().map(|log| &log.name).chain(file.sources.iter().map(|it| &it.name)).cloned().collect(),
        receivers: file.receivers.iter().map(|receiver| receiver.name.clone()).collect(),
        clock_skew: file.clock_skew.unwrap_or(Span::from_secs(10)),
    };
    if file.jobs.len() > limits::JOBS {
        problems.push(KeyPath::of("jobs").problem(format!("there are more than the limit of {} jobs", limits::JOBS)));
        return plan;
    }
    let mut check = |settings: &JobSettings, place: &dyn Fn() -> KeyPath, merged: JobSettings| {
        let outcome = Job::new(Name::default(), merged, &plan.zone).and(settings::check(settings, &plan.receivers));
        problems.extend(outcome.err().map(|bad| place().key(bad.key).problem(bad.problem)));
        plan.listed_hosts.extend(settings.hosts.iter().flatten().cloned());
    };
    check(&plan.defaults, &|| KeyPath::of("defaults"), plan.defaults.clone());
    for (index, settings) in file.jobs.iter().enumerate() {
        check(settings, &|| KeyPath::of("jobs").index(index), JobSettings::clone(settings).over(&plan.defaults));
    }

    for (key, set) in [("name", plan.defaults.name.is_some()), ("uuid", plan.defaults.uuid.is_some())] {
        problems
            .extend(set.then(|| KeyPath::of("defaults").key(key).problem("belongs to one job: move it under `jobs`")));
    }

    let mut shared = SharedSettings::default();
    for (index, settings) in std::mem::take(&mut file.jobs).into_iter().enumerate() {
        let mut refuse =
            |key, message: String| problems.push(KeyPath::of("jobs").index(index).key(key).problem(message));
        let Some(name) = settings.name.clone() else {
            refuse("", "has no `name`: give it the name that its events use".into());
            continue;
        };
        if let Some(other) =
            settings.uuid.as_ref().and_then(|uuid| plan.uuids.insert(uuid.to_lowercase(), name.clone()))
        {
            refuse("uuid", format!("is also that of `{other}`: give each job its own"));
        }
        if let Err(bad) = settings::check_upstream(&name, &settings) {
            refuse(bad.key, bad.problem);
        }
        match limits::check_name(&name) {
            Err(message) => refuse("name", message),
            Ok(()) if name.contains('*') => plan.patterns.push(*settings),
            Ok(()) if plan.jobs.contains_key(&name) => {
                refuse("name", format!("`{name}` is used twice: rename or remove one"))
            }
            Ok(()) => {
                let entry = Entry {
                    file: files[parts.partition_point(|part| part.first_job <= index) - 1].clone(),
                    cron: settings.cron.clone(),
                    rest: shared.share(JobSettings { name: None, cron: None, ..*settings }.into()),
                };
                plan.jobs.insert(name, entry);
            }
        }
    }
    plan
}

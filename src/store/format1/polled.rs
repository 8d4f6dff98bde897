//! The jobs that a polled source had found are listed by an instance that stands in until the source gives its own.

use std::collections::BTreeMap;

use super::convert::by_name;
use super::frozen::inputs::Registration;
use super::snapshot::Snapshot;
use crate::config::Config;
use crate::engine::stored::{self, Record};
use crate::model::{Inventory, ListedJob, Name, Presence};
use crate::sources::actuator::UNNAMED;

/// If the source gives another, that one takes the jobs over.
pub fn application(source: &Name, config: &Config) -> Name {
    let settings = config.sources.iter().find(|each| each.name == source).and_then(|it| it.actuator.as_ref());
    match settings {
        Some(actuator) => actuator.application.clone().unwrap_or(UNNAMED.into()),
        None => source.clone(),
    }
}

fn instance_id(source: &Name) -> Name {
    format!("{source} before the upgrade").into()
}

pub fn instances(snapshot: &Snapshot, config: &Config) -> Vec<Record> {
    let mut found: BTreeMap<&Name, BTreeMap<Name, _>> = BTreeMap::new();
    for (name, job) in snapshot.readable_jobs() {
        for source in &job.found_by {
            found.entry(source).or_default().insert(name.clone(), None);
        }
    }
    let record = |(source, jobs): (&Name, _)| {
        let instance = stored::Instance {
            application: application(source, config),
            id: instance_id(source),
            started: snapshot.time(),
            heard: snapshot.time(),
            source: Some(source.clone()),
            jobs,
            ..stored::Instance::default()
        };
        Record::new(stored::instance_key(&instance.application, &instance.id), Some(instance))
    };
    found.into_iter().map(record).collect()
}

pub fn inventory(source: &Name, jobs: &[(Name, Registration)], config: &Config) -> anyhow::Result<Inventory> {
    let listed = |(name, settings): &(Name, Registration)| {
        Ok(ListedJob { name: name.clone(), settings: by_name(settings)?, ..ListedJob::default() })
    };
    Ok(Inventory {
        application: application(source, config),
        instance: instance_id(source),
        presence: Presence::Polled(source.clone()),
        jobs: jobs.iter().map(listed).collect::<anyhow::Result<_>>()?,
        ..Inventory::default()
    })
}

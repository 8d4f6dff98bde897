//! Running reporters: their inventories and goodbyes, and the list of them.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::admission::Admission;
use super::caller::Caller;
use super::error::{Error, ErrorKind, Result};
use super::ingest::parse_aside;
use super::places::{self, Places};
use crate::config::Scope;
use crate::engine::{Instance, inventory_print};
use crate::model::kinds::Limit;
use crate::model::{Action, Inventory, Name, Presence, Sender, limits};
use crate::monitor::Monitor;
use crate::sources::inventory::{Goodbye, InventoryReceipt, JobProblem, SentInventory, SentJob};
use crate::views::InstanceView;

const PROBLEMS_LISTED: usize = 1000;

/// `body` is an instance's whole inventory, which is its heartbeat too.
pub async fn report(
    monitor: &Monitor,
    caller: &Caller,
    body: impl AsRef<[u8]> + Send + 'static,
) -> Result<InventoryReceipt> {
    caller.require(Scope::Ingest)?;
    let (action, receipt, _places) =
        parse_aside(monitor, caller, body, admit).await.inspect_err(|error| note_refusal(monitor, error))?;
    monitor.send_one(action).await?;
    Ok(receipt)
}

pub async fn goodbye(monitor: &Monitor, caller: &Caller, body: &[u8]) -> Result<()> {
    caller.require(Scope::Ingest)?;
    let admitted = Goodbye::parse(body).map_err(Error::invalid).and_then(|mut sent| {
        Admission::new(monitor, caller, 0).admit_application(&mut sent.application)?;
        Ok(sent)
    });
    let Goodbye { application, instance } = admitted.inspect_err(|error| note_refusal(monitor, error))?;
    let inventory = Inventory { application, instance, presence: Presence::Goodbye, ..Inventory::default() };
    Ok(monitor.send_one(Action::Inventory(inventory.into())).await?)
}

fn note_refusal(monitor: &Monitor, error: &Error) {
    monitor.health.reject("http", "inventory".into(), &error.message);
}

/// At the limit, an instance is taken if it is known or takes another's place, or if it is not of those that filled it.
fn check_room(
    monitor: &Monitor,
    sender: Sender,
    application: &Name,
    id: &Name,
    sole_on_host: Option<&Name>,
) -> Result<()> {
    const SHARE: usize = limits::INSTANCES / 10;
    let engine = &monitor.live().engine;
    let gives_way = |other: &Instance| {
        other.id == *id || !other.is_live() || (sole_on_host.is_some() && other.host.as_ref() == sole_on_host)
    };
    if engine.instance_count() < limits::INSTANCES || engine.instances_of(application).any(gives_way) {
        return Ok(());
    }
    let family = limits::family(application);
    let alike = engine.instances().filter(|it| limits::family(&it.application) == family).count();
    if alike < SHARE && engine.instance_count() < limits::INSTANCES + SHARE {
        return Ok(());
    }
    if !engine.has_warned_of(Limit::Instances) {
        places::warn(monitor, Limit::Instances, application, alike as u32, sender);
    }
    let message = format!(
        "there are already the limit of {} instances: keep `instance` the same until the next start",
        limits::INSTANCES
    );
    Err(Error::new(ErrorKind::TooMany, message))
}

fn admit(monitor: &Monitor, caller: &Caller, body: &[u8]) -> Result<(Action, InventoryReceipt, Places)> {
    let SentInventory { mut application, instance, host, heartbeat, exclusive, jobs: entries } =
        SentInventory::parse(body).map_err(Error::invalid)?;
    let mut admission = Admission::new(monitor, caller, entries.len());
    admission.admit_application(&mut application)?;
    check_room(monitor, caller.sender(), &application, &instance, host.as_ref().filter(|_| exclusive))?;

    let (config, mut names) = (monitor.config(), foldhash::HashSet::<Name>::default());
    let mut admit_job = |entry: String| {
        let mut job = SentJob::read(&entry)?;
        admission.admit_job("name", &mut job.name).map_err(|error| error.message)?;
        if !names.insert(job.name.clone()) {
            return Err(format!("name: `{}` is listed twice, and the first counts", job.name));
        }
        let (mut job, mut fault) = job.into_listed(&config.plan);
        if !admission.admit_pool(&mut job.settings) {
            fault.get_or_insert("pool: this token may not report for it: add it to the token's `jobs`".into());
        }
        Ok((job, fault))
    };
    let (mut jobs, mut problems) = (Vec::with_capacity(entries.len()), Vec::new());
    for (index, entry) in entries.into_iter().enumerate() {
        match admit_job(entry) {
            Ok((job, fault)) => {
                jobs.push(job);
                problems.extend(fault.map(|error| JobProblem { index, listed: true, error }));
            }
            Err(error) => problems.push(JobProblem { index, listed: false, error }),
        }
    }
    // One that is left out has no page to show its problem on.
    if let Some(left_out) = problems.iter().find(|problem| !problem.listed) {
        monitor.health.reject("http", format!("job {} of {application}", left_out.index), &left_out.error);
    }
    problems.truncate(PROBLEMS_LISTED);
    let receipt = InventoryReceipt { jobs: jobs.len(), problems };
    let presence = Presence::Heartbeat(heartbeat);
    let hosts: BTreeSet<&Name> =
        jobs.iter().flat_map(|job| job.settings.0.hosts.iter().flatten()).chain(&host).collect();
    let sender = admission.sender_on(hosts, jobs.iter().map(|job| &job.name));
    let inventory = Inventory { application, instance, host, presence, exclusive, jobs, sender };
    Ok((shortened(monitor, inventory), receipt, admission.places))
}

/// A fleet's heartbeats would otherwise be most of what is written. Only the leader's view is never behind.
fn shortened(monitor: &Monitor, inventory: Inventory) -> Action {
    let print = inventory_print(&inventory.jobs);
    if monitor.is_leader() && monitor.live().engine.is_repeat(&inventory, print) {
        return Action::Heartbeat { application: inventory.application, instance: inventory.instance };
    }
    Action::Inventory(inventory.into())
}

#[derive(Default, Deserialize, JsonSchema)]
pub struct InstancesQuery {
    /// Only this application's.
    application: Option<Name>,
}

#[derive(Serialize, JsonSchema)]
pub struct Instances {
    /// Those that are not live first, then by application.
    pub instances: Vec<InstanceView>,
}

pub fn list(monitor: &Monitor, caller: &Caller, query: &InstancesQuery) -> Result<Instances> {
    caller.require(Scope::Read)?;
    let is_wanted = |application: &Name| query.application.as_ref().is_none_or(|wanted| wanted == application);
    let engine = &monitor.live().engine;
    let wanted = engine.instances().filter(|it| is_wanted(&it.application));
    let mut instances: Vec<InstanceView> = wanted.map(|it| InstanceView::new(engine, it)).collect();
    instances.sort_by_key(|instance| instance.state);
    Ok(Instances { instances })
}

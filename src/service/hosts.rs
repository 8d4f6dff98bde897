//! Hosts and pools.

use schemars::JsonSchema;
use serde::Serialize;

use super::caller::Caller;
use super::error::Result;
use crate::config::Scope;
use crate::model::{Holder, Kind, Name};
use crate::monitor::Monitor;
use crate::time::{Span, Timestamp};

#[derive(Serialize, JsonSchema)]
pub struct Hosts {
    /// Those with alerts first.
    pub hosts: Vec<HostView>,
    pub pools: Vec<PoolView>,
}

#[derive(Serialize, JsonSchema)]
pub struct HostView {
    pub name: Name,
    pub last_seen_at: Timestamp,
    /// Its clock less tickwatch's.
    pub clock_skew_ms: Option<i64>,
    /// The jobs that last ran there.
    pub jobs: usize,
    pub alerts: Vec<Kind>,
}

#[derive(Serialize, JsonSchema)]
pub struct PoolView {
    pub name: Name,
    pub host: Option<Name>,
    pub size: Option<u32>,
    pub active: u32,
    pub queued: Option<u32>,
    pub held_by: Vec<Holder>,
    pub saturated: bool,
}

pub fn list(monitor: &Monitor, caller: &Caller) -> Result<Hosts> {
    caller.require(Scope::Read)?;
    let engine = &monitor.live().engine;
    let mut jobs: foldhash::HashMap<&Name, usize> = Default::default();
    engine.jobs().filter_map(|watched| watched.last_host()).for_each(|host| *jobs.entry(host).or_default() += 1);
    let host = |(name, host): (&Name, &crate::engine::Host)| HostView {
        name: name.clone(),
        last_seen_at: host.heard,
        clock_skew_ms: host.skew().map(Span::millis),
        jobs: jobs.get(name).copied().unwrap_or(0),
        alerts: [Kind::HostSilent, Kind::ClockSkew]
            .into_iter()
            .filter(|kind| engine.alert(*kind, name, Some(name)).is_some())
            .collect(),
    };
    let pools = engine.pools().map(|pool| PoolView {
        name: pool.name.clone(),
        host: pool.host.clone(),
        size: pool.size,
        active: pool.active(),
        queued: pool.sample.and_then(|sample| sample.queued),
        held_by: pool.holders(),
        saturated: engine.alert(Kind::PoolSaturated, &pool.name, pool.host.as_ref()).is_some(),
    });
    let mut all = Hosts { hosts: engine.hosts().map(host).collect(), pools: pools.collect() };
    all.hosts.sort_unstable_by(|a, b| (a.alerts.is_empty(), &a.name).cmp(&(b.alerts.is_empty(), &b.name)));
    all.pools.sort_by_key(|pool| !pool.saturated);
    Ok(all)
}

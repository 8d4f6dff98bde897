//! What is around the jobs: hosts, pools, sources and receivers.

use axum::Json;
use axum::extract::State;
use schemars::JsonSchema;
use serde::Serialize;

use super::ApiError;
use crate::model::{Holder, Kind, Name};
use crate::monitor::{Monitor, Rejection};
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

pub async fn hosts(State(monitor): State<Monitor>) -> Json<Hosts> {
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
    let pools = engine.pools().map(|site| PoolView {
        name: site.pool.clone(),
        host: site.host.clone(),
        size: site.size,
        active: site.active(),
        queued: site.sample.and_then(|sample| sample.queued),
        held_by: site.holders(),
        saturated: engine.alert(Kind::PoolSaturated, &site.pool, site.host.as_ref()).is_some(),
    });
    let mut all = Hosts { hosts: engine.hosts().map(host).collect(), pools: pools.collect() };
    all.hosts.sort_unstable_by(|a, b| (a.alerts.is_empty(), &a.name).cmp(&(b.alerts.is_empty(), &b.name)));
    all.pools.sort_by_key(|pool| !pool.saturated);
    Json(all)
}

/// The counts are this process's, since it started.
#[derive(Serialize, JsonSchema)]
pub struct Sources {
    pub accepted_events: u64,
    pub rejected_events: u64,
    pub sources: Vec<SourceView>,
    pub receivers: Vec<ReceiverView>,
    /// The latest 100 invalid events and lines, the newest first.
    pub rejections: Vec<Rejection>,
    /// Why the config file, as it is now, is not the one in use.
    pub config_error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct SourceView {
    pub name: Name,
    /// A log's format and path.
    pub log: Option<String>,
    pub error: Option<String>,
    /// Set while a log can be read, but none of its lines has ever matched.
    pub warning: Option<String>,
    pub lines: u64,
    pub events: u64,
    pub rejected: u64,
    pub last_event_at: Option<Timestamp>,
}

#[derive(Serialize, JsonSchema)]
pub struct ReceiverView {
    pub name: Name,
    pub error: Option<String>,
    pub queued: i64,
    pub delivered: u64,
    pub failed: u64,
}

pub async fn sources(State(monitor): State<Monitor>) -> Result<Json<Sources>, ApiError> {
    let (queued, config, health) = (monitor.store.queue_lengths().await?, monitor.config(), &monitor.health);
    let error = |kind, name: &Name| monitor.live().engine.alert(kind, name, None)?.finding.error().map(String::from);
    let source = |name: &Name| {
        let status = health.sources.lock().get(name).cloned().unwrap_or_default();
        SourceView {
            name: name.clone(),
            log: config.logs.iter().find(|log| log.name == name).map(|log| format!("{}: {}", log.format, log.path)),
            error: error(Kind::SourceDown, name),
            warning: status.warning,
            lines: status.lines,
            events: status.events,
            rejected: status.rejected,
            last_event_at: status.last_event,
        }
    };
    let receiver = |name: &Name| {
        let counts = health.deliveries.lock().get(name).cloned().unwrap_or_default();
        let queued = queued.iter().find(|(receiver, _)| receiver == name).map_or(0, |(_, count)| *count);
        ReceiverView {
            name: name.clone(),
            error: error(Kind::DeliveryFailing, name),
            queued,
            delivered: counts.delivered,
            failed: counts.failed,
        }
    };
    let (accepted_events, rejected_events) = health.totals();
    Ok(Json(Sources {
        accepted_events,
        rejected_events,
        sources: config.plan.sources.iter().map(source).collect(),
        receivers: config.plan.receivers.iter().map(receiver).collect(),
        rejections: health.rejections(),
        config_error: health.config_error.lock().clone(),
    }))
}

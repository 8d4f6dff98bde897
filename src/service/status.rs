//! How tickwatch itself is doing: its sources, receivers, database and metrics.

use schemars::JsonSchema;
use serde::Serialize;

use super::caller::Caller;
use super::error::{Error, ErrorKind, Result};
use crate::config::Scope;
use crate::metrics;
use crate::model::{Kind, Name};
use crate::monitor::{Monitor, Rejection, WorkerStatus};
use crate::time::Timestamp;

/// What every page shows.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub open_alerts: usize,
    pub store_down: bool,
}

pub fn summary(monitor: &Monitor, caller: &Caller) -> Result<Summary> {
    caller.require(Scope::Read)?;
    let open_alerts = monitor.live().engine.open_alerts().count();
    Ok(Summary { open_alerts, store_down: monitor.health.store_error().is_some() })
}

/// Anyone may ask, so there is no caller, and the reason is only in the log.
pub fn ready(monitor: &Monitor) -> Result<()> {
    match monitor.health.store_error() {
        Some(_) => Err(Error::new(ErrorKind::Unavailable, "tickwatch cannot store or judge events: see its log")),
        None => Ok(()),
    }
}

/// The text of a scrape, in pieces.
pub async fn metrics(
    monitor: &Monitor,
    caller: &Caller,
) -> Result<impl Iterator<Item = prometheus::Result<String>> + use<>> {
    caller.require(Scope::Read)?;
    Ok(metrics::scrape(monitor).await)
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
    /// The workers that have died and been restarted.
    pub workers: Vec<WorkerStatus>,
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

pub async fn sources(monitor: &Monitor, caller: &Caller) -> Result<Sources> {
    caller.require(Scope::Read)?;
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
    Ok(Sources {
        accepted_events,
        rejected_events,
        sources: config.plan.sources.iter().map(source).collect(),
        receivers: config.plan.receivers.iter().map(receiver).collect(),
        rejections: health.rejections(),
        workers: health.workers(),
        config_error: health.config_error.lock().clone(),
    })
}

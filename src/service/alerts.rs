//! Reading and acknowledging alerts.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::error::{Error, Result};
use super::jobs;
use super::paging::{Limit, keep_least};
use crate::clock;
use crate::config::Scope;
use crate::model::diagnosis::{Diagnosis, Language};
use crate::model::{Alert, Control, Kind, Name, Reason};
use crate::monitor::Monitor;
use crate::schedule::Zone;
use crate::store::{AlertFilter, Attempt, Attempts};
use crate::time::Timestamp;
use crate::views::AlertView;

/// An alert, with its words in their parts. The API gives only its view.
#[derive(Serialize, JsonSchema)]
#[serde(transparent)]
pub struct ExplainedAlert {
    pub view: AlertView,
    #[serde(skip)]
    pub headline: String,
    #[serde(skip)]
    pub diagnosis: Diagnosis,
    #[serde(skip)]
    pub zone: Zone,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum AlertState {
    #[default]
    Firing,
    Resolved,
    All,
}

#[derive(Deserialize, JsonSchema)]
pub struct AlertsQuery {
    #[serde(default)]
    pub state: AlertState,
    /// Only this job's.
    pub job: Option<String>,
    #[serde(default)]
    pub limit: Limit,
    /// The `next` of the page before.
    pub cursor: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub struct Alerts {
    /// The newest first.
    pub alerts: Vec<ExplainedAlert>,
    /// Pass it as `cursor` for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

pub async fn list(monitor: &Monitor, caller: &Caller, query: AlertsQuery) -> Result<Alerts> {
    caller.require(Scope::Read)?;
    let AlertsQuery { state, job, limit, cursor } = query;
    let filter = AlertFilter {
        job: job.as_deref(),
        only_resolved: state == AlertState::Resolved,
        before: cursor.unwrap_or(u64::MAX),
        limit: limit.get() + 1,
    };
    let mut alerts: Vec<Alert> = match state {
        AlertState::Firing => {
            let live = monitor.live();
            let wanted = |alert: &&Alert| {
                alert.id < filter.before && filter.job.is_none_or(|job| alert.subject.job.as_deref() == Some(job))
            };
            let mut open: Vec<&Alert> = live.engine.open_alerts().filter(wanted).collect();
            open.sort_unstable_by_key(|alert| Reverse(alert.id));
            open.into_iter().take(filter.limit).cloned().collect()
        }
        AlertState::Resolved | AlertState::All => monitor.store.alerts(filter).await?,
    };
    let next = limit.page(&mut alerts, |alert| alert.id.to_string());
    Ok(Alerts { alerts: explain(monitor, &alerts), next })
}

/// Causes before symptoms, and what nobody has dealt with before what somebody has.
pub fn most_urgent(monitor: &Monitor, caller: &Caller, count: usize) -> Result<Vec<ExplainedAlert>> {
    caller.require(Scope::Read)?;
    let (now, live) = (clock::now(), monitor.live());
    let urgency = |alert: &Alert| {
        let suppression = live.router.suppression(alert, &live.engine, now);
        let is_handled =
            suppression.acknowledged.or(suppression.silenced_until).is_some() || suppression.muted_by.is_some();
        let is_cause = matches!(alert.kind(), Kind::HostSilent | Kind::SourceDown);
        (is_handled, Reverse((alert.severity, is_cause, alert.id)))
    };
    let mut alerts: Vec<_> = live.engine.open_alerts().map(|alert| (urgency(alert), alert)).collect();
    keep_least(&mut alerts, count, |(urgency, _)| *urgency);
    let alerts: Vec<Alert> = alerts.into_iter().map(|(_, alert)| alert.clone()).collect();
    drop(live);
    Ok(explain(monitor, &alerts))
}

/// The job's own open alerts and its pool's, the most severe first.
pub fn open_around(monitor: &Monitor, caller: &Caller, job: &str) -> Result<Vec<ExplainedAlert>> {
    const SHOWN: usize = 20;
    caller.require(Scope::Read)?;
    let mut open: Vec<Alert> = {
        let engine = &monitor.live().engine;
        let pool = &jobs::find(engine, job)?.job.rules.pool;
        let of_its_pool = engine.open_alerts().filter(|alert| pool.is_some() && alert.subject.pool == *pool);
        engine.alerts_of_job(job).chain(of_its_pool).take(SHOWN).cloned().collect()
    };
    open.sort_by_key(|alert| Reverse(alert.severity));
    Ok(explain(monitor, &open))
}

fn explain(monitor: &Monitor, alerts: &[Alert]) -> Vec<ExplainedAlert> {
    let (config, now) = (monitor.config(), clock::now());
    let suppressions: Vec<_> = {
        let live = monitor.live();
        alerts.iter().map(|alert| live.router.suppression(alert, &live.engine, now)).collect()
    };
    let explained = |(alert, suppression): (&Alert, _)| ExplainedAlert {
        view: AlertView::new(alert, suppression, Language::En, config.external_url.as_deref()),
        headline: crate::notify::headline(alert, Language::En),
        diagnosis: alert.diagnosis(),
        zone: alert.context.zone.clone(),
    };
    alerts.iter().zip(suppressions).map(explained).collect()
}

#[derive(Serialize, JsonSchema)]
pub struct AlertDetail {
    #[serde(flatten)]
    pub alert: ExplainedAlert,
    /// The attempts to tell receivers of it: an entry for each receiver, reason and outcome, the latest first.
    pub deliveries: Vec<Delivery>,
}

#[derive(Serialize, JsonSchema)]
pub struct Delivery {
    pub receiver: Name,
    /// Of the last attempt.
    pub at: Timestamp,
    pub first_at: Timestamp,
    pub attempts: u64,
    pub reason: Reason,
    /// Null if it was delivered.
    pub error: Option<String>,
}

async fn find(monitor: &Monitor, id: &str) -> Result<Alert> {
    let number = id.parse().map_err(|_| Error::not_found("alert", id))?;
    let open = monitor.live().engine.open_alerts().find(|alert| alert.id == number).cloned();
    match open {
        Some(alert) => Ok(alert),
        None => monitor.store.alert(number).await?.ok_or_else(|| Error::not_found("alert", id)),
    }
}

pub async fn get(monitor: &Monitor, caller: &Caller, id: &str) -> Result<AlertDetail> {
    caller.require(Scope::Read)?;
    let alert = find(monitor, id).await?;
    let attempts = monitor.store.attempts(alert.id).await?.into_iter();
    let deliveries = attempts
        .map(|Attempts { last: Attempt { receiver, at, reason, error, .. }, first_at, count }| Delivery {
            receiver,
            at,
            first_at,
            attempts: count,
            reason,
            error,
        })
        .collect();
    Ok(AlertDetail { alert: explain(monitor, &[alert]).remove(0), deliveries })
}

pub async fn acknowledge(monitor: &Monitor, caller: &Caller, id: &str) -> Result<AlertDetail> {
    caller.require(Scope::Admin)?;
    let alert = find(monitor, id).await?;
    if alert.resolved.is_some() {
        return Err(Error::conflict(format!("alert {id} has already resolved")));
    }
    monitor.control(Control::Acknowledge(alert.id)).await?;
    get(monitor, caller, id).await
}

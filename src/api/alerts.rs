//! Reading alerts.

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApiError, Limit, Params};
use crate::model::{Alert, Control, Name, Reason};
use crate::monitor::Monitor;
use crate::store::{AlertFilter, Attempt};
use crate::time::Timestamp;
use crate::views::AlertView;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema, strum::Display)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Wanted {
    #[default]
    Firing,
    Resolved,
    All,
}

#[derive(Deserialize, JsonSchema)]
pub struct AlertsQuery {
    #[serde(default)]
    pub state: Wanted,
    /// Only this job's.
    pub job: Option<String>,
    #[serde(default)]
    pub limit: Limit,
    /// The `next` of the page before.
    pub cursor: Option<u64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Alerts {
    /// The newest first.
    pub alerts: Vec<AlertView>,
    /// Pass it as `cursor` for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

pub async fn list(
    State(monitor): State<Monitor>,
    Params(query): Params<AlertsQuery>,
) -> Result<Json<Alerts>, ApiError> {
    let (alerts, next) = select(&monitor, query).await?;
    Ok(Json(Alerts { alerts: views(&monitor, &alerts), next }))
}

/// One page, and the cursor for the next.
pub async fn select(monitor: &Monitor, query: AlertsQuery) -> Result<(Vec<Alert>, Option<String>), ApiError> {
    let AlertsQuery { state, job, limit, cursor } = query;
    let filter = AlertFilter {
        job: job.as_deref(),
        only_resolved: state == Wanted::Resolved,
        before: cursor.unwrap_or(u64::MAX),
        limit: limit.get() + 1,
    };
    let mut alerts: Vec<Alert> = match state {
        Wanted::Firing => {
            let live = monitor.live();
            let wanted = |alert: &&Alert| {
                alert.id < filter.before && filter.job.is_none_or(|job| alert.subject.job.as_deref() == Some(job))
            };
            let mut open: Vec<&Alert> = live.engine.open_alerts().filter(wanted).collect();
            open.sort_unstable_by_key(|alert| std::cmp::Reverse(alert.id));
            open.into_iter().take(filter.limit).cloned().collect()
        }
        Wanted::Resolved | Wanted::All => monitor.store.alerts(filter).await?,
    };
    let next = limit.page(&mut alerts, |alert| alert.id.to_string());
    Ok((alerts, next))
}

pub fn views(monitor: &Monitor, alerts: &[Alert]) -> Vec<AlertView> {
    let (live, config, now) = (monitor.live(), monitor.config(), crate::clock::now());
    let standing = |alert| live.router.standing(alert, &live.engine, &config, now);
    alerts
        .iter()
        .map(|alert| AlertView::new(alert, standing(alert), Default::default(), config.external_url.as_deref()))
        .collect()
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AlertDetail {
    #[serde(flatten)]
    pub alert: AlertView,
    /// The latest 100 attempts to tell a receiver of it, the newest first.
    pub deliveries: Vec<Delivery>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Delivery {
    pub receiver: Name,
    pub at: Timestamp,
    pub reason: Reason,
    /// Null if it was delivered.
    pub error: Option<String>,
}

pub async fn find(monitor: &Monitor, id: &str) -> Result<Alert, ApiError> {
    let number = id.parse().map_err(|_| ApiError::missing("alert", id))?;
    let open = monitor.live().engine.open_alerts().find(|alert| alert.id == number).cloned();
    match open {
        Some(alert) => Ok(alert),
        None => monitor.store.alert(number).await?.ok_or_else(|| ApiError::missing("alert", id)),
    }
}

pub async fn one(State(monitor): State<Monitor>, Path(id): Path<String>) -> Result<Json<AlertDetail>, ApiError> {
    let alert = find(&monitor, &id).await?;
    let attempts = monitor.store.attempts(alert.id).await?.into_iter();
    let deliveries =
        attempts.map(|Attempt { receiver, at, reason, error, .. }| Delivery { receiver, at, reason, error }).collect();
    Ok(Json(AlertDetail { alert: views(&monitor, &[alert]).remove(0), deliveries }))
}

pub async fn acknowledge(
    State(monitor): State<Monitor>,
    Path(id): Path<String>,
) -> Result<Json<AlertDetail>, ApiError> {
    let alert = find(&monitor, &id).await?;
    if alert.resolved.is_some() {
        return Err(ApiError::new(StatusCode::CONFLICT, format!("alert {id} has already resolved")));
    }
    monitor.control(Control::Acknowledge(alert.id)).await?;
    one(State(monitor), Path(id)).await
}

//! Reading alerts.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use serde::{Deserialize, Serialize};

use super::{ApiError, Limit};
use crate::model::Alert;
use crate::monitor::Monitor;
use crate::store::AlertFilter;
use crate::views::AlertView;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wanted {
    #[default]
    Firing,
    Resolved,
    All,
}

#[derive(Deserialize)]
pub struct AlertsQuery {
    #[serde(default)]
    state: Wanted,
    /// Only this job's.
    job: Option<String>,
    #[serde(default)]
    limit: Limit,
    /// The `next` of the page before.
    cursor: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Alerts {
    /// The newest first.
    pub alerts: Vec<AlertView>,
    /// Pass it as `cursor` for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

pub async fn list(
    State(monitor): State<Monitor>,
    query: Result<Query<AlertsQuery>, QueryRejection>,
) -> Result<Json<Alerts>, ApiError> {
    let Query(AlertsQuery { state, job, limit, cursor }) = query?;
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
    let (next, config) = (limit.page(&mut alerts, |alert| alert.id.to_string()), monitor.config());
    Ok(Json(Alerts {
        alerts: alerts.iter().map(|alert| AlertView::new(alert, config.external_url.as_deref())).collect(),
        next,
    }))
}

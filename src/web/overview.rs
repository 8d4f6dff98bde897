//! `/`: what is wrong, then every job.

use askama::Template;
use axum::extract::State;
use axum::http::HeaderMap;

use super::context::{Page, PageContext};
use super::format::millis;
use super::{charts, job};
use crate::api::Params;
use crate::monitor::Monitor;
use crate::service::Caller;
use crate::service::alerts::{self, ExplainedAlert};
use crate::service::jobs::{self, Overview, OverviewQuery};

const ALERTS_SHOWN: usize = 6;

#[derive(Template)]
#[template(path = "web/overview.html")]
struct OverviewPage<'a> {
    context: &'a PageContext,
    alerts: Vec<ExplainedAlert>,
    filter: OverviewQuery,
    overview: Overview,
    /// If there is no job at all.
    first_ping: Option<String>,
}

pub async fn page(
    monitor: State<Monitor>,
    caller: Caller,
    context: PageContext,
    headers: HeaderMap,
    Params(filter): Params<OverviewQuery>,
) -> Page {
    let alerts = alerts::most_urgent(&monitor, &caller, ALERTS_SHOWN)?;
    let overview = jobs::overview(&monitor, &caller, &filter)?;
    let first_ping = overview.is_empty.then(|| job::ping_command(&monitor.config(), &headers, "my-first-job"));
    context.show(OverviewPage { context: &context, alerts, filter, overview, first_ping })
}

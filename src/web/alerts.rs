//! `/alerts`, `/alerts/ID` and `/silences`.

use askama::Template;
use axum::extract::{Path, State};
use strum::VariantArray;

use super::context::{Page, PageContext};
use crate::api::Params;
use crate::model::Kind;
use crate::monitor::Monitor;
use crate::service::alerts::{self, AlertDetail, AlertState, Alerts, AlertsQuery, Delivery, ExplainedAlert};
use crate::service::{Caller, Limit, silences};
use crate::views::SilenceView;

#[derive(Template)]
#[template(path = "web/alerts.html")]
struct AlertsPage<'a> {
    context: &'a PageContext,
    state: AlertState,
    job: Option<String>,
    alerts: Vec<ExplainedAlert>,
    next: Option<String>,
}

#[derive(Template)]
#[template(path = "web/alert.html")]
struct AlertPage<'a> {
    context: &'a PageContext,
    alert: ExplainedAlert,
    deliveries: Vec<Delivery>,
}

#[derive(Template)]
#[template(path = "web/silences.html")]
struct SilencesPage<'a> {
    context: &'a PageContext,
    silences: Vec<SilenceView>,
}

pub async fn list(
    monitor: State<Monitor>,
    caller: Caller,
    context: PageContext,
    Params(query): Params<AlertsQuery>,
) -> Page {
    let (state, job) = (query.state, query.job.clone());
    let Alerts { alerts, next } =
        alerts::list(&monitor, &caller, AlertsQuery { limit: Limit(Some(30)), ..query }).await?;
    context.show(AlertsPage { context: &context, state, job, alerts, next })
}

pub async fn one(monitor: State<Monitor>, caller: Caller, context: PageContext, id: Path<String>) -> Page {
    let AlertDetail { alert, deliveries } = alerts::get(&monitor, &caller, &id).await?;
    context.show(AlertPage { context: &context, alert, deliveries })
}

pub async fn silences(monitor: State<Monitor>, caller: Caller, context: PageContext) -> Page {
    let mut silences = silences::list(&monitor, &caller)?.silences;
    silences.sort_by_key(|silence| !silence.active);
    context.show(SilencesPage { context: &context, silences })
}

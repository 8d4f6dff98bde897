//! `/alerts`, `/alerts/ID` and `/silences`.

use askama::Template;
use axum::Extension;
use axum::extract::{Path, State};
use strum::VariantArray;

use super::visit::{Page, Visit};
use super::words::Card;
use crate::api::alerts::{self, AlertsQuery, Delivery, Wanted};
use crate::api::{Limit, Params, silences};
use crate::model::Kind;
use crate::monitor::Monitor;
use crate::views::SilenceView;

#[derive(Template)]
#[template(path = "web/alerts.html")]
struct AlertsPage<'a> {
    visit: &'a Visit,
    state: Wanted,
    job: Option<String>,
    cards: Vec<Card>,
    next: Option<String>,
}

#[derive(Template)]
#[template(path = "web/alert.html")]
struct AlertPage<'a> {
    visit: &'a Visit,
    card: Card,
    deliveries: Vec<Delivery>,
}

#[derive(Template)]
#[template(path = "web/silences.html")]
struct SilencesPage<'a> {
    visit: &'a Visit,
    silences: Vec<SilenceView>,
}

pub async fn list(
    State(monitor): State<Monitor>,
    Extension(visit): Extension<Visit>,
    Params(query): Params<AlertsQuery>,
) -> Page {
    let (state, job) = (query.state, query.job.clone());
    let (found, next) = alerts::select(&monitor, AlertsQuery { limit: Limit(Some(30)), ..query }).await?;
    visit.show(AlertsPage { visit: &visit, state, job, cards: Card::all(&monitor, &found), next })
}

pub async fn one(State(monitor): State<Monitor>, Extension(visit): Extension<Visit>, Path(id): Path<String>) -> Page {
    let card = Card::all(&monitor, &[alerts::find(&monitor, &id).await?]).remove(0);
    let deliveries = alerts::one(State(monitor), Path(id)).await?.0.deliveries;
    visit.show(AlertPage { visit: &visit, card, deliveries })
}

pub async fn silences(monitor: State<Monitor>, Extension(visit): Extension<Visit>) -> Page {
    let mut silences = silences::list(monitor).await.0.silences;
    silences.sort_by_key(|silence| !silence.active);
    visit.show(SilencesPage { visit: &visit, silences })
}

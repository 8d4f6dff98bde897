//! `/`: what is wrong, then every job.

use askama::Template;
use axum::Extension;
use axum::extract::State;
use axum::http::HeaderMap;
use serde::Deserialize;
use strum::VariantArray;

use super::visit::{Page, Visit};
use super::words::{Card, millis};
use super::{charts, job};
use crate::api::Params;
use crate::api::jobs::{Search, keep_least};
use crate::model::{Alert, Kind};
use crate::monitor::Monitor;
use crate::schedule::Zone;
use crate::views::{JobState, JobView};

const ALERTS_SHOWN: usize = 6;
const PAGE: usize = 50;

#[derive(Deserialize)]
pub struct Filter {
    #[serde(default)]
    q: String,
    state: Option<JobState>,
    page: Option<u16>,
}

#[derive(Template)]
#[template(path = "web/overview.html")]
struct Overview<'a> {
    visit: &'a Visit,
    cards: Vec<Card>,
    filter: Filter,
    /// Of the jobs that fit the search.
    counts: Vec<(JobState, usize)>,
    jobs: Vec<(JobView, Zone)>,
    page: usize,
    pages: usize,
    /// If there is no job at all.
    first_ping: Option<String>,
}

pub async fn page(
    State(monitor): State<Monitor>,
    Extension(visit): Extension<Visit>,
    headers: HeaderMap,
    Params(filter): Params<Filter>,
) -> Page {
    let (search, config, live) = (Search::new(&filter.q), monitor.config(), monitor.live());
    // Causes before symptoms, and what nobody has dealt with before what somebody has.
    let urgency = |alert: &Alert| {
        let standing = live.router.standing(alert, &live.engine, &config, visit.now);
        let is_handled = standing.acknowledged.or(standing.silenced_until).is_some() || standing.muted_by.is_some();
        (
            is_handled,
            std::cmp::Reverse((alert.severity, matches!(alert.kind(), Kind::HostSilent | Kind::SourceDown), alert.id)),
        )
    };
    let mut alerts: Vec<_> = live.engine.open_alerts().map(|alert| (urgency(alert), alert)).collect();
    keep_least(&mut alerts, ALERTS_SHOWN, |(urgency, _)| *urgency);
    let alerts: Vec<Alert> = alerts.into_iter().map(|(_, alert)| alert.clone()).collect();

    let mut jobs: Vec<_> =
        live.engine.jobs().filter(|it| search.fits(it)).map(|it| (JobState::of(&live.engine, it), it)).collect();
    let counts = JobState::VARIANTS.iter().map(|state| (*state, jobs.iter().filter(|(own, _)| own == state).count()));
    let counts = counts.filter(|(state, count)| *count > 0 || filter.state == Some(*state)).collect();
    jobs.retain(|(state, _)| filter.state.is_none_or(|wanted| wanted == *state));
    let pages = jobs.len().div_ceil(PAGE).max(1);
    let page = usize::from(filter.page.unwrap_or(1)).clamp(1, pages);
    // A row does not jump each time its job runs.
    keep_least(&mut jobs, page * PAGE, |(state, it)| {
        (if *state == JobState::Running { JobState::Ok } else { *state }, &it.job.name)
    });
    let row = |(_, it): (_, &crate::engine::Watched)| (JobView::new(&live.engine, it, visit.now), it.job.zone.clone());
    let jobs = jobs.into_iter().skip((page - 1) * PAGE).map(row).collect();
    let first_ping = (live.engine.job_count() == 0).then(|| job::ping_command(&config, &headers, "my-first-job"));
    drop(live);
    visit.show(Overview {
        visit: &visit,
        cards: Card::all(&monitor, &alerts),
        filter,
        counts,
        jobs,
        page,
        pages,
        first_ping,
    })
}

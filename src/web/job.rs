//! `/jobs/NAME`.

use askama::Template;
use axum::Extension;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, header};
use serde::Deserialize;
use strum::VariantArray;

use super::charts::{self, Chart};
use super::visit::{Page, Visit};
use super::words::{Card, millis};
use crate::api::jobs::{self, Runs, RunsQuery};
use crate::api::stats::{self, Range, Stats, StatsQuery};
use crate::api::{Limit, Params};
use crate::config::Config;
use crate::model::{Alert, text};
use crate::monitor::Monitor;
use crate::schedule::Zone;
use crate::store::AlertFilter;
use crate::views::{JobState, JobView, segment};

#[derive(Deserialize)]
pub struct Choices {
    range: Option<Range>,
    cursor: Option<u64>,
    /// What the form before this page did.
    done: Option<String>,
}

#[derive(Template)]
#[template(path = "web/job.html")]
struct JobPage<'a> {
    visit: &'a Visit,
    job: JobView,
    zone: Zone,
    cards: Vec<Card>,
    past: Vec<Card>,
    stats: Stats,
    run_chart: Chart,
    duration_chart: Chart,
    runs: Runs,
    was_rerun: bool,
    /// Ways to report, each with its command.
    recipes: [(&'static str, String); 3],
}

fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_./:%".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

fn base_url(config: &Config, headers: &HeaderMap) -> String {
    let host = headers.get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or(&config.listen);
    config
        .external_url
        .clone()
        .unwrap_or_else(|| format!("{}://{host}", if config.tls.is_some() { "https" } else { "http" }))
}

fn curl(config: &Config, headers: &HeaderMap, path: &str) -> String {
    let token = if config.tokens.is_empty() { "" } else { r#"-H "Authorization: Bearer $TICKWATCH_TOKEN" "# };
    format!("curl -fsS {token}{}", quoted(&format!("{}/{path}", base_url(config, headers))))
}

pub fn ping_command(config: &Config, headers: &HeaderMap, job: &str) -> String {
    curl(config, headers, &format!("ping/{}", segment(job)))
}

fn recipes(config: &Config, headers: &HeaderMap, job: &str) -> [(&'static str, String); 3] {
    let (ping, event) =
        (ping_command(config, headers, job), serde_json::json!({"job": job, "event": "end", "duration_ms": 1200}));
    [
        (
            "Wrap the command",
            format!("tickwatch run --url {} --job={} -- your-command", quoted(&base_url(config, headers)), quoted(job)),
        ),
        ("Or ping before and after", format!("{ping}/start\nyour-command\n{ping}/$?")),
        ("Or send JSON", format!("{} -d {}", curl(config, headers, "api/v1/events"), quoted(&event.to_string()))),
    ]
}

pub async fn page(
    State(monitor): State<Monitor>,
    Extension(visit): Extension<Visit>,
    Path(name): Path<String>,
    headers: HeaderMap,
    Params(choices): Params<Choices>,
) -> Page {
    let (state, path) = (|| State(monitor.clone()), || Path(name.clone()));
    let job = jobs::one(state(), path()).await?.0;
    let stats = stats::stats(state(), path(), Params(StatsQuery { range: choices.range })).await?.0;
    let runs =
        jobs::runs(state(), path(), Params(RunsQuery { limit: Limit(Some(20)), cursor: choices.cursor })).await?.0;
    let past = monitor
        .store
        .alerts(AlertFilter { job: Some(&name), only_resolved: true, before: u64::MAX, limit: 10 })
        .await?;
    let (mut open, zone): (Vec<Alert>, Zone) = {
        let engine = &monitor.live().engine;
        let of_its_pool = engine.open_alerts().filter(|alert| job.pool.is_some() && alert.subject.pool == job.pool);
        let zone = engine.job(&name).map_or(visit.zone.clone(), |it| it.job.zone.clone());
        (engine.alerts_of_job(&name).chain(of_its_pool).take(20).cloned().collect(), zone)
    };
    open.sort_by_key(|alert| std::cmp::Reverse(alert.severity));
    visit.show(JobPage {
        visit: &visit,
        cards: Card::all(&monitor, &open),
        past: Card::all(&monitor, &past),
        run_chart: charts::runs(&stats, &zone, visit.now),
        duration_chart: charts::durations(
            &stats,
            [("baseline", job.baseline_ms), ("limit", job.slow_limit_ms)],
            &zone,
            visit.now,
        ),
        was_rerun: choices.done.as_deref() == Some("rerun"),
        recipes: recipes(&monitor.config(), &headers, &name),
        job,
        zone,
        stats,
        runs,
    })
}

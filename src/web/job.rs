//! `/jobs/NAME`.

use askama::Template;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, header};
use serde::Deserialize;
use strum::VariantArray;

use super::charts::{self, Chart};
use super::context::{Page, PageContext};
use super::format::millis;
use crate::api::Params;
use crate::config::Config;
use crate::model::text;
use crate::monitor::Monitor;
use crate::schedule::Zone;
use crate::service::alerts::{self, AlertState, AlertsQuery, ExplainedAlert};
use crate::service::runs::{self, Runs, RunsQuery};
use crate::service::stats::{self, Range, Stats, StatsQuery};
use crate::service::{Caller, Limit, jobs};
use crate::views::{JobView, segment};

#[derive(Deserialize)]
pub struct JobPageQuery {
    range: Option<Range>,
    cursor: Option<u64>,
    /// What the form before this page did.
    done: Option<String>,
}

#[derive(Template)]
#[template(path = "web/job.html")]
struct JobPage<'a> {
    context: &'a PageContext,
    job: JobView,
    zone: Zone,
    alerts: Vec<ExplainedAlert>,
    past: Vec<ExplainedAlert>,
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
    monitor: State<Monitor>,
    caller: Caller,
    context: PageContext,
    Path(name): Path<String>,
    headers: HeaderMap,
    Params(query): Params<JobPageQuery>,
) -> Page {
    let job = jobs::get(&monitor, &caller, &name)?;
    let stats =
        stats::get(&monitor, &caller, &name, &StatsQuery { range: query.range, ..StatsQuery::default() }).await?;
    let runs =
        runs::list(&monitor, &caller, &name, &RunsQuery { limit: Limit(Some(20)), cursor: query.cursor }).await?;
    let past =
        AlertsQuery { state: AlertState::Resolved, job: Some(name.clone()), limit: Limit(Some(10)), cursor: None };
    let past = alerts::list(&monitor, &caller, past).await?.alerts;
    let zone = job.timezone.clone();
    context.show(JobPage {
        context: &context,
        alerts: alerts::open_around(&monitor, &caller, &name)?,
        past,
        run_chart: charts::runs(&stats, &zone, context.now),
        duration_chart: charts::durations(
            &stats,
            [("baseline", job.baseline_ms), ("limit", job.slow_limit_ms)],
            &zone,
            context.now,
        ),
        was_rerun: query.done.as_deref() == Some("rerun"),
        recipes: recipes(&monitor.config(), &headers, &name),
        job,
        zone,
        stats,
        runs,
    })
}

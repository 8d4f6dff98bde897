//! The HTTP API. Every route is in one table with the access it needs, so that none can be added without.

pub mod access;
mod admission;
pub mod alerts;
pub mod editing;
mod error;
mod extract;
pub mod fleet;
mod ingest;
pub mod jobs;
pub mod openapi;
mod ping;
mod previews;
mod route;
mod service;
pub mod silences;
pub mod stats;
pub mod timeline;

use access::Access;
pub use error::ApiError;
pub use extract::{Body, Limit, Params, refuse_unknown, small_body};
pub use ingest::events;
pub use ping::ping;
pub use route::Route;

use crate::config::Scope;
use crate::model::JobSettings;
use crate::sources::events::Written;
use crate::views::{JobView, SilenceView};

pub const EVENTS: &str = "/api/v1/events";

pub fn routes() -> Vec<Route> {
    const READ: Access = Access::Api(Scope::Read);
    const ADMIN: Access = Access::Api(Scope::Admin);
    let ping = |line| {
        Route::new(line, Access::Ingest, ping)
            .does("Report by URL: JOB, then /start, /fail, /log, an exit status or nothing")
    };
    vec![
        Route::new("POST /api/v1/events", Access::Ingest, ingest::events)
            .does("Report one event, an array of them, or JSON Lines")
            .body::<Written>()
            .answer::<ingest::Receipt>(),
        ping("GET /ping/{*path}"),
        ping("POST /ping/{*path}"),
        ping("PUT /ping/{*path}"),
        Route::new("GET /api/v1/jobs", READ, jobs::list)
            .does("List jobs")
            .query::<jobs::JobsQuery>()
            .answer::<jobs::Jobs>(),
        Route::new("GET /api/v1/jobs/{name}", READ, jobs::one).does("Get a job").answer::<JobView>(),
        Route::new("GET /api/v1/jobs/{name}/runs", READ, jobs::runs)
            .does("List a job's runs")
            .query::<jobs::RunsQuery>()
            .answer::<jobs::Runs>(),
        Route::new("GET /api/v1/jobs/{name}/stats", READ, stats::stats)
            .does("Count a job's runs, and give their durations")
            .query::<stats::StatsQuery>()
            .answer::<stats::Stats>(),
        Route::new("PUT /api/v1/jobs/{name}", ADMIN, editing::put)
            .does("Add a job, or replace its settings")
            .body::<JobSettings>()
            .answer::<JobView>(),
        Route::new("DELETE /api/v1/jobs/{name}", ADMIN, editing::remove).does("Remove a job"),
        Route::new("POST /api/v1/jobs/{name}/pause", ADMIN, editing::pause).does("Pause a job").answer::<JobView>(),
        Route::new("POST /api/v1/jobs/{name}/resume", ADMIN, editing::resume).does("Resume a job").answer::<JobView>(),
        Route::new("POST /api/v1/jobs/{name}/rerun", ADMIN, editing::rerun).does("Call a job's rerun_url"),
        Route::new("GET /api/v1/preview", READ, editing::preview)
            .does("Give a schedule's next fire times")
            .query::<editing::PreviewQuery>()
            .answer::<editing::Preview>(),
        Route::new("GET /api/v1/alerts", READ, alerts::list)
            .does("List alerts")
            .query::<alerts::AlertsQuery>()
            .answer::<alerts::Alerts>(),
        Route::new("GET /api/v1/alerts/{id}", READ, alerts::one)
            .does("Get an alert with its deliveries")
            .answer::<alerts::AlertDetail>(),
        Route::new("POST /api/v1/alerts/{id}/ack", ADMIN, alerts::acknowledge)
            .does("Acknowledge an alert")
            .answer::<alerts::AlertDetail>(),
        Route::new("GET /api/v1/silences", READ, silences::list).does("List silences").answer::<silences::Silences>(),
        Route::new("POST /api/v1/silences", ADMIN, silences::add)
            .does("Add a silence")
            .body::<silences::NewSilence>()
            .answer::<SilenceView>(),
        Route::new("DELETE /api/v1/silences/{id}", ADMIN, silences::end).does("End a silence"),
        Route::new("GET /api/v1/timeline", READ, timeline::timeline)
            .does("Give runs side by side, by pool and host")
            .query::<timeline::TimelineQuery>()
            .answer::<timeline::Timeline>(),
        Route::new("GET /api/v1/hosts", READ, fleet::hosts).does("List hosts and pools").answer::<fleet::Hosts>(),
        Route::new("GET /api/v1/sources", READ, fleet::sources)
            .does("List sources, receivers and rejected events")
            .answer::<fleet::Sources>(),
        Route::new("GET /api/v1/openapi.json", READ, async || axum::Json(openapi::document()))
            .does("Get this document"),
        Route::new("GET /metrics", READ, service::metrics).does("Get Prometheus metrics"),
        Route::new("GET /healthz", Access::Open, service::healthz).does("Ask whether the process is up"),
        Route::new("GET /readyz", Access::Open, service::readyz).does("Ask whether events can be stored"),
    ]
}

//! Every route, in one table with the access that it needs, so that none can be added without.

use super::access::Access;
use super::ping::ping;
use super::route::Route;
use super::{handlers, ingest, openapi, probes};
use crate::config::Scope;
use crate::model::JobSettings;
use crate::service::ingest::Receipt;
use crate::service::{alerts, editing, hosts, instances, jobs, runs, schedules, silences, stats, status, timeline};
use crate::sources::events::SentEvent;
use crate::sources::inventory::{Goodbye, InventoryReceipt, SentInventory};
use crate::views::{JobView, SilenceView};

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
            .body::<SentEvent>()
            .answer::<Receipt>(),
        Route::new("POST /api/v1/instances", Access::Api(Scope::Ingest), ingest::inventory)
            .does("Say that an instance is alive, and list all of its jobs")
            .body::<SentInventory>()
            .answer::<InventoryReceipt>(),
        Route::new("POST /api/v1/instances/goodbye", Access::Api(Scope::Ingest), ingest::goodbye)
            .does("Say that an instance is stopping")
            .body::<Goodbye>(),
        ping("GET /ping/{*path}"),
        ping("POST /ping/{*path}"),
        ping("PUT /ping/{*path}"),
        Route::new("GET /api/v1/jobs", READ, handlers::list_jobs)
            .does("List jobs")
            .query::<jobs::JobsQuery>()
            .answer::<jobs::Jobs>(),
        Route::new("GET /api/v1/jobs/{name}", READ, handlers::get_job).does("Get a job").answer::<JobView>(),
        Route::new("GET /api/v1/jobs/{name}/runs", READ, handlers::list_runs)
            .does("List a job's runs")
            .query::<runs::RunsQuery>()
            .answer::<runs::Runs>(),
        Route::new("GET /api/v1/jobs/{name}/stats", READ, handlers::get_stats)
            .does("Count a job's runs, and give their durations")
            .query::<stats::StatsQuery>()
            .answer::<stats::Stats>(),
        Route::new("PUT /api/v1/jobs/{name}", ADMIN, handlers::save_job)
            .does("Add a job, or replace its settings")
            .body::<JobSettings>()
            .answer::<JobView>(),
        Route::new("DELETE /api/v1/jobs/{name}", ADMIN, handlers::remove_job).does("Forget a job and its history"),
        Route::new("POST /api/v1/jobs/{name}/rename", ADMIN, handlers::rename_job)
            .does("Give a job another name, with its history")
            .body::<editing::NewName>()
            .answer::<JobView>(),
        Route::new("POST /api/v1/jobs/{name}/pause", ADMIN, handlers::pause).does("Pause a job").answer::<JobView>(),
        Route::new("POST /api/v1/jobs/{name}/resume", ADMIN, handlers::resume).does("Resume a job").answer::<JobView>(),
        Route::new("POST /api/v1/jobs/{name}/rerun", ADMIN, handlers::rerun).does("Call a job's rerun_url"),
        Route::new("GET /api/v1/preview", READ, handlers::preview)
            .does("Give a schedule's next fire times")
            .query::<schedules::PreviewQuery>()
            .answer::<schedules::Preview>(),
        Route::new("GET /api/v1/alerts", READ, handlers::list_alerts)
            .does("List alerts")
            .query::<alerts::AlertsQuery>()
            .answer::<alerts::Alerts>(),
        Route::new("GET /api/v1/alerts/{id}", READ, handlers::get_alert)
            .does("Get an alert with its deliveries")
            .answer::<alerts::AlertDetail>(),
        Route::new("POST /api/v1/alerts/{id}/ack", ADMIN, handlers::acknowledge)
            .does("Acknowledge an alert")
            .answer::<alerts::AlertDetail>(),
        Route::new("GET /api/v1/silences", READ, handlers::list_silences)
            .does("List silences")
            .answer::<silences::Silences>(),
        Route::new("POST /api/v1/silences", ADMIN, handlers::add_silence)
            .does("Add a silence")
            .body::<silences::NewSilence>()
            .answer::<SilenceView>(),
        Route::new("DELETE /api/v1/silences/{id}", ADMIN, handlers::end_silence).does("End a silence"),
        Route::new("GET /api/v1/timeline", READ, handlers::get_timeline)
            .does("Give runs side by side, by pool and host")
            .query::<timeline::TimelineQuery>()
            .answer::<timeline::Timeline>(),
        Route::new("GET /api/v1/hosts", READ, handlers::list_hosts)
            .does("List hosts and pools")
            .answer::<hosts::Hosts>(),
        Route::new("GET /api/v1/instances", READ, handlers::list_instances)
            .does("List instances")
            .query::<instances::InstancesQuery>()
            .answer::<instances::Instances>(),
        Route::new("GET /api/v1/sources", READ, handlers::list_sources)
            .does("List sources, receivers and rejected events")
            .answer::<status::Sources>(),
        Route::new("GET /api/v1/openapi.json", READ, async || axum::Json(openapi::document()))
            .does("Get this document"),
        Route::new("GET /metrics", READ, probes::metrics).does("Get Prometheus metrics"),
        Route::new("GET /healthz", Access::Open, probes::healthz).does("Ask whether the process is up"),
        Route::new("GET /readyz", Access::Open, probes::readyz).does("Ask whether events can be stored"),
    ]
}

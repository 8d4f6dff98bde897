//! Every page and button, with the access that it needs.

use axum::extract::State;
use axum::http::header;
use axum::response::Redirect;

use super::assets::{ICON, SCRIPT, STYLE};
use super::{actions, alerts, edit, hosts, job, overview, session, timeline};
use crate::api::Route;
use crate::api::access::Access;
use crate::config::Scope;
use crate::monitor::Monitor;

pub fn routes() -> Vec<Route> {
    const READ: Access = Access::Page(Scope::Read);
    const ADMIN: Access = Access::Page(Scope::Admin);
    // Their URLs carry a hash of their content, so they can be kept for good.
    let asset = |line, sort: &'static str, content: &'static str| {
        Route::new(line, Access::Open, async move || {
            ([(header::CONTENT_TYPE, sort), (header::CACHE_CONTROL, "max-age=31536000")], content)
        })
    };
    vec![
        Route::new("GET /", READ, overview::page),
        Route::new("GET /jobs/{name}", READ, job::page),
        Route::new("GET /timeline", READ, timeline::page),
        Route::new("GET /alerts", READ, alerts::list),
        Route::new("GET /alerts/{id}", READ, alerts::one),
        Route::new("GET /silences", READ, alerts::silences),
        Route::new("GET /hosts", READ, hosts::hosts),
        Route::new("GET /sources", READ, hosts::sources),
        Route::new("GET /edit", ADMIN, edit::form),
        Route::new("GET /preview", READ, edit::preview),
        Route::new("POST /edit", ADMIN, edit::save),
        Route::new("POST /jobs/{name}/{verb}", ADMIN, actions::job),
        Route::new("POST /alerts/{id}/ack", ADMIN, actions::acknowledge),
        Route::new("POST /silences", ADMIN, actions::silence),
        Route::new("POST /silences/{id}/end", ADMIN, actions::end_silence),
        Route::new("POST /sign-in", Access::Open, session::sign_in),
        Route::new("POST /sign-out", READ, session::sign_out),
        Route::new("GET /into-prefix", Access::Open, async |monitor: State<Monitor>| {
            Redirect::to(&format!("{}/", monitor.config().external_url.as_deref().unwrap_or(".")))
        }),
        asset("GET /assets/app.css", "text/css; charset=utf-8", STYLE),
        asset("GET /assets/app.js", "text/javascript; charset=utf-8", SCRIPT),
        asset("GET /assets/icon.svg", "image/svg+xml", ICON),
    ]
}

//! The HTTP API. Every route is in one table with the access it needs, so that none can be added without.

pub mod access;
mod alerts;
mod error;
mod ingest;
mod jobs;
mod ping;
mod service;

use access::Access;
use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, MethodRouter, on};
pub use error::ApiError;
pub use ping::ping;
use serde::Deserialize;

use crate::config::Scope;
use crate::monitor::Monitor;

pub struct Route {
    pub method: Method,
    pub path: &'static str,
    pub access: Access,
    pub handler: MethodRouter<Monitor>,
}

impl Route {
    /// A `GET` route takes `HEAD` too.
    pub fn new<T: 'static>(
        method: Method,
        path: &'static str,
        access: Access,
        handler: impl Handler<T, Monitor>,
    ) -> Self {
        let filter = MethodFilter::try_from(method.clone()).unwrap_or(MethodFilter::GET);
        Self { method, path, access, handler: on(filter, handler) }
    }
}

pub fn routes() -> Vec<Route> {
    const READ: Access = Access::Api(Scope::Read);
    vec![
        Route::new(Method::POST, "/api/v1/events", Access::Ingest, ingest::events),
        Route::new(Method::GET, "/ping/{*path}", Access::Ingest, ping),
        Route::new(Method::POST, "/ping/{*path}", Access::Ingest, ping),
        Route::new(Method::PUT, "/ping/{*path}", Access::Ingest, ping),
        Route::new(Method::GET, "/api/v1/jobs", READ, jobs::list),
        Route::new(Method::GET, "/api/v1/jobs/{name}", READ, jobs::one),
        Route::new(Method::GET, "/api/v1/jobs/{name}/runs", READ, jobs::runs),
        Route::new(Method::GET, "/api/v1/alerts", READ, alerts::list),
        Route::new(Method::GET, "/metrics", READ, service::metrics),
        Route::new(Method::GET, "/healthz", Access::Open, service::healthz),
        Route::new(Method::GET, "/readyz", Access::Open, service::readyz),
    ]
}

/// How many items a page holds: 100 unless asked, and 1,000 at most.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub struct Limit(Option<usize>);

impl Limit {
    fn get(self) -> usize {
        self.0.unwrap_or(100).clamp(1, 1000)
    }

    /// Cuts items that were fetched one past the limit, and gives the cursor for the rest.
    fn page<T>(self, items: &mut Vec<T>, cursor: impl Fn(&T) -> String) -> Option<String> {
        let more = items.len() > self.get();
        items.truncate(self.get());
        items.last().filter(|_| more).map(cursor)
    }
}

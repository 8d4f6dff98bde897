//! The HTTP API. Every route is in one table with the access it needs, so that none can be added without.

pub mod access;
pub mod alerts;
mod error;
mod ingest;
pub mod jobs;
mod ping;
mod service;
pub mod silences;

use access::Access;
use axum::extract::{FromRequest, Request};
use axum::handler::Handler;
use axum::http::{Method, StatusCode};
use axum::routing::{MethodFilter, MethodRouter, on};
pub use error::ApiError;
pub use ping::ping;
use serde::Deserialize;
use serde::de::DeserializeOwned;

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
    const ADMIN: Access = Access::Api(Scope::Admin);
    vec![
        Route::new(Method::POST, "/api/v1/events", Access::Ingest, ingest::events),
        Route::new(Method::GET, "/ping/{*path}", Access::Ingest, ping),
        Route::new(Method::POST, "/ping/{*path}", Access::Ingest, ping),
        Route::new(Method::PUT, "/ping/{*path}", Access::Ingest, ping),
        Route::new(Method::GET, "/api/v1/jobs", READ, jobs::list),
        Route::new(Method::GET, "/api/v1/jobs/{name}", READ, jobs::one),
        Route::new(Method::GET, "/api/v1/jobs/{name}/runs", READ, jobs::runs),
        Route::new(Method::GET, "/api/v1/alerts", READ, alerts::list),
        Route::new(Method::GET, "/api/v1/alerts/{id}", READ, alerts::one),
        Route::new(Method::POST, "/api/v1/alerts/{id}/ack", ADMIN, alerts::acknowledge),
        Route::new(Method::POST, "/api/v1/jobs/{name}/pause", ADMIN, jobs::pause),
        Route::new(Method::POST, "/api/v1/jobs/{name}/resume", ADMIN, jobs::resume),
        Route::new(Method::GET, "/api/v1/silences", READ, silences::list),
        Route::new(Method::POST, "/api/v1/silences", ADMIN, silences::add),
        Route::new(Method::DELETE, "/api/v1/silences/{id}", ADMIN, silences::end),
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

/// A small JSON body, whatever its `Content-Type`. A refusal names the field.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Monitor> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &Monitor) -> Result<Self, ApiError> {
        let bytes = axum::body::to_bytes(request.into_body(), 64 << 10).await;
        let bytes = bytes
            .map_err(|_| ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is larger than the limit of 64 KiB"))?;
        let read = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(&bytes));
        read.map(Self).map_err(|cause| ApiError::bad(cause.to_string()))
    }
}

//! What Prometheus and an orchestrator ask.

use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;

use super::ApiError;
use crate::metrics;
use crate::monitor::Monitor;

pub async fn metrics(State(monitor): State<Monitor>) -> impl IntoResponse {
    let families = futures_util::stream::iter(metrics::scrape(&monitor).await);
    ([(header::CONTENT_TYPE, metrics::CONTENT_TYPE)], Body::from_stream(families))
}

pub async fn healthz() -> &'static str {
    "ok\n"
}

/// Anyone may ask, so the reason is only in the log.
pub async fn readyz(State(monitor): State<Monitor>) -> Result<&'static str, ApiError> {
    match monitor.health.store_error() {
        Some(_) => {
            Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "the database cannot take events: see tickwatch's log"))
        }
        None => Ok("ready\n"),
    }
}

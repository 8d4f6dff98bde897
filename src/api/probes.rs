//! What Prometheus and an orchestrator ask.

use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;

use super::error::ApiError;
use crate::metrics::CONTENT_TYPE;
use crate::monitor::Monitor;
use crate::service::{Caller, status};

pub async fn metrics(State(monitor): State<Monitor>, caller: Caller) -> Result<impl IntoResponse, ApiError> {
    let families = futures_util::stream::iter(status::metrics(&monitor, &caller).await?);
    Ok(([(header::CONTENT_TYPE, CONTENT_TYPE)], Body::from_stream(families)))
}

pub async fn healthz() -> &'static str {
    "ok\n"
}

pub async fn readyz(State(monitor): State<Monitor>) -> Result<&'static str, ApiError> {
    status::ready(&monitor)?;
    Ok("ready\n")
}

//! Taking events and inventories in. An answer of 200 means that they would survive a power cut.

use axum::Json;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;

use super::access;
use super::body::{large_body, small_body};
use super::error::ApiError;
use crate::config::Scope;
use crate::monitor::Monitor;
use crate::service::ingest::{self, Receipt};
use crate::service::{Caller, instances};
use crate::sources::inventory::InventoryReceipt;

pub const EVENTS: &str = "/api/v1/events";

pub async fn events(State(monitor): State<Monitor>, request: Request) -> Result<(StatusCode, Json<Receipt>), ApiError> {
    let headers = request.headers();
    let caller = access::authorize(&monitor.config(), headers, access::bearer(headers), Scope::Ingest)?;
    let (body, _room) = large_body(request.into_body()).await?;
    let receipt = ingest::events(&monitor, &caller, body).await?;
    Ok((if receipt.rejected.is_empty() { StatusCode::OK } else { StatusCode::BAD_REQUEST }, Json(receipt)))
}

pub async fn inventory(
    monitor: State<Monitor>,
    caller: Caller,
    body: Body,
) -> Result<Json<InventoryReceipt>, ApiError> {
    let (body, _room) = large_body(body).await?;
    Ok(Json(instances::report(&monitor, &caller, body).await?))
}

pub async fn goodbye(monitor: State<Monitor>, caller: Caller, body: Body) -> Result<StatusCode, ApiError> {
    instances::goodbye(&monitor, &caller, &small_body(body).await?).await?;
    Ok(StatusCode::NO_CONTENT)
}

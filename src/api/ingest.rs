//! Taking events in. An answer of 200 means that they would survive a power cut.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use super::admission::{Admission, read};
use super::{ApiError, access};
use crate::config::Scope;
use crate::model::{Action, Event, Origin};
use crate::monitor::Monitor;
use crate::sources::events;

/// How many of a request's invalid events its answer lists.
const LISTED: usize = 1000;

#[derive(Serialize, JsonSchema)]
struct Rejected {
    index: usize,
    error: String,
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct Receipt {
    accepted: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rejected: Vec<Rejected>,
}

pub(super) async fn store(monitor: &Monitor, origin: Origin, events: Vec<Event>) -> Result<(), ApiError> {
    let count = events.len();
    monitor.submit([Action::Events { origin, events }]).await?;
    monitor.health.accept(count);
    Ok(())
}

pub async fn events(State(monitor): State<Monitor>, request: axum::extract::Request) -> Result<Response, ApiError> {
    const SHORTEST_EVENT: usize = r#"{"job":"a","event":"end"}"#.len();
    let (config, headers) = (monitor.config(), request.headers());
    let token = access::authorize(&config, headers, access::bearer(headers), Scope::Ingest)?;
    let (body, _room) = read(request.into_body()).await?;
    let mut admission = Admission::new(&monitor, token, body.len() / SHORTEST_EVENT);
    let (mut events, mut receipt, mut index) = (Vec::with_capacity(1 + body.len() / 128), Receipt::default(), 0);
    events::read_body(&body, crate::clock::now(), |event| {
        match event.and_then(|event| admission.admit(event)) {
            Ok(event) => events.push(event),
            Err(error) => {
                monitor.health.reject("http", format!("event {index}"), &error);
                receipt.rejected.extend((receipt.rejected.len() < LISTED).then_some(Rejected { index, error }));
            }
        }
        index += 1;
    });
    if body.trim_ascii().is_empty() {
        return Err(ApiError::bad(r#"the body is empty: send, for example, {"job":"backup","event":"end"}"#));
    }
    drop(body);
    receipt.accepted = events.len();
    if !events.is_empty() {
        store(&monitor, Origin::of_request(index), events).await?;
    }
    if let Some(status) = admission.refusal.filter(|_| receipt.accepted == 0) {
        return Err(ApiError::new(status, receipt.rejected.swap_remove(0).error));
    }
    let status = if receipt.rejected.is_empty() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
    Ok((status, axum::Json(receipt)).into_response())
}

//! Taking events in. An answer of 200 means that they would survive a power cut.

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use super::admission::{Admission, read};
use super::{ApiError, access};
use crate::config::{Scope, Token};
use crate::model::{Action, Origin};
use crate::monitor::{Monitor, Submission, Unavailable};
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

/// A larger body is parsed on another thread, so that small requests do not wait for it.
const PARSED_IN_PLACE: usize = 16 << 10;

pub async fn events(State(monitor): State<Monitor>, request: Request) -> Result<Response, ApiError> {
    let (config, headers) = (monitor.config(), request.headers());
    let token = access::authorize(&config, headers, access::bearer(headers), Scope::Ingest)?;
    let (body, _room) = read(request.into_body()).await?;
    let (receipt, submission) = if body.len() <= PARSED_IN_PLACE {
        parse(&monitor, token, &body)?
    } else {
        let (monitor, token) = (monitor.clone(), token.cloned());
        tokio::task::spawn_blocking(move || parse(&monitor, token.as_ref(), &body)).await.map_err(|_| Unavailable)??
    };
    if receipt.accepted > 0 {
        monitor.send(submission).await?;
        monitor.health.accept(receipt.accepted);
    }
    let status = if receipt.rejected.is_empty() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
    Ok((status, axum::Json(receipt)).into_response())
}

fn parse(monitor: &Monitor, token: Option<&Token>, body: &[u8]) -> Result<(Receipt, Submission), ApiError> {
    const SHORTEST_EVENT: usize = r#"{"job":"a","event":"end"}"#.len();
    if body.trim_ascii().is_empty() {
        return Err(ApiError::bad(r#"the body is empty: send, for example, {"job":"backup","event":"end"}"#));
    }
    let (mut admission, now) = (Admission::new(monitor, token, body.len() / SHORTEST_EVENT), crate::clock::now());
    let (mut events, mut receipt, mut index) = (Vec::with_capacity(1 + body.len() / 128), Receipt::default(), 0);
    events::read_body(body, now, |event| {
        match event.and_then(|event| admission.admit(event)) {
            Ok(event) => events.push(event),
            Err(error) => {
                monitor.health.reject("http", format!("event {index}"), &error);
                receipt.rejected.extend((receipt.rejected.len() < LISTED).then_some(Rejected { index, error }));
            }
        }
        index += 1;
    });
    if let Some(status) = admission.refusal.filter(|_| events.is_empty()) {
        return Err(ApiError::new(status, receipt.rejected.swap_remove(0).error));
    }
    receipt.accepted = events.len();
    Ok((receipt, Submission::new(now, [Action::Events { origin: Origin::of_request(index), events }])))
}

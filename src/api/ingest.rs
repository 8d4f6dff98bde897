//! Taking events in. An answer of 200 means that they would survive a power cut.

use std::collections::HashSet;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use schemars::JsonSchema;
use serde::Serialize;

use super::{ApiError, access};
use crate::config::{Scope, Token};
use crate::model::{Action, Event, Name, Origin, limits};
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

/// A sender may not hold a connection, and its memory, by sending its body slowly.
pub(super) async fn in_time<T>(reading: impl Future<Output = T>) -> Result<T, ApiError> {
    let late = |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive within the limit of 30 s");
    tokio::time::timeout(std::time::Duration::from_secs(30), reading).await.map_err(late)
}

pub(super) async fn read(body: Body) -> Result<Bytes, ApiError> {
    let too_large = || {
        let message =
            format!("the request is larger than the limit of {} MiB: send it in parts", limits::REQUEST_BYTES >> 20);
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    if hyper::body::Body::size_hint(&body).lower() > limits::REQUEST_BYTES as u64 {
        return Err(too_large());
    }
    match in_time(Limited::new(body, limits::REQUEST_BYTES).collect()).await? {
        Ok(body) => Ok(body.to_bytes()),
        Err(cause) if cause.is::<LengthLimitError>() => Err(too_large()),
        Err(cause) => Err(ApiError::bad(format!("the request's body cannot be read: {cause}"))),
    }
}

/// Refuses the events that their token may not send, and those that would create a job past the limit.
pub(super) struct Admission<'a> {
    token: Option<&'a Token>,
    monitor: &'a Monitor,
    room: usize,
    /// Jobs that the request names. Until they could fill the room, none is looked up.
    unchecked: usize,
    new_jobs: HashSet<Name>,
}

impl<'a> Admission<'a> {
    pub fn new(monitor: &'a Monitor, token: Option<&'a Token>, most_events: usize) -> Self {
        let room = limits::JOBS.saturating_sub(monitor.job_count());
        Self {
            token,
            monitor,
            room,
            unchecked: if most_events <= room { most_events } else { 0 },
            new_jobs: HashSet::new(),
        }
    }

    pub fn admit(&mut self, event: Event) -> Result<Event, String> {
        let (field, name) = match &event {
            Event::Job(event) => ("job", &event.job),
            Event::Pool(sample) => ("pool", &sample.pool),
        };
        if self.token.is_some_and(|token| !token.covers(name)) {
            return Err(format!("{field}: this token may not report for it: add it to the token's `jobs`"));
        }
        let is_new = |job: &&Name| {
            self.unchecked == 0 && !self.new_jobs.contains(*job) && self.monitor.live().engine.job(job).is_none()
        };
        if let Some(job) = event.job().filter(is_new) {
            if self.new_jobs.len() >= self.room {
                return Err(format!(
                    "job: there are already the limit of {} jobs: remove some, and keep run ids out of names",
                    limits::JOBS
                ));
            }
            self.new_jobs.insert(job.clone());
        }
        Ok(event)
    }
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
    let body = read(request.into_body()).await?;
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
    let status = if receipt.rejected.is_empty() { StatusCode::OK } else { StatusCode::BAD_REQUEST };
    Ok((status, axum::Json(receipt)).into_response())
}

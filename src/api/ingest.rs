//! Taking events in. An answer of 200 means that they would survive a power cut.

use std::borrow::Cow;
use std::collections::HashSet;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use percent_encoding::percent_decode_str;
use serde::Serialize;

use super::{ApiError, access};
use crate::config::Scope;
use crate::model::{Action, Event, Name, Origin, limits};
use crate::monitor::Monitor;
use crate::sources::ping::Signal;
use crate::sources::{events, ping};

/// How many of a request's invalid events its answer lists.
const LISTED: usize = 1000;

#[derive(Serialize)]
struct Rejected {
    index: usize,
    error: String,
}

#[derive(Default, Serialize)]
struct Receipt {
    accepted: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rejected: Vec<Rejected>,
}

async fn read(body: Body) -> Result<Bytes, ApiError> {
    let too_large = || {
        let message =
            format!("the request is larger than the limit of {} MiB: send it in parts", limits::REQUEST_BYTES >> 20);
        ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    if hyper::body::Body::size_hint(&body).lower() > limits::REQUEST_BYTES as u64 {
        return Err(too_large());
    }
    match Limited::new(body, limits::REQUEST_BYTES).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(cause) if cause.is::<LengthLimitError>() => Err(too_large()),
        Err(cause) => Err(ApiError::bad(format!("the request's body cannot be read: {cause}"))),
    }
}

/// Refuses the events that would create a job past the limit.
struct Admission<'a> {
    monitor: &'a Monitor,
    room: usize,
    /// Jobs that the request names. Until they could fill the room, none is looked up.
    unchecked: usize,
    new_jobs: HashSet<Name>,
}

impl<'a> Admission<'a> {
    fn new(monitor: &'a Monitor, most_events: usize) -> Self {
        let room = limits::JOBS.saturating_sub(monitor.job_count());
        Self { monitor, room, unchecked: if most_events <= room { most_events } else { 0 }, new_jobs: HashSet::new() }
    }

    fn admit(&mut self, event: Event) -> Result<Event, String> {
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

async fn store(monitor: &Monitor, origin: Origin, events: Vec<Event>) -> Result<(), ApiError> {
    let count = events.len();
    monitor.submit([Action::Events { origin, events }]).await?;
    monitor.health.accept(count);
    Ok(())
}

pub async fn events(State(monitor): State<Monitor>, body: Body) -> Result<Response, ApiError> {
    const SHORTEST_EVENT: usize = r#"{"job":"a","event":"end"}"#.len();
    let body = read(body).await?;
    let mut admission = Admission::new(&monitor, body.len() / SHORTEST_EVENT);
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

pub async fn ping(State(monitor): State<Monitor>, request: Request) -> Result<Response, ApiError> {
    let (config, (request, body)) = (monitor.config(), request.into_parts());
    let path = request.uri.path().strip_prefix("/ping/").unwrap_or_default();
    let segments: Vec<Cow<str>> =
        path.trim_end_matches('/').split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
    let (offered, segments) = match segments.split_first() {
        Some((first, rest)) if access::find_token(&config, first).is_some() => (Some(&**first), rest),
        _ => (access::bearer(&request.headers), &segments[..]),
    };
    access::authorize(&config, &request.headers, offered, Scope::Ingest)?;
    if access::is_cross_site(&config, &request.headers) {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "pings from other web pages are refused"));
    }
    if access::is_preview(&request.headers) {
        return Ok("Ignored: this looks like a link preview".into_response());
    }
    let usage = || {
        ApiError::bad("a ping is /ping/JOB, followed by nothing, /start, /fail, /log or an exit status from 0 to 255")
    };
    let (job, signal) = match segments {
        [job] => (job, Signal::SUCCESS),
        [job, signal] => (job, Signal::parse(signal).ok_or_else(usage)?),
        _ => return Err(usage()),
    };
    let event = ping::event(job, signal, request.uri.query().unwrap_or_default(), &read(body).await?);
    let event = event.and_then(|event| Admission::new(&monitor, 1).admit(event)).map_err(|error| {
        monitor.health.reject("http", "ping".into(), &error);
        ApiError::bad(error)
    })?;
    store(&monitor, Origin::Single, vec![event]).await?;
    Ok(([(header::CACHE_CONTROL, "no-store")], "OK").into_response())
}

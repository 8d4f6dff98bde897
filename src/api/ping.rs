//! Ping URLs: tickwatch's own, and those of Healthchecks, whose clients work unchanged.

use std::borrow::Cow;

use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;

use super::admission::{Admission, read};
use super::{ApiError, access};
use crate::config::{Config, Scope};
use crate::model::{Action, Event, JobSettings, Origin};
use crate::monitor::Monitor;
use crate::sources::ping::{self, Signal, is_uuid};
use crate::time::Span;

/// Clients send this much of the end of their output.
static HEADERS: [(HeaderName, HeaderValue); 3] = [
    (HeaderName::from_static("ping-body-limit"), HeaderValue::from_static("10240")),
    (header::ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*")),
    (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
];

/// Without tokens, a Healthchecks ping key has nothing to be checked against, and is known by its shape.
fn is_ping_key(config: &Config, segment: &str) -> bool {
    config.tokens.is_empty()
        && segment.len() == 22
        && segment.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it))
}

/// Also serves every path that nothing else does, since the hosted Healthchecks has its pings at the root.
pub async fn ping(State(monitor): State<Monitor>, request: Request) -> Result<Response, ApiError> {
    let (config, (request, body)) = (monitor.config(), request.into_parts());
    let prefixed = request.uri.path().strip_prefix("/ping/");
    let path = prefixed.unwrap_or(request.uri.path()).trim_matches('/');
    let segments: Vec<Cow<str>> =
        path.split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy()).collect();
    let query = request.uri.query().unwrap_or_default();
    let create = query.split('&').any(|pair| pair == "create=1");
    let is_known = |job: &str| monitor.live().engine.job(job).is_some();
    let is_keyed = match &segments[..] {
        [only] if access::find_token(&config, only).is_some() => {
            return Err(ApiError::bad("invalid url format: the job's name is missing after the token"));
        }
        [first, _, ..] if access::find_token(&config, first).is_some() => true,
        [first, slug, rest @ ..] if config.tokens.is_empty() && !is_uuid(first) && Signal::parse(slug).is_none() => {
            is_ping_key(&config, first) || create || (rest.len() < 2 && is_known(slug))
        }
        _ => false,
    };
    let (offered, segments) = match is_keyed {
        true => (Some(&*segments[0]), &segments[1..]),
        false => (access::bearer(&request.headers), &segments[..]),
    };
    let by_uuid = is_uuid(&segments[0]).then(|| config.plan.uuids.get(&segments[0].to_lowercase())).flatten();
    let takes_method = matches!(request.method, Method::GET | Method::HEAD | Method::POST | Method::PUT);
    if !takes_method || (prefixed.is_none() && !is_keyed && by_uuid.is_none()) {
        return Err(ApiError::new(StatusCode::NOT_FOUND, "there is nothing at this path"));
    }
    if by_uuid.is_none() && is_uuid(&segments[0]) && !is_keyed && !is_known(&segments[0]) {
        return Ok((StatusCode::NOT_FOUND, "not found").into_response());
    }
    // As in Healthchecks, whoever knows a job's UUID may report for it.
    let token = match by_uuid.filter(|_| !config.tokens.is_empty()) {
        Some(_) => None,
        None => access::authorize(&config, &request.headers, offered, Scope::Ingest)?,
    };
    if access::is_cross_site(&config, &request.headers) {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "pings from other web pages are refused"));
    }
    if access::is_preview(&request.headers) {
        return Ok("Ignored: this looks like a link preview".into_response());
    }
    let signal = match segments {
        [_] => Some(Signal::SUCCESS),
        [_, signal] => Signal::parse(signal),
        _ => None,
    };
    let usage =
        "invalid url format: after /ping/JOB comes nothing, /start, /fail, /log or an exit status from 0 to 255";
    let (signal, job) = (signal.ok_or_else(|| ApiError::bad(usage))?, by_uuid.map_or(&*segments[0], |job| job));
    let created = create && !is_known(job);
    let mut admission = Admission::new(&monitor, token, 1);
    let event = ping::event(job, signal, query, &read(body).await?.0).and_then(|mut event| {
        let daily = || JobSettings { every: Some(Span::DAY), grace: Some(Span::HOUR), ..JobSettings::default() }.into();
        event.registration = created.then(daily);
        admission.admit(Event::Job(event))
    });
    let event = event.map_err(|error| {
        monitor.health.reject("http", "ping".into(), &error);
        ApiError::new(admission.refusal.unwrap_or(StatusCode::BAD_REQUEST), error)
    })?;
    monitor.submit([Action::Events { origin: Origin::Single, events: vec![event] }]).await?;
    monitor.health.accept(1);
    let (status, word) = if created { (StatusCode::CREATED, "Created") } else { (StatusCode::OK, "OK") };
    Ok((status, HEADERS.clone(), word).into_response())
}

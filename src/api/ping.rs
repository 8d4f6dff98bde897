//! Ping URLs: tickwatch's own, and those of Healthchecks, whose clients work unchanged.

use std::borrow::Cow;

use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use percent_encoding::percent_decode_str;

use super::body::large_body;
use super::error::ApiError;
use super::{access, previews};
use crate::config::Scope;
use crate::model::JobSettings;
use crate::monitor::Monitor;
use crate::service::{Caller, ingest};
use crate::sources::ping::{self, Signal, is_uuid};
use crate::time::Span;

const USAGE: &str = "invalid url format: after /ping/JOB comes nothing, /start, /fail, /log or an exit status from 0 to 255. \
                     Write a / in a job's name as %2F";
const NO_NAME: &str = "invalid url format: the job's name is missing";

/// Clients send this much of the end of their output.
static HEADERS: [(HeaderName, HeaderValue); 3] = [
    (HeaderName::from_static("ping-body-limit"), HeaderValue::from_static("10240")),
    (header::ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*")),
    (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
];

/// Without tokens, a Healthchecks ping key has nothing to be checked against, and is known by being random text.
fn is_ping_key(segment: &str) -> bool {
    let is_words =
        segment.split(['-', '_']).all(|word| word.len() < 16 && !word.bytes().any(|it| it.is_ascii_uppercase()));
    segment.len() == 22 && segment.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_".contains(&it)) && !is_words
}

/// The job's name and what is said of it. A name with a bare `/` must be a known job's, or `/ping/backup/failed`
/// would be a success.
fn split(segments: &[Cow<str>], is_known: impl Fn(&str) -> bool) -> Option<(String, Signal)> {
    let (last, before) = segments.split_last()?;
    let (name, signal) = match Signal::parse(last) {
        Some(signal) if !before.is_empty() => (before, signal),
        _ => (segments, Signal::SUCCESS),
    };
    let joined = name.join("/");
    (name.len() == 1 || is_known(&joined)).then_some((joined, signal))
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
    let is_known = |job: &str| ingest::is_known_job(&monitor, &Caller::NOBODY, job);
    let is_keyed = match &segments[..] {
        [only] if Caller::with_token(&config, only).is_some() => return Err(ApiError::bad(NO_NAME)),
        [first, _, ..] if Caller::with_token(&config, first).is_some() => true,
        [first, slug, ..] if config.tokens.is_empty() && Signal::parse(slug).is_none() => {
            is_ping_key(first) && !is_known(first) && split(&segments, is_known).is_none()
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
    let caller = match by_uuid.filter(|_| !config.tokens.is_empty()) {
        Some(_) => Caller::NOBODY,
        None => access::authorize(&config, &request.headers, offered, Scope::Ingest)?,
    };
    if access::is_cross_site(&config, &request.headers) {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "pings from other web pages are refused"));
    }
    if previews::is_preview(&request.method, &request.headers) {
        return Ok("Ignored: this looks like a link preview. A job can send it by POST".into_response());
    }
    let is_known = |job: &str| ingest::is_known_job(&monitor, &caller, job);
    let (job, signal) = split(segments, is_known).ok_or_else(|| ApiError::bad(USAGE))?;
    // As when a script's `$JOB` is empty. A bare number is a fair name where no gap in the path says otherwise.
    let has_gap = is_keyed || request.uri.path().starts_with("/ping//");
    let is_signal = Signal::parse(&job).is_some() && (has_gap || job.parse::<u8>().is_err());
    if is_signal && !config.plan.jobs.contains_key(&caller.full_name(&job)) {
        return Err(ApiError::bad(NO_NAME));
    }
    let job = by_uuid.map_or(&*job, |job| job);
    let created = create && !is_known(job);
    let event = ping::event(job, signal, query, &large_body(body).await?.0).map(|mut event| {
        let daily = || JobSettings { every: Some(Span::DAY), grace: Some(Span::HOUR), ..JobSettings::default() }.into();
        event.registration = created.then(daily);
        event
    });
    ingest::ping(&monitor, &caller, event).await?;
    let (status, word) = if created { (StatusCode::CREATED, "Created") } else { (StatusCode::OK, "OK") };
    Ok((status, HEADERS.clone(), word).into_response())
}

//! Who may make a request: tokens, and with none set, the checks that keep other web pages out.

use std::net::IpAddr;
use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode, header};

use super::error::ApiError;
use crate::config::{Config, Scope};
use crate::service::Caller;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    /// Says nothing but whether tickwatch is up.
    Open,
    Api(Scope),
    /// As the API, and also by a signed-in browser.
    Page(Scope),
    /// The `ingest` scope, checked by the handler: a token may be in the path, or limited to some jobs.
    Ingest,
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

pub fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Who is asking, if they may. A request that is refused here has none of its body read.
pub fn authorize(
    config: &Arc<Config>,
    headers: &HeaderMap,
    offered: Option<&str>,
    scope: Scope,
) -> Result<Caller, ApiError> {
    if config.tokens.is_empty() {
        check_host(config, headers)?;
        if is_cross_site(config, headers) {
            return Err(ApiError::new(StatusCode::FORBIDDEN, "requests from other web pages are refused"));
        }
        return Ok(Caller::NOBODY);
    }
    match offered.map(|offered| Caller::with_token(config, offered)) {
        Some(Some(caller)) => {
            caller.require(scope)?;
            Ok(caller)
        }
        Some(None) => {
            Err(ApiError::new(StatusCode::UNAUTHORIZED, "the token is not one of the config file's `tokens`"))
        }
        None => Err(ApiError::new(StatusCode::UNAUTHORIZED, "this needs a token: send `Authorization: Bearer TOKEN`")),
    }
}

/// `host:port` of a URL.
fn authority(url: &str) -> Option<&str> {
    url.split_once("://")?.1.split(['/', '?', '#']).next()
}

/// A page can point its own host name at 127.0.0.1, and is then no longer cross-site. Its `Host` gives it away.
pub fn check_host(config: &Config, headers: &HeaderMap) -> Result<(), ApiError> {
    let Some(host) = header(headers, "host") else { return Ok(()) };
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(host, |(name, _)| name);
    let is_ours = name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
        || config
            .external_url
            .as_deref()
            .and_then(authority)
            .is_some_and(|external| external.eq_ignore_ascii_case(host));
    let refusal =
        "without tokens, tickwatch answers only to localhost and `external_url`: use one of those, or set `tokens`";
    if is_ours { Ok(()) } else { Err(ApiError::new(StatusCode::FORBIDDEN, refusal)) }
}

/// Whether a browser made the request for a page that is not ours.
pub fn is_cross_site(config: &Config, headers: &HeaderMap) -> bool {
    let foreign = |url: &str| {
        let ours = [header(headers, "host"), config.external_url.as_deref().and_then(authority)];
        !authority(url).is_some_and(|theirs| ours.iter().flatten().any(|ours| ours.eq_ignore_ascii_case(theirs)))
    };
    match header(headers, "sec-fetch-site") {
        Some("same-origin") => false,
        Some("none") | None => header(headers, "origin").or(header(headers, "referer")).is_some_and(foreign),
        Some(_) => true,
    }
}

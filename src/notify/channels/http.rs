//! What the channels that speak HTTP share.

use std::collections::hash_map::{Entry, HashMap};
use std::time::Duration;

use base64::Engine as _;
use parking_lot::Mutex;
use reqwest::StatusCode;
use ring::hmac;
use serde_json::Value;
use url::Url;

use super::Failure;
use crate::config::channels::Headers;
use crate::outbound;
use crate::secret::Secret;
use crate::time::{Span, Timestamp};

/// More of an answer than this is not read.
const ANSWER_BYTES: usize = 64 << 10;

pub struct Answer {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    pub body: String,
}

/// A pool of connections for each server, made at its first message.
#[derive(Default)]
pub struct Client(Mutex<HashMap<url::Origin, reqwest::Client>>);

impl Client {
    pub async fn post_json(&self, url: Url, body: &Value) -> Result<Answer, Failure> {
        self.post(url, &Headers::new(), body.to_string()).await
    }

    pub async fn post(&self, url: Url, headers: &Headers, body: String) -> Result<Answer, Failure> {
        let passing = |error| Failure::passing(outbound::describe(error));
        let client = match self.0.lock().entry(url.origin()) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => place.insert(outbound::builder(&url).build().map_err(passing)?).clone(),
        };
        let others = headers.iter().filter(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
        let request = client.post(url).header("content-type", content_type(headers)).body(body);
        let request = others.fold(request, |request, (name, value)| request.header(name, value.expose()));
        let mut response = request.send().await.map_err(passing)?;
        let retry_after = response.headers().get("retry-after").and_then(|value| retry_after(value.to_str().ok()?));
        let mut body = Vec::new();
        while body.len() < ANSWER_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend(chunk);
        }
        Ok(Answer { status: response.status(), retry_after, body: String::from_utf8_lossy(&body).into_owned() })
    }
}

pub fn content_type(headers: &Headers) -> &str {
    let given = headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
    given.map_or("application/json", |(_, value)| value.expose())
}

pub fn url(secret: &Secret) -> Result<Url, Failure> {
    secret.http_url().map_err(Failure::Denied)
}

/// `base`, with `path` after it unless it ends so already.
pub fn url_ending(base: &Secret, path: &str) -> Result<Url, Failure> {
    let mut url = url(base)?;
    let own = url.path().trim_end_matches('/');
    url.set_path(&format!("{}{path}", own.strip_suffix(path).unwrap_or(own)));
    Ok(url)
}

pub fn hmac_base64(key: &[u8], message: &str) -> String {
    base64::prelude::BASE64_STANDARD.encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), message.as_bytes()))
}

/// What a character takes inside a JSON string, at most.
pub fn json_size(c: char) -> usize {
    match c {
        '"' | '\\' | '\n' => 2,
        _ if c.is_ascii_control() => 6,
        _ => c.len_utf8(),
    }
}

/// Seconds, which may have a fraction, or a date. No receiver is left alone for more than an hour.
pub fn retry_after(value: &str) -> Option<Duration> {
    let by_date = || Some(Timestamp::from(chrono::DateTime::parse_from_rfc2822(value).ok()?) - crate::clock::now());
    let wait = value.trim().parse().ok().map(|seconds| Span::SECOND.scaled(seconds)).or_else(by_date)?;
    Some(wait.min(Span::HOUR).to_std())
}

impl Answer {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// What the status alone says. The body is left out, since a server may echo the URL in it.
    pub fn by_status(&self) -> Result<(), Failure> {
        let cause = format!("the receiver answered {}", self.status);
        match self.status.as_u16() {
            200..=299 => Ok(()),
            300..=399 => Err(Failure::Denied(format!("{cause}, and redirects are not followed: give the final URL"))),
            408 | 425 | 429 | 500.. => Err(Failure::Passing { cause, retry_after: self.retry_after }),
            400 | 413 | 422 => Err(Failure::Refused(cause)),
            _ => Err(Failure::Denied(format!("{cause}: check its URL and credentials"))),
        }
    }

    /// The same, for a service of the user's own, which may stand behind a gateway.
    pub fn by_gateway_status(&self) -> Result<(), Failure> {
        let cause = format!("the receiver answered {}", self.status);
        match self.status.as_u16() {
            // A web application firewall answers so to output that looks like an attack.
            403 => Err(Failure::Unexplained(format!("{cause}: check its credentials and any firewall"))),
            // A gateway answers so while the service behind it is deployed.
            404 => Err(Failure::passing(format!("{cause}: check its URL"))),
            _ => self.by_status(),
        }
    }

    /// The code of a service that answers 200 to everything. A page without one is a proxy's, and no delivery.
    pub fn code(&self, field: &str) -> Result<i64, Failure> {
        let value = &self.json()[field];
        value.as_i64().or_else(|| value.as_str()?.parse().ok()).ok_or_else(|| self.unexpected())
    }

    pub fn unexpected(&self) -> Failure {
        self.by_status()
            .err()
            .unwrap_or_else(|| Failure::passing("the answer is not the service's own: check the URL and any proxy"))
    }
}

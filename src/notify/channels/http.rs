//! What the channels that speak HTTP share.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::StatusCode;

use super::Failure;
use crate::outbound;
use crate::time::{Span, Timestamp};

pub struct Request {
    pub url: url::Url,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

pub struct Answer {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
}

/// Loading root certificates costs memory, so it waits for the first message.
#[derive(Default)]
pub struct Client(OnceLock<reqwest::Client>);

impl Client {
    pub async fn post(&self, request: Request) -> Result<Answer, Failure> {
        let passing = |error| Failure::passing(outbound::describe(error));
        let client = match self.0.get() {
            Some(client) => client,
            None => outbound::client().map(|client| self.0.get_or_init(|| client)).map_err(passing)?,
        };
        let mut builder = client.post(request.url).body(request.body);
        if !request.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
            builder = builder.header("content-type", "application/json");
        }
        let builder = request.headers.into_iter().fold(builder, |builder, (name, value)| builder.header(name, value));
        let response = builder.send().await.map_err(passing)?;
        let retry_after = response.headers().get("retry-after").and_then(|value| retry_after(value.to_str().ok()?));
        Ok(Answer { status: response.status(), retry_after })
    }
}

/// Seconds, which may have a fraction, or a date. No receiver is left alone for more than an hour.
pub fn retry_after(value: &str) -> Option<Duration> {
    let by_date = || Some(Timestamp::from(chrono::DateTime::parse_from_rfc2822(value).ok()?) - crate::clock::now());
    let wait = value.trim().parse().ok().map(|seconds| Span::SECOND.scaled(seconds)).or_else(by_date)?;
    Some(wait.min(Span::HOUR).to_std())
}

/// What the status alone says. The body is left out, since a server may echo the URL in it.
pub fn classify(answer: Answer) -> Result<(), Failure> {
    let cause = format!("the receiver answered {}", answer.status);
    match answer.status.as_u16() {
        200..=299 => Ok(()),
        300..=399 => Err(Failure::Denied(format!("{cause}, and redirects are not followed: give the final URL"))),
        // A gateway answers 404 while the service behind it is deployed.
        404 | 408 | 425 | 429 | 500.. => Err(Failure::Passing { cause, retry_after: answer.retry_after }),
        400 | 413 | 422 => Err(Failure::Refused(cause)),
        _ => Err(Failure::Denied(format!("{cause}: check its URL and credentials"))),
    }
}

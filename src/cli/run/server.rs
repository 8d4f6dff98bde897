//! One request to the server, and what its answer means for the events in it.

use std::ffi::OsStr;
use std::io::Read;
use std::time::Duration;

use reqwest::StatusCode;
use reqwest::blocking::{Client, ClientBuilder};
use serde_json::Value;
use url::{Position, Url};

use super::events::Event;
use super::secrets::known_secrets;
use crate::cli::client::{DEFAULT_URL, token};
use crate::model::text;
use crate::outbound;
use crate::secret::Secret;

/// Below the usual `clock_skew`, so that a slow request does not make `sent_at` look wrong.
const REQUEST_LIMIT: Duration = Duration::from_secs(5);
const ANSWER_BYTES: u64 = 256 << 10;

#[derive(Clone)]
pub struct Server {
    endpoint: Url,
    token: Option<Secret>,
}

pub enum Answer {
    Stored,
    /// The valid events are stored, and the others never will be.
    Rejected(String),
    /// Nothing is stored until someone puts this right.
    Refused(String),
    Away,
}

impl Server {
    pub fn new(url: Option<&OsStr>) -> Result<Self, String> {
        let url = url.filter(|url| !url.is_empty()).map_or(DEFAULT_URL.into(), OsStr::to_string_lossy);
        let mut endpoint =
            Secret::from(&*url).http_url().map_err(|problem| format!("--url or TICKWATCH_URL {problem}"))?;
        endpoint.set_path(&format!("{}/api/v1/events", endpoint.path().trim_end_matches('/')));
        Ok(Self { endpoint, token: token() })
    }

    /// The URL without any credentials in it.
    pub fn identity(&self) -> String {
        format!("{}://{}", self.endpoint.scheme(), &self.endpoint[Position::BeforeHost..Position::AfterPath])
    }

    pub fn client(&self) -> Result<Client, String> {
        // A connection that sat idle through a long job may be dead, and there is no time to find that out.
        let builder = ClientBuilder::from(outbound::builder(&self.endpoint))
            .pool_idle_timeout(REQUEST_LIMIT)
            .timeout(REQUEST_LIMIT);
        builder.build().map_err(|cause| format!("cannot set up HTTP: {}", outbound::describe(cause)))
    }

    pub fn send<'a>(&self, client: &Client, events: impl Iterator<Item = &'a Event>) -> Answer {
        let sent_at = ("sent_at".to_owned(), Value::from(crate::clock::now().to_string()));
        let events: Vec<Event> =
            events.map(|event| event.clone().into_iter().chain([sent_at.clone()]).collect()).collect();
        let request = client.post(self.endpoint.clone()).json(&events);
        let request = self.token.iter().fold(request, |request, token| request.bearer_auth(token.expose()));
        match request.send() {
            Ok(response) => self.judge(response.status(), response.take(ANSWER_BYTES)),
            Err(cause) if cause.is_builder() => {
                Answer::Refused("TICKWATCH_TOKEN has a line break or other control character: remove it".into())
            }
            Err(cause) => match outbound::describe(cause) {
                cause if cause.contains("certificate") => {
                    Answer::Refused(self.problem(&cause, "renew it, or name its issuer in SSL_CERT_FILE"))
                }
                _ => Answer::Away,
            },
        }
    }

    fn judge(&self, status: StatusCode, body: impl Read) -> Answer {
        let body: Value = serde_json::from_reader(std::io::BufReader::new(body)).unwrap_or_default();
        let rejection = body["rejected"][0]["error"].as_str();
        let reason = rejection.or(body["error"].as_str()).map(|reason| format!(" ({reason})")).unwrap_or_default();
        let problem = |fix| self.problem(&format!("{status}{reason}"), fix);
        match status.as_u16() {
            200..300 => Answer::Stored,
            408 | 429 | 500.. => Answer::Away,
            400 if rejection.is_some() => Answer::Rejected(problem("the invalid events are dropped")),
            401 | 403 => Answer::Refused(problem("set TICKWATCH_TOKEN to a token with the ingest scope")),
            _ => Answer::Refused(problem("check --url or TICKWATCH_URL")),
        }
    }

    fn problem(&self, cause: &str, fix: &str) -> String {
        let cause = text::clip(&text::printable(&known_secrets(&[]).mask(cause)), 400);
        format!("cannot report to {}: {cause}: {fix}", self.endpoint.origin().ascii_serialization())
    }
}

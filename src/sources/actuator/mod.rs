//! Polls a Spring Boot application's Actuator endpoints.

mod metrics;
mod names;
mod reading;
mod runs;
mod tasks;

pub use reading::{Responses, UNNAMED, read};
use reqwest::header::{ACCEPT, AUTHORIZATION, DATE};
use reqwest::{Response, StatusCode};

use super::polled::{Poll, Polled};
use crate::config::actuator::Actuator;
use crate::model::{Name, limits};
use crate::time::{Span, Timestamp};
use crate::{clock, outbound};

/// Well within the time of a whole poll, which must outlast a `/prometheus` that hangs.
const METRICS_TIMEOUT: Span = Span::from_secs(10);

pub struct Application {
    source: Name,
    interval: Span,
    settings: Actuator,
    client: Result<reqwest::Client, String>,
    /// So that it is logged once.
    metrics_error: Option<String>,
    watched_since: Timestamp,
}

impl Application {
    pub fn new(source: Name, interval: Span, settings: Actuator) -> Self {
        let client =
            settings.url.http_url().and_then(|url| outbound::builder(&url).build().map_err(outbound::describe));
        Self { source, interval, settings, client, metrics_error: None, watched_since: clock::now() }
    }

    /// None if the endpoint is not exposed.
    async fn get(&self, endpoint: &str, accept: &str) -> Result<Option<Response>, String> {
        let mut url = self.settings.url.http_url()?;
        url.set_path(&format!("{}/{endpoint}", url.path().trim_end_matches('/')));
        let mut request = self.client.as_ref()?.get(url).header(ACCEPT, accept);
        if let Some(header) = &self.settings.authorization {
            request = request.header(AUTHORIZATION, header.expose().trim());
        }
        if let Some(username) = &self.settings.username {
            request = request.basic_auth(username, self.settings.password.as_ref().map(|password| password.expose()));
        }
        let response = request.send().await.map_err(|error| format!("/{endpoint}: {}", outbound::describe(error)))?;
        let fix = match response.status() {
            StatusCode::OK => return Ok(Some(response)),
            StatusCode::NOT_FOUND => return Ok(None),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "check `username` and `password`, or `authorization`",
            status if status.is_redirection() => "redirects are not followed, so check `url` and the credentials",
            _ => "see the application's log",
        };
        Err(format!("/{endpoint} answered {}: {fix}", response.status()))
    }

    async fn metrics(&mut self) -> Result<String, String> {
        let fetching = async {
            match self.get("prometheus", "text/plain").await? {
                Some(response) => body("prometheus", response).await,
                None => Ok(String::new()),
            }
        };
        let metrics = tokio::time::timeout(METRICS_TIMEOUT.to_std(), fetching).await;
        let metrics = metrics.unwrap_or_else(|_| Err(format!("/prometheus gave no answer within {METRICS_TIMEOUT}")));
        if let Err(error) = &metrics
            && self.metrics_error.as_ref() != Some(error)
        {
            tracing::warn!("{} is watched without its pools and timers: {error}", self.source);
        }
        self.metrics_error = metrics.as_ref().err().cloned();
        metrics
    }
}

impl Polled for Application {
    async fn poll(&mut self, position: Option<&str>, now: Timestamp) -> Result<Poll, String> {
        let tasks = self.get("scheduledtasks", "application/json").await?.ok_or(
            "/scheduledtasks answered 404: list it in management.endpoints.web.exposure.include, and end `url` in \
             the base path, usually /actuator",
        )?;
        let answered = clock::now();
        let date = tasks.headers().get(DATE).and_then(|date| date.to_str().ok());
        let date = date.and_then(|date| chrono::DateTime::parse_from_rfc2822(date).ok()).map(Timestamp::from);
        let tasks = body("scheduledtasks", tasks).await?;
        // Second, so that its counters include every run that the tasks show as ended.
        let metrics = self.metrics().await;
        let responses = Responses { watched_since: self.watched_since, asked: now, answered, date, tasks, metrics };
        read(&self.source, self.interval, &self.settings, &responses, position)
    }
}

async fn body(endpoint: &str, mut response: Response) -> Result<String, String> {
    let mut bytes = Vec::new();
    while let Some(chunk) =
        response.chunk().await.map_err(|error| format!("/{endpoint}: {}", outbound::describe(error)))?
    {
        if bytes.len() + chunk.len() > limits::REQUEST_BYTES {
            return Err(format!(
                "/{endpoint} answered with more than the limit of {} MiB",
                limits::REQUEST_BYTES >> 20
            ));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

//! Reading a request's query and body, with refusals that name the field.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::ApiError;
use crate::config::choices;
use crate::model::text;
use crate::monitor::Monitor;

/// The query. A key with an empty value is as if left out, which is how a form leaves it out.
pub struct Params<T>(pub T);

impl<T: DeserializeOwned> Params<T> {
    pub fn parse(encoded: &[u8]) -> Result<T, ApiError> {
        let pairs = form_urlencoded::parse(encoded).filter(|(_, value)| !value.trim().is_empty());
        let uri = form_urlencoded::Serializer::for_suffix(String::from("/?"), 2).extend_pairs(pairs).finish();
        let uri = uri.parse().map_err(|_| ApiError::bad("the query is too long"))?;
        let problem = |text: String| text.split_once(": ").map_or(text.clone(), |(_, problem)| problem.into());
        Query::try_from_uri(&uri).map(|Query(query)| query).map_err(|cause| ApiError::bad(problem(cause.body_text())))
    }
}

impl<T: DeserializeOwned> FromRequestParts<Monitor> for Params<T> {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &Monitor) -> Result<Self, ApiError> {
        Self::parse(request.uri.query().unwrap_or_default().as_bytes()).map(Self)
    }
}

/// A filter that was ignored would give a wrong answer that looks right.
pub fn refuse_unknown(query: Option<&str>, known: &[String]) -> Result<(), ApiError> {
    let mut names = form_urlencoded::parse(query.unwrap_or_default().as_bytes()).map(|(name, _)| name);
    let Some(unknown) = names.find(|name| !known.iter().any(|known| known == name)) else { return Ok(()) };
    let known: Vec<&str> = known.iter().map(String::as_str).collect();
    let fix = if known.is_empty() { "this path takes none".into() } else { choices(&unknown, &known) };
    Err(ApiError::bad(format!("unknown query parameter `{}`: {fix}", text::clip(&unknown, 40))))
}

pub async fn small_body(body: axum::body::Body) -> Result<Bytes, ApiError> {
    let too_large =
        |_| ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, "the body is cut short, or larger than the limit of 60 KiB");
    super::admission::in_time(axum::body::to_bytes(body, 60 << 10)).await?.map_err(too_large)
}

/// A small JSON body, whatever its `Content-Type`.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned> FromRequest<Monitor> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &Monitor) -> Result<Self, ApiError> {
        let bytes = small_body(request.into_body()).await?;
        let read = serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(&bytes));
        read.map(Self).map_err(|cause| ApiError::bad(cause.to_string()))
    }
}

/// How many items a page holds: 100 unless asked, and 1,000 at most.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Limit(pub Option<usize>);

impl Limit {
    pub(super) fn get(self) -> usize {
        self.0.unwrap_or(100).clamp(1, 1000)
    }

    /// Cuts items that were fetched one past the limit, and gives the cursor for the rest.
    pub(super) fn page<T>(self, items: &mut Vec<T>, cursor: impl Fn(&T) -> String) -> Option<String> {
        let more = items.len() > self.get();
        items.truncate(self.get());
        items.last().filter(|_| more).map(cursor)
    }
}

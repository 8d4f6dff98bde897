//! Reading a request's caller, query and body, with refusals that name the field.

use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use serde::de::DeserializeOwned;

use super::body::small_body;
use super::error::ApiError;
use crate::config::choices;
use crate::model::text;
use crate::monitor::Monitor;
use crate::service::Caller;

/// The route's guard has left it there.
impl FromRequestParts<Monitor> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &Monitor) -> Result<Self, ApiError> {
        request.extensions.remove().ok_or_else(|| ApiError::new(StatusCode::UNAUTHORIZED, "this needs a token"))
    }
}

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

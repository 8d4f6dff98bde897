//! A refusal, as `{"error": …}`.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};

use crate::engine::Engine;
use crate::model::spelling;
use crate::monitor::Unavailable;
use crate::store;

#[derive(Clone, Debug)]
pub struct ApiError {
    pub status: StatusCode,
    pub message: String,
}

impl ApiError {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn bad(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn missing(what: &str, name: impl ToString) -> Self {
        Self::new(
            StatusCode::NOT_FOUND,
            format!("there is no {what} `{}`", crate::model::text::clip(&name.to_string(), 800)),
        )
    }

    pub fn no_job(engine: &Engine, name: &str) -> Self {
        /// Comparing names holds up events, so a larger fleet gets no suggestion past these.
        const COMPARED: usize = 20_000;
        let names = engine.jobs().map(|watched| &watched.job.name).take(COMPARED);
        let mut error = Self::missing("job", name);
        if let Some(nearest) = spelling::nearest(name, names) {
            error.message += &format!(": did you mean `{nearest}`?");
        }
        error
    }
}

impl From<Unavailable> for ApiError {
    fn from(cause: Unavailable) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause.to_string())
    }
}

impl From<store::Error> for ApiError {
    fn from(cause: store::Error) -> Self {
        tracing::warn!("cannot read the database: {cause}");
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "the database cannot be read just now: try again shortly")
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(serde_json::json!({ "error": self.message }))).into_response();
        // For the guard of a page, which shows it as one.
        response.extensions_mut().insert(self.clone());
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::SERVICE_UNAVAILABLE | StatusCode::TOO_MANY_REQUESTS => (header::RETRY_AFTER, "2"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}

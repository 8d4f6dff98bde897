//! What every page knows of its request, and the two answers that a page can give.

use askama::Template;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri, header};
use axum::response::{Html, IntoResponse, Redirect, Response};

use crate::api::ApiError;
use crate::monitor::Monitor;
use crate::schedule::Zone;
use crate::service::status::Summary;
use crate::time::Timestamp;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

#[derive(Clone)]
pub struct PageContext {
    /// The way up to `/`. Every link is relative, so the pages work under any prefix.
    pub root: String,
    /// This page's path and query, from the root.
    pub here: String,
    pub now: Timestamp,
    /// For times that belong to no job.
    pub zone: Zone,
    /// Every form sends it back.
    pub csrf: String,
    pub can_change: bool,
    pub signed_in: bool,
    pub status: Summary,
}

/// The page's guard has left it there.
impl FromRequestParts<Monitor> for PageContext {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &Monitor) -> Result<Self, ApiError> {
        request.extensions.remove().ok_or_else(|| ApiError::new(StatusCode::UNAUTHORIZED, "this needs a token"))
    }
}

pub type Page = Result<Response, ApiError>;

#[derive(Template)]
#[template(path = "web/problem.html")]
struct Problem<'a> {
    context: &'a PageContext,
    error: ApiError,
}

impl PageContext {
    /// Of someone who may see and do nothing.
    pub fn stranger(uri: &Uri) -> Self {
        Self {
            root: format!("./{}", "../".repeat(uri.path().matches('/').count().saturating_sub(1))),
            here: uri.path_and_query().map_or("", |it| it.as_str()).trim_start_matches('/').into(),
            now: crate::clock::now(),
            zone: Zone::utc(),
            csrf: String::new(),
            can_change: false,
            signed_in: false,
            status: Summary::default(),
        }
    }

    pub fn asset(&self, name: &str) -> String {
        format!("{}assets/{name}?{:x}", self.root, *super::assets::HASH)
    }

    /// The first segment of the path, which says where in the menu this is.
    pub fn section(&self) -> &str {
        self.here.split(['/', '?']).next().filter(|section| !["jobs", "edit"].contains(section)).unwrap_or_default()
    }

    /// This page with one parameter changed, from its first page.
    pub fn with(&self, key: &str, value: impl ToString) -> String {
        let (path, query) = self.here.split_once('?').unwrap_or((&self.here, ""));
        let kept = form_urlencoded::parse(query.as_bytes())
            .filter(|(name, _)| name != key && !["page", "cursor", "done"].contains(&&**name));
        let query = form_urlencoded::Serializer::new(String::new())
            .extend_pairs(kept)
            .append_pair(key, &value.to_string())
            .finish();
        format!("{}{path}?{query}", self.root)
    }

    pub fn show(&self, page: impl Template) -> Page {
        let html =
            page.render().map_err(|cause| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, cause.to_string()))?;
        let headers = [
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "same-origin"),
            (header::CACHE_CONTROL, "no-store"),
        ];
        Ok((headers, Html(html)).into_response())
    }

    /// `page` is from the root, and may come from a form: after `./`, it can name no other site.
    pub fn go_to(&self, page: &str) -> Page {
        let is_plain = page.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\') && !page.starts_with('/');
        Ok(Redirect::to(&format!("{}{}", self.root, if is_plain { page } else { "" })).into_response())
    }

    pub fn refuse(&self, error: ApiError) -> Response {
        (error.status, self.show(Problem { context: self, error })).into_response()
    }
}

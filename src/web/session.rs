//! Signing in, and the guard in front of every page.
//!
//! A session is an expiry signed with the token. It does not hold the token, any replica can check it, and it ends
//! when the token is taken out of the config.

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine as _;
use ring::hmac;
use serde::Deserialize;

use super::context::{Page, PageContext};
use crate::api::{ApiError, Params, access, small_body};
use crate::config::{Config, Scope, Token};
use crate::monitor::Monitor;
use crate::secret::Secret;
use crate::service::{Caller, status};
use crate::time::Span;

const LIFETIME: Span = Span::from_days(30);
/// Stands in for a token where the config has none. It changes at each start.
static PROCESS_KEY: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
    let random = || std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ());
    format!("{:x}{:x}", random(), random())
});

fn sign(key: &str, message: &str) -> String {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), message.as_bytes());
    base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(tag)
}

fn session(token: &Token, expiry: i64) -> String {
    format!("{expiry}.{}", sign(token.token.expose(), &format!("session {expiry}")))
}

fn session_token<'a>(config: &'a Config, headers: &HeaderMap) -> Option<&'a Token> {
    let cookies =
        headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok()).flat_map(|line| line.split(';'));
    cookies.filter_map(|cookie| cookie.trim().strip_prefix("tickwatch=")).find_map(|offered| {
        let expiry = offered.split_once('.')?.0.parse().ok().filter(|expiry| *expiry > crate::clock::now().secs())?;
        config.tokens.iter().find(|token| Secret::from(&*session(token, expiry)).is(offered))
    })
}

fn from_elsewhere() -> ApiError {
    ApiError::new(
        StatusCode::FORBIDDEN,
        "this form is from another site, or out of date: go back, reload the page and try again",
    )
}

fn identify(context: &mut PageContext, monitor: &Monitor, request: &Parts, scope: Scope) -> Result<Caller, ApiError> {
    let (config, headers) = (monitor.config(), &request.headers);
    // Following a link from a mail or a chat is cross-site too, and shows that site nothing.
    let is_navigation = request.method != Method::POST
        && !headers.contains_key(header::ORIGIN)
        && headers.get("sec-fetch-mode").is_none_or(|mode| mode == "navigate");
    if !is_navigation && access::is_cross_site(&config, headers) {
        return Err(from_elsewhere());
    }
    let caller = if config.tokens.is_empty() {
        access::check_host(&config, headers).map(|()| Caller::NOBODY)?
    } else {
        let session = session_token(&config, headers);
        context.signed_in = session.is_some();
        access::authorize(&config, headers, access::bearer(headers).or(session.map(|it| it.token.expose())), scope)?
    };
    context.can_change = caller.may(Scope::Admin);
    context.csrf = sign(caller.token().map_or(&PROCESS_KEY, |token| token.token.expose()), "csrf");
    context.zone = config.plan.zone.clone();
    context.status = status::summary(monitor, &caller)?;
    Ok(caller)
}

async fn checked_form(context: &PageContext, body: Body) -> Result<Bytes, ApiError> {
    let form = small_body(body).await?;
    let is_ours =
        form_urlencoded::parse(&form).any(|(key, value)| key == "csrf" && Secret::from(&*context.csrf).is(&value));
    if is_ours { Ok(form) } else { Err(from_elsewhere()) }
}

/// Lets a request through to its page with its [`Caller`] and [`PageContext`], and shows any refusal as a page.
pub async fn admit(monitor: &Monitor, scope: Scope, request: Request, next: Next) -> Response {
    let (mut request, mut body) = request.into_parts();
    let mut context = PageContext::stranger(&request.uri);
    if request.method == Method::POST {
        // A form's target is no page to come back to after signing in.
        context.here.clear();
    }
    let admitted = async {
        let caller = identify(&mut context, monitor, &request, scope)?;
        if request.method == Method::POST {
            body = checked_form(&context, body).await?.into();
        }
        request.extensions.insert(caller);
        request.extensions.insert(context.clone());
        let mut response = next.run(Request::from_parts(request, body)).await;
        response.extensions_mut().remove::<ApiError>().map_or(Ok(response), Err)
    };
    admitted.await.unwrap_or_else(|error| context.refuse(error))
}

#[derive(Deserialize)]
struct SignIn {
    #[serde(default)]
    token: String,
    #[serde(default)]
    back: String,
}

fn cookie(value: &str, lifetime: Span, is_secure: bool) -> [(header::HeaderName, String); 1] {
    // With no `Path`, it is for the folder of `sign-in`, which is the root under any prefix.
    let secure = if is_secure { "; Secure" } else { "" };
    [(header::SET_COOKIE, format!("tickwatch={value}; Max-Age={}; HttpOnly; SameSite=Lax{secure}", lifetime.secs()))]
}

pub async fn sign_in(monitor: State<Monitor>, request: Request) -> Response {
    let (config, (request, body)) = (monitor.config(), request.into_parts());
    let mut context = PageContext::stranger(&request.uri);
    let signing = async {
        let form: SignIn = Params::parse(&small_body(body).await?)?;
        context.here.clone_from(&form.back);
        if access::is_cross_site(&config, &request.headers) {
            return Err(from_elsewhere());
        }
        let caller = Caller::with_token(&config, form.token.trim());
        let token = caller.as_ref().and_then(Caller::token).filter(|token| token.allows(Scope::Read));
        let token = token.ok_or_else(|| {
            ApiError::new(StatusCode::UNAUTHORIZED, "That is not a token with the read or admin scope.")
        })?;
        let is_secure =
            request.headers.get(header::ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
        Ok((cookie(&session(token, (context.now + LIFETIME).secs()), LIFETIME, is_secure), context.go_to(&form.back))
            .into_response())
    };
    signing.await.unwrap_or_else(|error| context.refuse(error))
}

pub async fn sign_out(context: PageContext) -> Page {
    Ok((cookie("", Span::ZERO, false), context.go_to("")).into_response())
}

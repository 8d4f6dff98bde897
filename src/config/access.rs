//! Tokens and what they allow.

use schemars::JsonSchema;
use serde::Deserialize;

use super::yaml::{KeyPath, Problem};
use crate::model::{Name, limits};
use crate::secret::Secret;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    /// Send events.
    Ingest,
    /// See pages, the API and metrics.
    Read,
    /// Everything.
    Admin,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Token {
    pub token: Secret,
    pub scope: Scope,
    /// The jobs and pools that an ingest token may report for, where `*` is any text. All if left out.
    pub jobs: Option<Vec<String>>,
    /// Put before the name of every job that an ingest token reports for, such as `staging.`.
    pub prefix: Option<String>,
}

/// PEM files, relative to the config file.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// The certificate, then those of its issuers.
    pub cert: std::path::PathBuf,
    pub key: std::path::PathBuf,
}

impl Token {
    pub fn covers(&self, name: &str) -> bool {
        self.jobs.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| crate::model::text::fits(pattern, name)))
    }

    /// The name of the job that this token's sender calls `name`.
    pub fn full_name(&self, name: &str) -> Name {
        Name::from_iter([self.prefix.as_deref().unwrap_or_default(), name])
    }

    pub fn allows(&self, scope: Scope) -> bool {
        self.scope == scope || self.scope == Scope::Admin
    }
}

pub(super) fn check(tokens: &[Token], problems: &mut Vec<Problem>) {
    for (index, Token { token, scope, jobs, prefix }) in tokens.iter().enumerate() {
        let message = if token.expose().is_empty() {
            "is empty: make one with `openssl rand -hex 24`"
        } else if !token.expose().bytes().all(|byte| byte.is_ascii_graphic()) {
            "must be printable ASCII without spaces, so that it fits in a header"
        } else if tokens[..index].iter().any(|earlier| earlier.token == *token) {
            "is the same as an earlier one: give each its own"
        } else if jobs.is_some() && *scope != Scope::Ingest {
            "has `jobs`, which limits only the ingest scope: remove one of the two"
        } else if prefix.is_some() && *scope != Scope::Ingest {
            "has `prefix`, which is only for the ingest scope: remove one of the two"
        } else if prefix.as_ref().is_some_and(|prefix| limits::check_name(&format!("{prefix}a")).is_err()) {
            "has a `prefix` that no name could begin with: make it short, and on one line"
        } else {
            continue;
        };
        problems.push(KeyPath::of("tokens").index(index).key("token").problem(message));
    }
}

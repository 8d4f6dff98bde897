//! Why a call was refused.

use crate::model::text;
use crate::monitor::Unavailable;
use crate::store;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// Names the cause and the fix, and holds no secret.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    Invalid,
    Forbidden,
    NotFound,
    /// It is well formed, and things are not in a state that allows it.
    Conflict,
    /// The same call may pass later.
    TooMany,
    /// Another server was called, and failed.
    Upstream,
    /// The database cannot be used just now.
    Unavailable,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    pub fn not_found(what: &str, name: &str) -> Self {
        Self::new(ErrorKind::NotFound, format!("there is no {what} `{}`", text::clip(name, 800)))
    }
}

impl From<Unavailable> for Error {
    fn from(cause: Unavailable) -> Self {
        Self::new(ErrorKind::Unavailable, cause.to_string())
    }
}

impl From<store::Error> for Error {
    fn from(cause: store::Error) -> Self {
        tracing::warn!("cannot read the database: {cause}");
        Self::new(ErrorKind::Unavailable, "the database cannot be read just now: try again shortly")
    }
}

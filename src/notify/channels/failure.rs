//! What a channel makes of a failed attempt.

use std::time::Duration;

use crate::time::Span;

/// Why a message was not delivered. The text never holds a URL, which is often a secret.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Another attempt may work.
    #[error("{cause}")]
    Passing { cause: String, retry_after: Option<Duration> },
    /// The receiver's settings are wrong. Nothing gets through until someone mends them.
    #[error("{0}")]
    Denied(String),
    /// This message will never be taken, but another may.
    #[error("{0}")]
    Refused(String),
    /// An error that may be the message's fault or the settings'. It must neither lose a notice nor hold up others.
    #[error("{0}")]
    Unexplained(String),
    /// Only some of the receiver's addresses got it. To send it again would repeat it to those.
    #[error("{cause}")]
    Partial { cause: String, is_passing: bool },
}

impl Failure {
    pub(in crate::notify) fn may_be_content(&self) -> bool {
        matches!(self, Self::Refused(_) | Self::Unexplained(_))
    }

    pub(super) fn passing(cause: impl Into<String>) -> Self {
        Self::Passing { cause: cause.into(), retry_after: None }
    }

    pub(super) fn too_fast(seconds: u64) -> Self {
        Self::Passing {
            cause: "the service's rate limit was reached".into(),
            retry_after: Some(Duration::from_secs(seconds)),
        }
    }

    pub(in crate::notify) async fn within(
        timeout: Span,
        sending: impl Future<Output = Result<(), Self>>,
    ) -> Result<(), Self> {
        let outcome = tokio::time::timeout(timeout.to_std(), sending).await;
        outcome.unwrap_or_else(|_| Err(Self::passing(format!("no answer within {timeout}"))))
    }
}

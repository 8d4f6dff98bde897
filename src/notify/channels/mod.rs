//! One file for each way of telling someone. A channel builds a request and says what the answer means.

mod email;
mod http;
mod webhook;

use std::time::Duration;

use super::letter::Letter;
use crate::config::receivers::Receiver;
use crate::model::Notice;

/// Why a message was not delivered. The text never holds a URL, which is often a secret.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// Another attempt may work.
    #[error("{cause}")]
    Passing { cause: String, retry_after: Option<Duration> },
    /// The receiver's settings are wrong. Nothing gets through until someone mends them.
    #[error("{0}")]
    Denied(String),
    /// This message will never be taken, but the next may.
    #[error("{0}")]
    Refused(String),
}

impl Failure {
    fn passing(cause: impl Into<String>) -> Self {
        Self::Passing { cause: cause.into(), retry_after: None }
    }
}

pub struct Sender {
    receiver: Receiver,
    client: http::Client,
}

impl Sender {
    pub fn new(receiver: &Receiver) -> Self {
        Self { receiver: receiver.clone(), client: http::Client::default() }
    }

    /// How many notices one message takes.
    pub fn batch_limit(&self) -> usize {
        if self.receiver.webhook.is_some() { 500 } else { 5000 }
    }

    /// Whether the receiver can tell a repeat of a message from a new one.
    pub fn is_idempotent(&self) -> bool {
        self.receiver.webhook.is_some()
    }

    pub async fn send(&self, notices: &[Notice], external_url: Option<&str>) -> Result<(), Failure> {
        let sending = async {
            match (&self.receiver.email, &self.receiver.webhook) {
                (Some(email), _) => email::send(email, &Letter::new(notices, external_url)).await,
                (_, Some(hook)) => {
                    http::classify(self.client.post(webhook::request(hook, notices, external_url)?).await?)
                }
                _ => Err(Failure::Denied("the receiver has no channel".into())),
            }
        };
        let timeout = self.receiver.timeout;
        tokio::time::timeout(timeout.to_std(), sending)
            .await
            .unwrap_or_else(|_| Err(Failure::passing(format!("no answer within {timeout}"))))
    }
}

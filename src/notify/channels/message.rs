//! The input of every channel.

use super::http;
use crate::config::receivers::Receiver;
use crate::model::Notice;
use crate::notify::letter::Letter;

/// What a channel is given to send.
pub struct Message<'a> {
    pub notices: &'a [Notice],
    pub receiver: &'a Receiver,
    pub external_url: Option<&'a str>,
    pub client: &'a http::Client,
}

impl Message<'_> {
    pub fn letter(&self) -> Letter {
        Letter::new(self.notices, self.receiver, self.external_url)
    }
}

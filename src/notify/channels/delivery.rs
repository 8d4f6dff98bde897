//! The input of every channel.

use super::http;
use crate::config::receivers::Receiver;
use crate::model::Notice;
use crate::notify::message::Message;

/// What a channel is given to send.
pub struct Delivery<'a> {
    pub notices: &'a [Notice],
    pub receiver: &'a Receiver,
    pub external_url: Option<&'a str>,
    pub client: &'a http::Client,
}

impl Delivery<'_> {
    pub fn message(&self) -> Message {
        Message::new(self.notices, self.receiver, self.external_url)
    }
}

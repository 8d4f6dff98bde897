//! One file for each way of telling someone. A channel builds a request and says what the answer means.

mod alertmanager;
mod delivery;
mod dingtalk;
mod discord;
pub(super) mod email;
mod failure;
mod feishu;
mod http;
mod ntfy;
mod pagerduty;
mod slack;
mod smtp;
mod teams;
mod telegram;
mod webhook;
mod wecom;

use std::borrow::Cow;
use std::time::Duration;

use delivery::Delivery;
pub use failure::Failure;

use super::detail::Detail;
use crate::config::channels::Channel;
use crate::config::receivers::Receiver;
use crate::model::Notice;
use crate::time::Span;

pub struct Sender {
    pub receiver: Receiver,
    client: http::Client,
}

impl Sender {
    pub fn new(receiver: Receiver) -> Self {
        Self { receiver, client: http::Client::default() }
    }

    /// Whether a message is text to be read, and not a record of each alert.
    pub fn is_for_people(&self) -> bool {
        match self.receiver.channel() {
            Some(Channel::PagerDuty(_) | Channel::Alertmanager(_)) => false,
            Some(Channel::Webhook(hook)) => hook.body.is_some(),
            _ => true,
        }
    }

    /// How many notices one message takes. Those for people take a whole backlog, and sum it up.
    pub fn batch_limit(&self) -> usize {
        match self.receiver.channel() {
            Some(Channel::PagerDuty(_)) => 1,
            _ if self.is_for_people() => 20_000,
            _ => 500,
        }
    }

    /// The least time between two messages that keeps within the service's rate limit.
    pub fn pace(&self) -> Duration {
        Duration::from_millis(match self.receiver.channel() {
            Some(Channel::DingTalk(_) | Channel::WeCom(_)) => 3200,
            Some(Channel::Telegram(chat)) if !chat.chat_id.starts_with(|c: char| c.is_ascii_digit()) => 3200,
            Some(Channel::Telegram(_) | Channel::Slack(_) | Channel::Discord(_)) => 1100,
            Some(Channel::Ntfy(_)) => 5000,
            Some(Channel::Feishu(_)) => 650,
            Some(Channel::Teams(_)) => 300,
            _ => 0,
        })
    }

    /// How often a receiver that forgets must be sent every open alert again.
    pub fn refresh_interval(&self) -> Option<Span> {
        matches!(self.receiver.channel(), Some(Channel::Alertmanager(_))).then_some(alertmanager::REFRESH)
    }

    /// Whether the receiver can tell a repeat of a message from a new one.
    pub fn is_idempotent(&self) -> bool {
        matches!(self.receiver.channel(), Some(Channel::Webhook(hook)) if hook.body.is_none())
    }

    /// Says less each time that the message is refused.
    pub(super) async fn send_what_is_taken(
        &self,
        notices: &[Notice],
        external_url: Option<&str>,
    ) -> Result<(), Failure> {
        let mut detail = Detail::Full;
        loop {
            match (self.send_with(detail, notices, external_url).await, detail.less()) {
                (Err(failure), Some(less)) if failure.may_be_content() => detail = less,
                (outcome, _) => return outcome,
            }
            tokio::time::sleep(self.pace()).await;
        }
    }

    pub(super) async fn send_with(
        &self,
        detail: Detail,
        notices: &[Notice],
        external_url: Option<&str>,
    ) -> Result<(), Failure> {
        let mut notices = Cow::Borrowed(notices);
        if detail != Detail::Full {
            notices.to_mut().iter_mut().for_each(|notice| detail.apply(&mut notice.alert, &self.receiver));
        }
        self.send(&notices, if detail == Detail::Bare { None } else { external_url }).await
    }

    pub async fn send(&self, notices: &[Notice], external_url: Option<&str>) -> Result<(), Failure> {
        let delivery = &Delivery { notices, receiver: &self.receiver, external_url, client: &self.client };
        let sending = async {
            match self.receiver.channel().ok_or_else(|| Failure::Denied("the receiver has no channel".into()))? {
                Channel::Email(settings) => email::send(settings, &delivery.message()).await,
                Channel::Webhook(settings) => webhook::send(settings, delivery).await,
                Channel::DingTalk(settings) => dingtalk::send(settings, delivery).await,
                Channel::Feishu(settings) => feishu::send(settings, delivery).await,
                Channel::WeCom(settings) => wecom::send(settings, delivery).await,
                Channel::Slack(settings) => slack::send(settings, delivery).await,
                Channel::Discord(settings) => discord::send(settings, delivery).await,
                Channel::Teams(settings) => teams::send(settings, delivery).await,
                Channel::Telegram(settings) => telegram::send(settings, delivery).await,
                Channel::Ntfy(settings) => ntfy::send(settings, delivery).await,
                Channel::PagerDuty(settings) => pagerduty::send(settings, delivery).await,
                Channel::Alertmanager(settings) => alertmanager::send(settings, delivery).await,
            }
        };
        Failure::within(self.receiver.timeout, sending).await
    }
}

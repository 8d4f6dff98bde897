//! The settings of each way of telling someone.

use std::collections::BTreeMap;

use lettre::message::Mailbox;
use reqwest::header::{HeaderName, HeaderValue};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::secret::Secret;

#[derive(Clone, Copy)]
pub enum Channel<'a> {
    Email(&'a Email),
    Webhook(&'a Webhook),
    DingTalk(&'a SignedChat),
    Feishu(&'a SignedChat),
    WeCom(&'a Chat),
    Slack(&'a Chat),
    Discord(&'a Chat),
    Teams(&'a Chat),
    Telegram(&'a Telegram),
    Ntfy(&'a Ntfy),
    PagerDuty(&'a PagerDuty),
    Alertmanager(&'a Alertmanager),
}

pub type Headers = BTreeMap<String, Secret>;

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Email {
    /// `smtp://HOST:PORT` or, for implicit TLS, `smtps://HOST:PORT`.
    pub smtp: Secret,
    pub username: Option<String>,
    pub password: Option<Secret>,
    /// A PEM file with the certificate of a private authority.
    pub ca_file: Option<std::path::PathBuf>,
    pub from: String,
    pub to: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    pub url: Secret,
    /// Signs each request as Standard Webhooks.
    pub secret: Option<Secret>,
    #[serde(default)]
    pub headers: Headers,
    /// A Jinja template, in place of the usual JSON.
    #[serde(alias = "template")]
    pub body: Option<Secret>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Chat {
    pub url: Secret,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SignedChat {
    pub url: Secret,
    /// The robot's signing secret.
    pub secret: Option<Secret>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Telegram {
    /// The Bot API's server, or without `token`, the whole `sendMessage` URL.
    pub url: Option<Secret>,
    pub token: Option<Secret>,
    pub chat_id: String,
    /// A forum's topic.
    pub thread_id: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ntfy {
    /// The server, or without `topic`, the topic's URL.
    pub url: Secret,
    pub topic: Option<Secret>,
    pub token: Option<Secret>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PagerDuty {
    /// The Events API's `enqueue` URL, if not the usual one.
    pub url: Option<Secret>,
    pub routing_key: Secret,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Alertmanager {
    /// Every instance of the cluster.
    pub url: Vec<Secret>,
    #[serde(default)]
    pub headers: Headers,
}

/// The key at fault, and what is wrong with it.
pub type Fault = (String, String);

fn require(holds: bool, key: &str, message: &str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err((key.into(), message.into())) }
}

fn check_urls<'a>(urls: impl IntoIterator<Item = &'a Secret>) -> Result<(), Fault> {
    urls.into_iter().try_for_each(|url| url.http_url().map(drop)).map_err(|message| ("url".into(), message))
}

fn check_headers(headers: &Headers) -> Result<(), Fault> {
    let is_valid = |(name, value): (&String, &Secret)| {
        HeaderName::try_from(name).is_ok() && HeaderValue::try_from(value.expose()).is_ok()
    };
    require(headers.iter().all(is_valid), "headers", "has a name with a space, or a value with a line break")
}

impl Channel<'_> {
    pub(super) fn check(self) -> Result<(), Fault> {
        match self {
            Self::Email(email) => email.check(),
            Self::Webhook(Webhook { url, headers, body, .. }) => {
                let compile = |body: &Secret| minijinja::Environment::new().template_from_str(body.expose()).map(drop);
                body.iter().try_for_each(compile).map_err(|cause| ("body".into(), cause.to_string()))?;
                check_urls([url]).and(check_headers(headers))
            }
            Self::DingTalk(SignedChat { url, .. }) | Self::Feishu(SignedChat { url, .. }) => check_urls([url]),
            Self::WeCom(chat) | Self::Slack(chat) | Self::Discord(chat) | Self::Teams(chat) => check_urls([&chat.url]),
            Self::Telegram(Telegram { url, token, .. }) => {
                let is_whole = url.as_ref().is_some_and(|url| url.expose().ends_with("/sendMessage"));
                check_urls(url).and(require(token.is_some() || is_whole, "token", "is missing: give the bot's token"))
            }
            Self::Ntfy(ntfy) => {
                check_urls([&ntfy.url]).and(require(ntfy.server_and_topic().is_some(), "topic", "is missing: add it"))
            }
            Self::PagerDuty(pagerduty) => check_urls(&pagerduty.url),
            Self::Alertmanager(Alertmanager { url, headers }) => check_urls(url)
                .and(require(!url.is_empty(), "url", "is empty: give at least one"))
                .and(check_headers(headers)),
        }
    }
}

impl Ntfy {
    /// JSON goes to the server's root. Posted to a topic, it would itself be the message.
    pub fn server_and_topic(&self) -> Option<(url::Url, String)> {
        let mut url = self.url.http_url().ok()?;
        let last = url.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default().to_owned();
        let topic = self.topic.as_ref().map_or(last.clone(), |topic| topic.expose().into());
        if topic == last {
            url.path_segments_mut().ok()?.pop_if_empty().pop();
        }
        Some((url, topic)).filter(|(_, topic)| !topic.is_empty())
    }
}

impl Email {
    pub fn server(&self) -> Result<url::Url, String> {
        let url = url::Url::parse(self.smtp.expose().trim()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "smtp" | "smtps") && url.has_host());
        let url = url.ok_or("must be smtp://HOST:PORT, or smtps://HOST:PORT for implicit TLS")?;
        match url.query() {
            None | Some("tls=required" | "tls=opportunistic" | "tls=none") => Ok(url),
            Some(_) => Err("may end only in ?tls=required, ?tls=opportunistic or ?tls=none".into()),
        }
    }

    fn check(&self) -> Result<(), Fault> {
        self.server().map_err(|message| ("smtp".into(), message))?;
        require(!self.to.is_empty(), "to", "is empty: give at least one address")?;
        self.to.iter().map(|to| ("to", to)).chain([("from", &self.from)]).try_for_each(|(key, address)| {
            let message = format!("`{address}` is not one mail address: write name@example.com, and several as a list");
            require(address.parse::<Mailbox>().is_ok(), key, &message)
        })
    }
}

//! The `receivers` section.

use lettre::message::Mailbox;
use serde::Deserialize;

use crate::model::Name;
use crate::secret::Secret;
use crate::time::Span;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receiver {
    pub name: Name,
    /// How long to wait for more alerts to join a message.
    #[serde(default = "default_group_wait")]
    pub group_wait: Span,
    /// How long one attempt may take.
    #[serde(default = "default_timeout")]
    pub timeout: Span,
    pub email: Option<Email>,
    pub webhook: Option<Webhook>,
}

fn default_group_wait() -> Span {
    Span::from_secs(5)
}

fn default_timeout() -> Span {
    Span::from_secs(15)
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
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

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    pub url: Secret,
    /// Signs each request as Standard Webhooks.
    pub secret: Option<Secret>,
}

/// The key at fault, and what is wrong with it.
pub type Fault = (String, String);

impl Receiver {
    pub(super) fn check(&self) -> Result<(), Fault> {
        match (&self.email, &self.webhook) {
            (Some(email), None) => email.check(),
            (None, Some(webhook)) => {
                webhook.url.http_url().map(drop).map_err(|message| ("webhook.url".into(), message))
            }
            _ => Err((String::new(), "give exactly one of `email` and `webhook`".into())),
        }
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
        self.server().map_err(|message| ("email.smtp".into(), message))?;
        if self.to.is_empty() {
            return Err(("email.to".into(), "is empty: give at least one address".into()));
        }
        for (key, address) in self.to.iter().map(|to| ("email.to", to)).chain([("email.from", &self.from)]) {
            let message = format!("`{address}` is not one mail address: write name@example.com, and several as a list");
            address.parse::<Mailbox>().map_err(|_| (key.into(), message))?;
        }
        Ok(())
    }
}

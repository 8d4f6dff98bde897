//! Email over SMTP, as text and HTML.

use askama::Template;
use lettre::message::{Mailbox, MultiPart};
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Certificate, Tls, TlsParameters};
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use percent_encoding::percent_decode_str;

use super::Failure;
use crate::config::channels::Email;
use crate::notify::letter::{Entry, Letter, Tone};

/// Past these, alerts get a line each, and then only a count.
const IN_FULL: usize = 20;
const IN_BRIEF: usize = 500;

#[derive(Template)]
#[template(path = "mail/alerts.html")]
struct Mail<'a> {
    title: &'a str,
    full: &'a [Entry],
    brief: &'a [Entry],
    more: Option<String>,
}

pub fn colour(tone: &Tone) -> &'static str {
    match tone {
        Tone::Critical => "#c62828",
        Tone::Warning => "#a85d00",
        Tone::Resolved => "#1b7a3d",
    }
}

impl Mail<'_> {
    fn text(&self) -> String {
        let full = self.full.iter().map(|entry| format!("[{}] {}\n{}\n\n", entry.badge, entry.headline, entry.text()));
        let brief = self.brief.iter().map(|entry| format!("[{}] {}\n", entry.badge, entry.facts));
        full.chain(brief).chain(self.more.clone()).collect()
    }
}

pub(super) async fn send(settings: &Email, letter: &Letter) -> Result<(), Failure> {
    let (full, rest) = letter.entries.split_at(letter.entries.len().min(IN_FULL));
    let brief = &rest[..rest.len().min(IN_BRIEF)];
    let mail = Mail {
        title: &letter.title,
        full,
        brief,
        more: (rest.len() > brief.len()).then(|| letter.more(rest.len() - brief.len())),
    };
    let html = mail.render().map_err(|cause| Failure::Refused(cause.to_string()))?;
    deliver(settings, &letter.title, mail.text(), html).await
}

pub async fn deliver(settings: &Email, subject: &str, text: String, html: String) -> Result<(), Failure> {
    let mailbox =
        |address: &String| address.parse::<Mailbox>().map_err(|cause| Failure::Denied(format!("{address}: {cause}")));
    let mut message = Message::builder().from(mailbox(&settings.from)?).subject(subject).message_id(None);
    for address in &settings.to {
        message = message.to(mailbox(address)?);
    }
    let message = message
        .multipart(MultiPart::alternative_plain_html(text, html))
        .map_err(|cause| Failure::Refused(cause.to_string()))?;
    match transport(settings).map_err(Failure::Denied)?.send(message).await {
        Ok(_) => Ok(()),
        Err(error) if error.is_permanent() || error.is_client() || error.is_tls() => {
            Err(Failure::Denied(error.to_string()))
        }
        Err(error) => Err(Failure::passing(error.to_string())),
    }
}

fn transport(settings: &Email) -> Result<AsyncSmtpTransport<Tokio1Executor>, String> {
    let url = settings.server()?;
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let username = settings.username.clone().or(Some(decoded(url.username())).filter(|name| !name.is_empty()));
    let password =
        settings.password.as_ref().map(|password| password.expose().to_owned()).or(url.password().map(decoded));
    let parameters = || {
        let mut builder = TlsParameters::builder(host.to_owned());
        if let Some(path) = &settings.ca_file {
            let pem = std::fs::read(path).map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
            builder = builder.add_root_certificate(Certificate::from_pem(&pem).map_err(|cause| cause.to_string())?);
        }
        builder.build().map_err(|cause| cause.to_string())
    };
    let is_local = host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback());
    // A password crosses a network only under TLS, unless the URL says otherwise.
    let (tls, port) = match (url.scheme(), url.query()) {
        ("smtps", _) => (Tls::Wrapper(parameters()?), 465),
        (_, Some("tls=none")) => (Tls::None, 25),
        (_, Some("tls=required")) => (Tls::Required(parameters()?), 587),
        (_, None) if is_local && settings.ca_file.is_none() && username.is_none() => (Tls::None, 25),
        (_, None) if username.is_some() && !is_local => (Tls::Required(parameters()?), 587),
        _ => (Tls::Opportunistic(parameters()?), 25),
    };
    let builder =
        AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(host).port(url.port().unwrap_or(port)).tls(tls);
    Ok(username
        .into_iter()
        .fold(builder, |builder, name| {
            builder.credentials(Credentials::new(name, password.clone().unwrap_or_default()))
        })
        .build())
}

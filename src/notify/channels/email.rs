//! Email over SMTP, as text and HTML.

use std::time::Duration;

use askama::Template;
use lettre::Address;
use lettre::message::{Mailbox, MultiPart};

use super::Failure;
use super::smtp::{Rejection, Session};
use crate::config::channels::Email;
use crate::notify::message::{Entry, Message, Tone};
use crate::time::Span;

/// Past these, alerts get a line each, and then only a count.
const IN_FULL: usize = 20;
const IN_BRIEF: usize = 500;
/// With pauses that double from a second, these take over an hour, which outlasts greylisting.
const LATER_TRIES: u32 = 12;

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
        Tone::Retired => "#59636e",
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

pub(super) async fn send(settings: &Email, message: &Message) -> Result<(), Failure> {
    let (full, rest) = message.entries.split_at(message.entries.len().min(IN_FULL));
    let brief = &rest[..rest.len().min(IN_BRIEF)];
    let mail = Mail {
        title: &message.title,
        full,
        brief,
        more: (rest.len() > brief.len()).then(|| message.more(rest.len() - brief.len())),
    };
    let html = mail.render().map_err(|cause| Failure::Refused(cause.to_string()))?;
    deliver(settings, &message.title, mail.text(), html).await
}

/// Sends to every address that the server takes. One that it only puts off is tried again in the background.
pub async fn deliver(settings: &Email, subject: &str, text: String, html: String) -> Result<(), Failure> {
    let mailbox =
        |address: &String| address.parse::<Mailbox>().map_err(|cause| Failure::Denied(format!("{address}: {cause}")));
    let (from, to) = (mailbox(&settings.from)?, settings.to.iter().map(mailbox).collect::<Result<Vec<_>, _>>()?);
    let addresses: Vec<Address> = to.iter().map(|mailbox| mailbox.email.clone()).collect();
    let mut session = Session::open(settings).await?;
    let rejections = session.address(&from.email, &addresses).await?;
    let rejected = rejections.iter().map(Rejection::to_string).collect::<Vec<_>>().join(", ");
    let later = put_off(&rejections);
    if rejections.len() == addresses.len() {
        session.close().await;
        let cause = format!("the server refuses {rejected}");
        return Err(if later.is_empty() { Failure::Denied(cause) } else { Failure::passing(cause) });
    }

    let (text, html) = with_dead_addresses(text, html, &rejections);
    let headers = lettre::Message::builder().from(from.clone()).subject(subject).message_id(None);
    let mail = to.into_iter().fold(headers, |headers, mailbox| headers.to(mailbox));
    let mail = mail.multipart(MultiPart::alternative_plain_html(text, html));
    let mail = mail.map_err(|cause| Failure::Refused(cause.to_string()))?.formatted();
    let sent = session.send(&mail).await;
    session.close().await;
    sent?;
    if rejections.is_empty() {
        return Ok(());
    }
    let is_passing = later.len() == rejections.len();
    if !later.is_empty() {
        tokio::spawn(send_later(settings.clone(), from.email, later, mail));
    }
    let cause = format!("the server refuses {rejected}, and only the other addresses got the mail: check `to`");
    Err(Failure::Partial { cause, is_passing })
}

fn put_off(rejections: &[Rejection]) -> Vec<Address> {
    rejections.iter().filter(|it| it.is_passing).map(|it| it.address.clone()).collect()
}

/// The readers are told who is missing, since there may be no other receiver to tell.
fn with_dead_addresses(mut text: String, mut html: String, rejections: &[Rejection]) -> (String, String) {
    for rejection in rejections.iter().filter(|it| !it.is_passing) {
        let note = format!("Not delivered to {rejection}.");
        let end = html.rfind("</body>").unwrap_or(html.len());
        html.insert_str(end, &format!("<p style=\"text-align:center\">{}</p>\n", minijinja::HtmlEscape(&note)));
        text += &format!("\n{note}\n");
    }
    (text, html)
}

async fn send_later(settings: Email, from: Address, mut to: Vec<Address>, mail: Vec<u8>) {
    for tries in 0..LATER_TRIES {
        tokio::time::sleep(Duration::from_secs(1 << tries)).await;
        let attempt = async {
            let mut session = Session::open(&settings).await?;
            let rejections = session.address(&from, &to).await?;
            if rejections.len() < to.len() {
                session.send(&mail).await?;
            }
            to = rejections.into_iter().map(|it| it.address).collect();
            session.close().await;
            Ok(())
        };
        if Failure::within(Span::MINUTE, attempt).await.is_ok() && to.is_empty() {
            return;
        }
    }
    let to = to.iter().map(Address::to_string).collect::<Vec<_>>().join(", ");
    tracing::error!("gave up delivering a mail to {to}");
}

//! Discord's webhook. Markdown cannot be turned off, so the text goes in a code block.

use serde_json::json;

use super::{Delivery, Failure, http};
use crate::config::channels::{Chat, Headers};

const NO_EMBEDS: u8 = 4;

pub(super) async fn send(hook: &Chat, delivery: &Delivery<'_>) -> Result<(), Failure> {
    let mut url = http::url(&hook.url)?;
    // Without it, the answer is a success even if the message was not saved.
    if !url.query_pairs().any(|(key, _)| key == "wait") {
        url.query_pairs_mut().append_pair("wait", "true");
    }
    let message = delivery.message();
    let link = message.link().filter(|link| link.len() < 500).map(|link| format!("\n<{link}>")).unwrap_or_default();
    let text = message.text(1980 - link.len(), char::len_utf16).replace('`', "'");
    let body =
        json!({"content": format!("```\n{text}\n```{link}"), "allowed_mentions": {"parse": []}, "flags": NO_EMBEDS});
    let agent = concat!("DiscordBot (tickwatch, ", env!("CARGO_PKG_VERSION"), ")");
    let mut answer =
        delivery.client.post(url, &Headers::from([("user-agent".into(), agent.into())]), body.to_string()).await?;
    answer.retry_after = answer.retry_after.max(http::retry_after(&answer.json()["retry_after"].to_string()));
    match answer.json()["code"].as_u64() {
        Some(code @ (200_000 | 200_001 | 240_000)) => {
            Err(Failure::Refused(format!("Discord error {code}: its filter refuses a link or the text")))
        }
        Some(code @ (10_003 | 50_083 | 160_005 | 220_001..=220_004)) => Err(Failure::Denied(format!(
            "Discord error {code}: check the URL's `thread_id`, which a forum needs, and that the thread is open"
        ))),
        _ => answer.by_status(),
    }
}

//! Slack's incoming webhook.

use serde_json::json;

use super::{Failure, Message, http};
use crate::config::channels::Chat;

/// These three make mentions and links.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub(super) async fn send(hook: &Chat, message: &Message<'_>) -> Result<(), Failure> {
    let text = escape(&message.letter().text(3000, |c| if "&<>".contains(c) { 5 } else { c.len_utf16() }));
    let body = json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false});
    let answer = message.client.post_json(http::url(&hook.url)?, &body).await?;
    if answer.status.is_success() && answer.body.trim() == "ok" { Ok(()) } else { Err(answer.unexpected()) }
}

//! Slack's incoming webhook.

use serde_json::json;

use super::{Delivery, Failure, http};
use crate::config::channels::Chat;

/// These three make mentions and links.
fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub(super) async fn send(hook: &Chat, delivery: &Delivery<'_>) -> Result<(), Failure> {
    let text = escape(&delivery.message().text(3000, |c| if "&<>".contains(c) { 5 } else { c.len_utf16() }));
    let body = json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false});
    let answer = delivery.client.post_json(http::url(&hook.url)?, &body).await?;
    // An incoming webhook answers in plain text, and a workflow in JSON.
    let said = answer.json();
    if answer.status.is_success() && (answer.body.trim() == "ok" || said["ok"] == true) {
        return Ok(());
    }
    match said["error"].as_str().unwrap_or(answer.body.trim()) {
        error @ ("invalid_token"
        | "no_service"
        | "no_team"
        | "team_disabled"
        | "channel_not_found"
        | "channel_is_archived"
        | "user_not_found"
        | "action_prohibited") => {
            Err(Failure::Denied(format!("Slack answered `{error}`: check the URL and its channel")))
        }
        _ if answer.status.is_success() && said["ok"] == false => {
            Err(Failure::Unexplained("Slack did not take the message: check the workflow and its URL".into()))
        }
        _ => Err(answer.unexpected()),
    }
}

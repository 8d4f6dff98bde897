//! Telegram's Bot API. With no `parse_mode` there is no markup.

use serde_json::json;

use super::{Delivery, Failure, http};
use crate::config::channels::Telegram;

pub(super) async fn send(bot: &Telegram, delivery: &Delivery<'_>) -> Result<(), Failure> {
    let method =
        bot.token.as_ref().map_or("/sendMessage".into(), |token| format!("/bot{}/sendMessage", token.expose()));
    let url = http::url_ending(&bot.url.clone().unwrap_or_else(|| "https://api.telegram.org".into()), &method)?;
    // `@name` mentions even in plain text.
    let text = delivery.message().text(4000, char::len_utf16).replace('@', "＠");
    let mut body = json!({"chat_id": bot.chat_id, "text": text, "link_preview_options": {"is_disabled": true}});
    if let Some(topic) = bot.thread_id {
        body["message_thread_id"] = topic.into();
    }
    let mut answer = delivery.client.post_json(url.clone(), &body).await?;
    if let Some(supergroup) = answer.json()["parameters"]["migrate_to_chat_id"].as_i64() {
        tracing::warn!(
            "the Telegram group of {} has a new id: set its chat_id to {supergroup}",
            delivery.receiver.name
        );
        body["chat_id"] = supergroup.to_string().into();
        answer = delivery.client.post_json(url, &body).await?;
    }
    let said = answer.json();
    // Only the description tells a fault of the text from a fault of the chat.
    let description = said["description"].as_str().unwrap_or_default().to_lowercase();
    let is_about_text = ["too long", "too_long", "entit", "utf-8"].iter().any(|words| description.contains(words));
    match (said["parameters"]["retry_after"].as_u64(), said["error_code"].as_u64()) {
        _ if said["ok"] == true => Ok(()),
        (Some(seconds), _) => Err(Failure::too_fast(seconds.min(3600))),
        (_, Some(400)) if is_about_text => Err(Failure::Refused("Telegram refuses the text".into())),
        (_, Some(400 | 403)) => Err(Failure::Denied(
            "Telegram refuses the chat: check `chat_id`, and that the bot is still a member".into(),
        )),
        _ => Err(answer.unexpected()),
    }
}

//! ntfy. Its messages are plain unless markdown is asked for.

use serde_json::json;

use super::http::json_size;
use super::{Delivery, Failure};
use crate::config::channels::{Headers, Ntfy};
use crate::notify::message::Tone;

const DAILY_QUOTA: i64 = 42908;
const TOPIC_INVALID: i64 = 40009;
const TOPIC_DISALLOWED: i64 = 40010;

pub(super) async fn send(settings: &Ntfy, delivery: &Delivery<'_>) -> Result<(), Failure> {
    let (url, topic) = settings.server_and_topic().ok_or_else(|| Failure::Denied("there is no topic".into()))?;
    let message = delivery.message();
    let (priority, tag) = match message.tone {
        Tone::Critical => (5, "rotating_light"),
        Tone::Warning => (3, "warning"),
        Tone::Retired => (2, "information_source"),
        Tone::Resolved => (2, "white_check_mark"),
    };
    let title = crate::model::text::clip(&message.title, 250);
    // At 4096 bytes it would become an attachment.
    let mut body = json!({"topic": topic, "title": title, "message": message.body(3800, json_size), "priority": priority, "tags": [tag]});
    if let Some(link) = message.link() {
        body["click"] = link.into();
    }
    let bearer = settings
        .token
        .iter()
        .map(|token| ("authorization".into(), format!("Bearer {}", token.expose()).as_str().into()));
    let answer = delivery.client.post(url, &bearer.collect::<Headers>(), body.to_string()).await?;
    match answer.json()["code"].as_i64() {
        Some(DAILY_QUOTA) => Err(Failure::too_fast(3600)),
        Some(TOPIC_INVALID | TOPIC_DISALLOWED) => {
            Err(Failure::Denied("ntfy refuses the topic's name: choose another".into()))
        }
        _ => answer.by_status(),
    }
}

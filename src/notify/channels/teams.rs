//! A Microsoft Teams workflow. A `TextRun` renders no markdown, where a `TextBlock` would.

use serde_json::{Value, json};

use super::http::{self, json_size};
use super::{Delivery, Failure};
use crate::config::channels::Chat;
use crate::notify::message::Tone;

pub(super) async fn send(flow: &Chat, delivery: &Delivery<'_>) -> Result<(), Failure> {
    let message = delivery.message();
    let colour = match message.tone {
        Tone::Critical => "Attention",
        Tone::Warning => "Warning",
        Tone::Retired => "Default",
        Tone::Resolved => "Good",
    };
    let title = json!({"type": "TextRun", "text": message.title, "weight": "Bolder", "color": colour});
    // Each line is a block of its own, which is what its break costs.
    let text = message.body(12_000, |c| if c == '\n' { 100 } else { json_size(c) });
    let runs = [title]
        .into_iter()
        .chain(text.lines().filter(|line| !line.is_empty()).map(|line| json!({"type": "TextRun", "text": line})));
    let blocks: Vec<Value> =
        runs.map(|run| json!({"type": "RichTextBlock", "spacing": "Small", "inlines": [run]})).collect();
    let actions: Vec<Value> =
        message.link().iter().map(|url| json!({"type": "Action.OpenUrl", "title": "tickwatch", "url": url})).collect();
    let card = json!({
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": blocks,
        "actions": actions,
    });
    let attachment =
        json!({"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": null, "content": card});
    let body = json!({"type": "message", "attachments": [attachment]});
    let answer = delivery.client.post_json(http::url(&flow.url)?, &body).await?;
    // A workflow answers 400 to faults of its own too.
    match answer.json()["error"]["code"].as_str() {
        Some("WorkflowTriggerIsNotEnabled") => {
            Err(Failure::Denied("the Teams workflow is turned off, suspended or deleted: turn it on".into()))
        }
        Some(code) if answer.status == 400 && code != "InvalidRequestContent" => Err(Failure::Unexplained(
            "the Teams workflow answered 400 Bad Request: check its URL and its trigger".into(),
        )),
        _ => answer.by_status(),
    }
}

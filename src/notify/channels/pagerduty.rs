//! PagerDuty's Events API: one event for each notice, in order.

use serde_json::{Value, json};
use url::Url;

use super::{Delivery, Failure, http};
use crate::config::channels::PagerDuty;
use crate::model::{Reason, text};
use crate::notify::message;
use crate::views::AlertView;

pub(super) async fn send(service: &PagerDuty, delivery: &Delivery<'_>) -> Result<(), Failure> {
    let url = http::url(&service.url.clone().unwrap_or_else(|| "https://events.pagerduty.com/v2/enqueue".into()))?;
    for notice in delivery.notices {
        let (alert, view) =
            (&notice.alert, AlertView::of_notice(notice, delivery.receiver.language, delivery.external_url));
        let identity = xxhash_rust::xxh3::xxh3_64(json!(alert.subject).to_string().as_bytes());
        let key = format!("{}/{}/{identity:016x}", text::clip(alert.subject.name(), 200), alert.kind());
        let mut body =
            json!({"routing_key": service.routing_key.expose(), "event_action": "resolve", "dedup_key": key});
        // A trigger for an open incident only joins it, and pages nobody.
        if notice.reason == Reason::Worsened {
            post(&url, &body, delivery).await?;
        }
        if alert.resolved.is_none() {
            body["event_action"] = "trigger".into();
            body["links"] = view.url.iter().map(|url| json!({"href": url, "text": "tickwatch"})).collect();
            body["payload"] = json!({
                "summary": text::clip(&message::title(delivery.receiver, &view.summary), 1024),
                "source": alert.subject.host.as_deref().unwrap_or("tickwatch"),
                "severity": alert.severity,
                "timestamp": alert.opened,
                "component": alert.subject.name(),
                "class": alert.kind(),
                "custom_details": view,
            });
        }
        post(&url, &body, delivery).await?;
    }
    Ok(())
}

async fn post(url: &Url, event: &Value, delivery: &Delivery<'_>) -> Result<(), Failure> {
    let mut answer = delivery.client.post_json(url.clone(), event).await?;
    if answer.status == 400 && answer.body.to_lowercase().contains("routing") {
        return Err(Failure::Denied("PagerDuty refuses the `routing_key`: check it".into()));
    }
    answer.retry_after = answer.retry_after.or((answer.status == 429).then_some(std::time::Duration::from_secs(60)));
    answer.by_status()
}

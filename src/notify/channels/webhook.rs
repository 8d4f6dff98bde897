//! The generic webhook: every alert as JSON, or the user's own template, signed as Standard Webhooks.

use base64::Engine as _;
use minijinja::value::{Serde, Value, ValueKind};
use minijinja::{Environment, UndefinedBehavior};
use serde_json::json;

use super::{Delivery, Failure, http};
use crate::config::channels::Webhook;
use crate::model::Notice;
use crate::views::AlertView;

pub(super) async fn send(hook: &Webhook, delivery: &Delivery<'_>) -> Result<(), Failure> {
    let view = |notice| AlertView::of_notice(notice, delivery.receiver.language, delivery.external_url);
    let alerts: Vec<AlertView> = delivery.notices.iter().map(view).collect();
    let body = match &hook.body {
        None => format!(r#"{{"alerts":{}}}"#, serde_json::to_string(&alerts).unwrap_or_default()),
        Some(template) => {
            let message = delivery.message();
            let context = json!({"alerts": alerts, "title": message.title, "text": message.text(1500, |_| 1)});
            render(template.expose(), http::content_type(&hook.headers), &context)
                .map_err(|cause| Failure::Denied(format!("the `body` template fails: {cause}")))?
        }
    };
    let identity = |notice: &Notice| format!("{} {} {},", notice.alert.id, notice.created, notice.reason);
    let identity: String = delivery.notices.iter().map(identity).collect();
    let (id, timestamp) =
        (format!("msg_{:032x}", xxhash_rust::xxh3::xxh3_128(identity.as_bytes())), crate::clock::now().secs());
    let signature =
        hook.secret.as_ref().map(|secret| ("webhook-signature", sign(secret.expose(), &id, timestamp, &body)));
    let own = [("webhook-id", id), ("webhook-timestamp", timestamp.to_string())].into_iter().chain(signature);
    let headers = own.map(|(name, value)| (name.into(), value.as_str().into())).chain(hook.headers.clone()).collect();
    delivery.client.post(http::url(&hook.url)?, &headers, body).await?.by_gateway_status()
}

/// Whatever is put in is escaped for the content type, so that a job's text cannot change the body's structure.
fn render(template: &str, content_type: &str, context: &serde_json::Value) -> Result<String, minijinja::Error> {
    let escape: fn(&str) -> String = match content_type.to_lowercase() {
        sort if sort.contains("json") => |text| {
            json!(text).to_string().strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or_default().into()
        },
        sort if sort.contains("urlencoded") => crate::views::segment,
        sort if sort.contains("xml") || sort.contains("html") => |text| minijinja::HtmlEscape(text).to_string(),
        _ => str::to_owned,
    };
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.add_filter("urlencode", |text: &str| Value::from_safe_string(crate::views::segment(text)));
    environment.set_formatter(move |out, _, value| {
        let text = if value.kind() == ValueKind::None { String::new() } else { value.to_string() };
        Ok(out.write_str(&if value.is_safe() { text } else { escape(&text) })?)
    });
    environment.render_str(template, Serde(context))
}

/// The key of a `whsec_` secret is its decoded bytes. Any other secret is the key as it stands.
fn sign(secret: &str, id: &str, timestamp: i64, body: &str) -> String {
    let decoded = secret.strip_prefix("whsec_").and_then(|key| base64::prelude::BASE64_STANDARD.decode(key).ok());
    format!(
        "v1,{}",
        http::hmac_base64(decoded.as_deref().unwrap_or(secret.as_bytes()), &format!("{id}.{timestamp}.{body}"))
    )
}

#[test]
fn the_signature_fits_the_reference_vector() {
    let secret = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
    let body = r#"{"type":"job.missed","data":{"job":"nightly-report"}}"#;
    assert_eq!(sign(secret, "msg_0001", 1_700_000_000, body), "v1,Ucx5x47X/vKgrJ/OKZ/7fp7WmOOzshbFfEArrEoknn0=");
}

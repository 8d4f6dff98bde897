//! The generic webhook: every alert as JSON, signed as Standard Webhooks.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use ring::hmac;

use super::Failure;
use super::http::Request;
use crate::config::receivers::Webhook;
use crate::model::Notice;
use crate::views::AlertView;

pub fn request(hook: &Webhook, notices: &[Notice], external_url: Option<&str>) -> Result<Request, Failure> {
    let alerts: Vec<AlertView> = notices.iter().map(|notice| AlertView::of_notice(notice, external_url)).collect();
    let body = serde_json::json!({ "alerts": alerts }).to_string();
    let identity: String =
        notices.iter().map(|notice| format!("{} {} {:?},", notice.alert.id, notice.created, notice.reason)).collect();
    let id = format!("msg_{:032x}", xxhash_rust::xxh3::xxh3_128(identity.as_bytes()));
    let timestamp = crate::clock::now().secs();
    let signature =
        hook.secret.as_ref().map(|secret| ("webhook-signature".into(), sign(secret.expose(), &id, timestamp, &body)));
    let headers = [("webhook-id".into(), id), ("webhook-timestamp".into(), timestamp.to_string())]
        .into_iter()
        .chain(signature)
        .collect();
    Ok(Request { url: hook.url.http_url().map_err(Failure::Denied)?, headers, body })
}

/// The key of a `whsec_` secret is its decoded bytes. Any other secret is the key as it stands.
fn sign(secret: &str, id: &str, timestamp: i64, body: &str) -> String {
    let decoded = secret.strip_prefix("whsec_").and_then(|key| BASE64_STANDARD.decode(key).ok());
    let key = hmac::Key::new(hmac::HMAC_SHA256, decoded.as_deref().unwrap_or(secret.as_bytes()));
    format!("v1,{}", BASE64_STANDARD.encode(hmac::sign(&key, format!("{id}.{timestamp}.{body}").as_bytes())))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_signature_is_that_of_the_reference_library() {
        let (secret, body) = (
            "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=",
            r#"{"type":"job.missed","data":{"job":"nightly-report"}}"#,
        );
        assert_eq!(
            super::sign(secret, "msg_0001", 1_700_000_000, body),
            "v1,Ucx5x47X/vKgrJ/OKZ/7fp7WmOOzshbFfEArrEoknn0="
        );
    }
}

//! Prometheus Alertmanager. It resolves an alert by itself unless that is sent again and again.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Failure, Message, http};
use crate::config::channels::Alertmanager;
use crate::model::Notice;
use crate::time::{Span, Timestamp};
use crate::views::AlertView;

pub const REFRESH: Span = Span::MINUTE;
/// Outlasts a restart of tickwatch, which would otherwise read as a recovery.
const LIFETIME: Span = Span::from_mins(10);

pub(super) async fn send(cluster: &Alertmanager, message: &Message<'_>) -> Result<(), Failure> {
    let now = crate::clock::now();
    let body = Value::from_iter(message.notices.iter().map(|notice| alert(notice, message, now))).to_string();
    let post = async |base| {
        let posting = async {
            message
                .client
                .post(http::url_ending(base, "/api/v2/alerts")?, &cluster.headers, body.clone())
                .await?
                .by_status()
        };
        // One instance that hangs must not use up the time of the whole attempt.
        Failure::within(message.receiver.timeout.scaled(0.9), posting).await
    };
    let mut posts = Vec::new();
    for base in &cluster.url {
        posts.push(post(base));
    }
    futures_util::future::join_all(posts).await.into_iter().reduce(Result::or).unwrap_or(Ok(()))
}

/// The labels are the alert's identity, so whatever can change is an annotation.
fn alert(notice: &Notice, message: &Message, now: Timestamp) -> Value {
    let view = AlertView::of_notice(notice, message.receiver.language, message.external_url);
    let label_name = |name: &str| {
        let plain: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
        if plain.starts_with(|c: char| c.is_ascii_alphabetic()) { plain } else { format!("label_{plain}") }
    };
    let capitalised = |word: &str| word[..1].to_uppercase() + &word[1..];
    let name: String = view.kind.to_string().split('_').map(capitalised).collect();
    let about = [
        ("job_name", &view.job),
        ("host", &view.host),
        ("pool", &view.pool),
        ("source", &view.source),
        ("receiver", &view.receiver),
        ("owner", &view.owner),
    ];
    let mut labels: BTreeMap<String, String> =
        view.labels.iter().map(|(name, value)| (label_name(name), value.to_string())).collect();
    labels.extend(about.into_iter().filter_map(|(name, value)| Some((name.into(), value.as_ref()?.to_string()))));
    let sort = [
        ("alertname", format!("Tickwatch{name}")),
        ("kind", view.kind.to_string()),
        ("severity", view.severity.to_string()),
    ];
    labels.extend(sort.map(|(name, value)| (name.into(), value)));
    let notes = [
        ("summary", Some(&view.summary)),
        ("cause", view.cause.as_ref()),
        ("error", view.error.as_ref()),
        ("runbook", view.runbook.as_ref()),
    ];
    let annotations: BTreeMap<&str, &String> =
        notes.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let ends = view.resolved_at.unwrap_or(now + LIFETIME);
    let mut alert =
        json!({"labels": labels, "annotations": annotations, "startsAt": view.started_at.min(ends), "endsAt": ends});
    if let Some(url) = view.url {
        alert["generatorURL"] = url.into();
    }
    alert
}

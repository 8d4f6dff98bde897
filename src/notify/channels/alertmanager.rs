//! Prometheus Alertmanager. It resolves an alert by itself unless that is sent again and again.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Delivery, Failure, http};
use crate::config::channels::Alertmanager;
use crate::model::{Kind, Reason, Severity};
use crate::time::{Span, Timestamp};
use crate::views::AlertView;

pub const REFRESH: Span = Span::MINUTE;
/// Outlasts a restart of tickwatch, which would otherwise read as a recovery.
const LIFETIME: Span = Span::from_mins(10);
/// Alertmanager passes on only what is firing when it next looks, which by default is within five minutes.
const HELD: Span = Span::from_mins(6);

pub(super) async fn send(cluster: &Alertmanager, delivery: &Delivery<'_>) -> Result<(), Failure> {
    let body = Value::from(alerts(delivery, crate::clock::now())).to_string();
    let post = async |base| {
        let posting = async {
            delivery
                .client
                .post(http::url_ending(base, "/api/v2/alerts")?, &cluster.headers, body.clone())
                .await?
                .by_gateway_status()
        };
        // One instance that hangs must not use up the time of the whole attempt.
        Failure::within(delivery.receiver.timeout.scaled(0.9), posting).await
    };
    let mut posts = Vec::new();
    for base in &cluster.url {
        posts.push(post(base));
    }
    futures_util::future::join_all(posts).await.into_iter().reduce(Result::or).unwrap_or(Ok(()))
}

/// The last word on each alert, at each severity.
fn alerts(delivery: &Delivery, now: Timestamp) -> Vec<Value> {
    let (mut latest, mut unheard) = (BTreeMap::new(), BTreeSet::new());
    for notice in delivery.notices {
        let key = |severity| (notice.alert.kind(), &notice.alert.subject, severity);
        let view = || AlertView::of_notice(notice, delivery.receiver.language, delivery.external_url);
        let own = key(notice.alert.severity);
        // The severity is a label, so the warning is an alert of its own, which must be ended.
        if notice.reason == Reason::Worsened {
            let warning = AlertView { severity: Severity::Warning, ..view() };
            latest.insert(key(Severity::Warning), alert(warning, notice.created));
        }
        let ends = match notice.alert.resolved {
            None => now + LIFETIME,
            Some(_) if unheard.contains(&own) || notice.alert.kind() == Kind::MonitorGap => now + HELD,
            Some(resolved) => resolved,
        };
        if !matches!(notice.reason, Reason::Resolved | Reason::Retired | Reason::Reminder) {
            unheard.insert(own);
        }
        latest.insert(own, alert(view(), ends));
    }
    latest.into_values().collect()
}

/// The labels are the alert's identity, so whatever can change is an annotation.
fn alert(view: AlertView, ends: Timestamp) -> Value {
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
    let resolved_at = view.resolved_at.map(|time| time.to_string());
    let retired = "The job is retired, and has not recovered.".to_owned();
    let notes = [
        ("retired", (view.reason == Some(Reason::Retired)).then_some(&retired)),
        ("resolved_at", resolved_at.as_ref()),
        ("summary", Some(&view.summary)),
        ("cause", view.cause.as_ref()),
        ("error", view.error.as_ref()),
        ("runbook", view.runbook.as_ref()),
    ];
    let annotations: BTreeMap<&str, &String> =
        notes.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let mut alert =
        json!({"labels": labels, "annotations": annotations, "startsAt": view.started_at.min(ends), "endsAt": ends});
    if let Some(url) = view.url {
        alert["generatorURL"] = url.into();
    }
    alert
}

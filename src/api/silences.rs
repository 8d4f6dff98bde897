//! Making, listing and ending silences.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ApiError, Body};
use crate::clock;
use crate::model::{Control, Kind, Matcher, Name, Severity, Silence, text};
use crate::monitor::Monitor;
use crate::time::{Span, Timestamp};
use crate::views::SilenceView;

const MOST_ACTIVE: usize = 1000;

/// An alert is silenced if it fits all that is given. In names, `*` is any text.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewSilence {
    pub job: Option<Name>,
    pub owner: Option<Name>,
    pub labels: BTreeMap<Name, Name>,
    pub host: Option<Name>,
    pub pool: Option<Name>,
    pub source: Option<Name>,
    pub kind: Option<Kind>,
    pub severity: Option<Severity>,
    /// How long it lasts, such as `2h`. Give this or `until`.
    #[serde(rename = "for", alias = "duration")]
    pub length: Option<Span>,
    pub until: Option<Timestamp>,
    pub reason: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Silences {
    /// The newest first, with those that ended in the last week.
    pub silences: Vec<SilenceView>,
}

pub async fn list(State(monitor): State<Monitor>) -> Json<Silences> {
    let now = clock::now();
    Json(Silences {
        silences: monitor.live().router.silences().iter().rev().map(|it| SilenceView::new(it, now)).collect(),
    })
}

pub async fn add(
    State(monitor): State<Monitor>,
    Body(new): Body<NewSilence>,
) -> Result<(StatusCode, Json<SilenceView>), ApiError> {
    let now = clock::now();
    let matcher = Matcher {
        job: Vec::from_iter(new.job),
        owner: Vec::from_iter(new.owner),
        labels: new.labels,
        host: Vec::from_iter(new.host),
        pool: Vec::from_iter(new.pool),
        source: Vec::from_iter(new.source),
        kind: Vec::from_iter(new.kind),
        severity: Vec::from_iter(new.severity),
    };
    let until = new.until.xor(new.length.map(|length| now + length)).filter(|until| *until > now);
    let until = until.ok_or_else(|| {
        ApiError::bad("say when it ends, which must be in the future: give `for`, such as 2h, or `until`")
    })?;
    if matcher == Matcher::default() {
        return Err(ApiError::bad(
            "say what to silence: give a job, host, kind or the like, or the job `*` for every job",
        ));
    }
    if new.reason.trim().is_empty() {
        return Err(ApiError::bad("reason: is missing: say why, for whoever is on call next"));
    }
    if monitor.live().router.silences().iter().filter(|silence| now < silence.until).count() >= MOST_ACTIVE {
        return Err(ApiError::bad(format!(
            "there are already the limit of {MOST_ACTIVE} silences: end some, or use `*`"
        )));
    }
    let id = format!("{:08x}", std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), now) as u32).into();
    let silence = Silence { id, matcher, from: now, until, reason: text::clip(new.reason.trim(), 1000) };
    let view = SilenceView::new(&silence, now);
    monitor.control(Control::Silence(silence.into())).await?;
    Ok((StatusCode::CREATED, Json(view)))
}

pub async fn end(State(monitor): State<Monitor>, Path(id): Path<Name>) -> Result<StatusCode, ApiError> {
    if monitor.live().router.silences().iter().all(|silence| silence.id != id) {
        return Err(ApiError::missing("silence", &id));
    }
    monitor.control(Control::EndSilence(id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

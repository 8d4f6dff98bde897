//! Making, listing and ending silences.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::error::{Error, Result};
use crate::clock;
use crate::config::Scope;
use crate::model::{Control, Kind, Matcher, Name, Severity, Silence, limits, text};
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

pub fn list(monitor: &Monitor, caller: &Caller) -> Result<Silences> {
    caller.require(Scope::Read)?;
    let now = clock::now();
    Ok(Silences {
        silences: monitor.live().router.silences().into_iter().rev().map(|it| SilenceView::new(it, now)).collect(),
    })
}

/// No alert has a name that fails this, so such a silence could only be a mistake.
fn check_names(new: &NewSilence) -> Result<()> {
    let names =
        [("job", &new.job), ("owner", &new.owner), ("host", &new.host), ("pool", &new.pool), ("source", &new.source)];
    let names = names.into_iter().filter_map(|(key, name)| Some((key, name.as_ref()?)));
    let labels = new.labels.keys().chain(new.labels.values().filter(|value| !value.is_empty()));
    for (key, name) in names.chain(labels.map(|label| ("labels", label))) {
        limits::check_name(name).map_err(|problem| Error::invalid(format!("{key}: {problem}")))?;
    }
    Ok(())
}

pub async fn add(monitor: &Monitor, caller: &Caller, new: NewSilence) -> Result<SilenceView> {
    caller.require(Scope::Admin)?;
    let now = clock::now();
    check_names(&new)?;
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
        Error::invalid("say when it ends, which must be in the future: give `for`, such as 2h, or `until`")
    })?;
    if matcher == Matcher::default() {
        return Err(Error::invalid(
            "say what to silence: give a job, host, kind or the like, or the job `*` for every job",
        ));
    }
    if new.reason.trim().is_empty() {
        return Err(Error::invalid("reason: is missing: say why, for whoever is on call next"));
    }
    if monitor.live().router.silences().iter().filter(|silence| now < silence.until).count() >= MOST_ACTIVE {
        return Err(Error::invalid(format!(
            "there are already the limit of {MOST_ACTIVE} silences: end some, or use `*`"
        )));
    }
    let id = format!("{:08x}", std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), now) as u32).into();
    let silence = Silence { id, matcher, from: now, until, reason: text::clip(new.reason.trim(), 1000) };
    let view = SilenceView::new(&silence, now);
    monitor.control(Control::Silence(silence.into())).await?;
    Ok(view)
}

pub async fn end(monitor: &Monitor, caller: &Caller, id: &str) -> Result<()> {
    caller.require(Scope::Admin)?;
    if monitor.live().router.silences().iter().all(|silence| silence.id != id) {
        return Err(Error::not_found("silence", id));
    }
    monitor.control(Control::EndSilence(id.into())).await?;
    Ok(())
}

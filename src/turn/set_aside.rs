//! What could not be used, and the alert about it.

use std::fmt::Display;

use crate::engine::Engine;
use crate::model::{Action, Alert, Finding, Kind, Subject, kinds, text};
use crate::time::Span;

/// The alert resolves once nothing has been set aside for this long.
const QUIET: Span = Span::DAY;

#[derive(Clone, Debug)]
pub struct SetAside {
    /// The table that it came from, or `config`.
    pub origin: &'static str,
    /// Its key there.
    pub name: String,
    pub reason: String,
    pub data: Vec<u8>,
}

impl SetAside {
    pub fn new(origin: &'static str, name: impl Display, reason: &dyn Display, data: Vec<u8>) -> Self {
        Self { origin, name: name.to_string(), reason: reason.to_string(), data }
    }

    /// For a key that may be used again, so that its name also has a hash of its data.
    pub fn hashed(origin: &'static str, key: impl Display, reason: &dyn Display, data: Vec<u8>) -> Self {
        Self::new(origin, format!("{key} #{:08x}", xxhash_rust::xxh3::xxh3_64(&data) >> 32), reason, data)
    }
}

fn reported(engine: &Engine) -> Option<&kinds::SetAside> {
    match engine.alert(Kind::MonitorFault, Subject::default().name(), None) {
        Some(Alert { finding: Finding::SetAside(evidence), .. }) => Some(evidence),
        _ => None,
    }
}

/// Opens the alert or adds these to it, or resolves it once its time has come.
pub fn alert(news: &[SetAside], engine: &Engine) -> Option<Action> {
    let earlier = reported(engine);
    let Some(latest) = news.last() else {
        let is_quiet = (engine.now() - earlier?.at).abs() > QUIET;
        return is_quiet.then(|| Action::Resolve((Subject::default(), Kind::MonitorFault).into()));
    };
    let shown = |words: &str| text::printable(&text::clip(&crate::mask::secrets(words), 300));
    let evidence = kinds::SetAside {
        count: earlier.map_or(0, |earlier| earlier.count).saturating_add(news.len() as u32),
        at: engine.now(),
        what: shown(&format!("{}: {}", latest.origin, latest.name)),
        error: shown(&latest.reason),
    };
    Some(Action::Raise((Subject::default(), evidence.into()).into()))
}

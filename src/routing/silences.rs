//! The silences, each stored on its own.

use std::collections::{BTreeMap, BTreeSet};

use super::audience::target;
use crate::engine::Engine;
use crate::model::{Alert, Matcher, Name, Silence, Target, text};
use crate::time::{Span, Timestamp};

/// How long a silence that has ended can still be looked up.
const KEPT: Span = Span::from_days(7);

/// A name that an alert must bear for a silence to cover it. None where the silence spells out no name.
type Anchor = Option<Name>;

#[derive(Default)]
pub struct Silences {
    by_id: BTreeMap<Name, Silence>,
    /// Each with its end and its id, so that an alert looks only at those in force that could cover it.
    by_anchor: BTreeSet<(Anchor, Timestamp, Name)>,
    by_end: BTreeSet<(Timestamp, Name)>,
    /// The ids of those that differ from what is stored.
    pub dirty: BTreeSet<Name>,
}

/// There are some, and none has a `*`.
pub fn are_plain(patterns: &[Name]) -> bool {
    !patterns.is_empty() && !patterns.iter().any(|pattern| pattern.contains('*'))
}

fn anchors(Matcher { job, host, pool, source, owner, .. }: &Matcher) -> Vec<Anchor> {
    match [job, host, pool, source, owner].into_iter().find(|names| are_plain(names)) {
        Some(names) => names.iter().cloned().map(Some).collect(),
        None => vec![None],
    }
}

pub fn covers(silence: &Silence, alert: &Alert, engine: &Engine) -> bool {
    silence.matcher.fits_sort(alert.kind(), alert.severity)
        && silence.matcher.fits_target(target(alert, alert.subject.job.as_ref(), engine))
}

impl Silences {
    pub fn get(&self, id: &str) -> Option<&Silence> {
        self.by_id.get(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Silence> {
        self.by_id.values()
    }

    /// Holds this in place of what was held, which is no change for a snapshot.
    pub fn restore(&mut self, id: &str, silence: Option<Silence>) {
        if let Some((id, held)) = self.by_id.remove_entry(id) {
            for anchor in anchors(&held.matcher) {
                self.by_anchor.remove(&(anchor, held.until, id.clone()));
            }
            self.by_end.remove(&(held.until, id));
        }
        if let Some(silence) = silence {
            self.by_anchor.extend(anchors(&silence.matcher).into_iter().map(|it| (it, silence.until, id.into())));
            self.by_end.insert((silence.until, id.into()));
            self.by_id.insert(id.into(), silence);
        }
    }

    fn set(&mut self, id: Name, silence: Option<Silence>) {
        self.restore(&id, silence);
        self.dirty.insert(id);
    }

    pub fn add(&mut self, silence: Silence, now: Timestamp) {
        while let Some((_, id)) = self.by_end.first().filter(|(until, _)| now - *until >= KEPT) {
            self.set(id.clone(), None);
        }
        self.set(silence.id.clone(), Some(silence));
    }

    /// Returns it as it was, if it was in force.
    pub fn end(&mut self, id: &Name, now: Timestamp) -> Option<Silence> {
        let before = self.by_id.get(id).filter(|silence| now < silence.until)?.clone();
        self.set(id.clone(), Some(Silence { until: now, ..before.clone() }));
        Some(before)
    }

    /// A silence that covers a job by name goes on covering it under its new one.
    pub fn follow_rename(&mut self, from: &Name, to: &Name, now: Timestamp) {
        let fits = |silence: &Silence, name: &Name| silence.matcher.job.iter().any(|pattern| text::fits(pattern, name));
        let left_behind = self.iter().filter(|it| now < it.until && fits(it, from) && !fits(it, to));
        for mut silence in left_behind.cloned().collect::<Vec<_>>() {
            silence.matcher.job.push(to.clone());
            self.set(silence.id.clone(), Some(silence));
        }
    }

    /// Those in force with this anchor, the longest lasting first.
    fn anchored(&self, anchor: Anchor, now: Timestamp) -> impl Iterator<Item = &Silence> {
        let first = (anchor.clone(), now + Span::MILLISECOND, Name::default());
        let last = (anchor, Timestamp::MAX, Name::from_iter([char::MAX]));
        self.by_anchor.range(first..=last).rev().filter_map(|(.., id)| self.get(id))
    }

    /// When the last of the silences that cover the alert ends. Its job's maintenance is one of them.
    pub fn until(&self, alert: &Alert, engine: &Engine, now: Timestamp) -> Option<Timestamp> {
        let Target { job, host, pool, source, owner, .. } = target(alert, alert.subject.job.as_ref(), engine);
        let named = [job, host, pool, source, owner].into_iter().flatten().cloned().map(Some);
        let longest = |anchor| self.anchored(anchor, now).find(|silence| covers(silence, alert, engine));
        let in_force = named.chain([None]).filter_map(longest);
        let maintenance = job.and_then(|name| engine.job(name)).and_then(|state| state.job.maintenance_until(now));
        in_force.map(|silence| silence.until).chain(maintenance).max()
    }
}

//! The silences, each stored on its own.

use std::collections::{BTreeMap, BTreeSet};

use super::audience::target;
use crate::engine::Engine;
use crate::model::{Alert, Name, Silence};
use crate::time::{Span, Timestamp};

/// How long a silence that has ended can still be looked up.
const KEPT: Span = Span::from_days(7);

#[derive(Default)]
pub struct Silences {
    by_id: BTreeMap<Name, Silence>,
    /// The ids of those that differ from what is stored.
    pub dirty: BTreeSet<Name>,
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

    /// Takes a stored silence, which is no change.
    pub fn restore(&mut self, id: &str, silence: Option<Silence>) {
        match silence {
            Some(silence) => self.by_id.insert(id.into(), silence),
            None => self.by_id.remove(id),
        };
    }

    pub fn add(&mut self, silence: Silence, now: Timestamp) {
        let forgotten = self.by_id.extract_if(.., |_, silence| now - silence.until >= KEPT);
        self.dirty.extend(forgotten.map(|(id, _)| id));
        self.dirty.insert(silence.id.clone());
        self.by_id.insert(silence.id.clone(), silence);
    }

    /// Returns it as it was, if it was in force.
    pub fn end(&mut self, id: &Name, now: Timestamp) -> Option<Silence> {
        let silence = self.by_id.get_mut(id).filter(|silence| now < silence.until)?;
        let before = silence.clone();
        silence.until = now;
        self.dirty.insert(id.clone());
        Some(before)
    }

    /// A silence that covers a job by name goes on covering it under its new one.
    pub fn follow_rename(&mut self, from: &Name, to: &Name, now: Timestamp) {
        for silence in self.by_id.values_mut().filter(|silence| now < silence.until) {
            let fits = |name: &Name| silence.matcher.job.iter().any(|pattern| crate::model::text::fits(pattern, name));
            if fits(from) && !fits(to) {
                silence.matcher.job.push(to.clone());
                self.dirty.insert(silence.id.clone());
            }
        }
    }

    /// When the last of the silences that cover the alert ends. Its job's maintenance is one of them.
    pub fn until(&self, alert: &Alert, engine: &Engine, now: Timestamp) -> Option<Timestamp> {
        let in_force = self.iter().filter(|silence| now < silence.until && covers(silence, alert, engine));
        let job = alert.subject.job.as_ref().and_then(|name| engine.job(name));
        let maintenance = job.and_then(|state| state.job.maintenance_until(now));
        in_force.map(|silence| silence.until).chain(maintenance).max()
    }
}

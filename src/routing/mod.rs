//! Decides who is told what, and when. Like the engine, it reads no clock and does no I/O.

mod audience;
mod causes;
mod thread;

use std::collections::{BTreeMap, BTreeSet};

pub use audience::{audience, job_target, wants};
use thread::Thread;

use crate::config::Config;
use crate::engine::{AlertChange, Change, Engine, Record, UnreadableRecord};
use crate::model::{Alert, Control, Kind, Name, Notice, Silence, Subject};
use crate::time::{Span, Timestamp};

/// How long a silence that has ended can still be looked up.
const SILENCE_MEMORY: Span = Span::from_days(7);

type Key = (Kind, Subject);

#[derive(Default)]
pub struct Router {
    threads: BTreeMap<Key, Thread>,
    timers: BTreeSet<(Timestamp, Key)>,
    silences: Vec<Silence>,
    /// Something has changed that may bear on any alert.
    is_stale: bool,
    dirty: BTreeSet<Key>,
    silences_dirty: bool,
}

struct Scene<'a> {
    engine: &'a Engine,
    config: &'a Config,
    silences: &'a [Silence],
}

/// Why an open alert may be going untold.
#[derive(Clone, Copy, Default)]
pub struct Standing {
    pub acknowledged: Option<Timestamp>,
    pub silenced_until: Option<Timestamp>,
    /// The id of the alert that explains it.
    pub muted_by: Option<u64>,
    pub flapping: bool,
}

fn key(alert: &Alert) -> Key {
    (alert.kind(), alert.subject.clone())
}

fn record_key(key: &Key) -> String {
    format!("thread/{}", serde_json::to_string(key).unwrap_or_default())
}

impl Router {
    /// Takes one stored record in place of what is held, if it is the router's.
    pub fn absorb(&mut self, record: &Record) -> Result<(), UnreadableRecord> {
        if record.key == "silences" {
            self.silences = record.read()?.unwrap_or_default();
        } else if let Some(key) = record.key.strip_prefix("thread/").and_then(|key| serde_json::from_str(key).ok()) {
            self.take(&key);
            record.read()?.into_iter().for_each(|thread| self.put(key.clone(), thread));
        }
        Ok(())
    }

    /// What has changed since the last call.
    pub fn snapshot(&mut self) -> Vec<Record> {
        let silences =
            std::mem::take(&mut self.silences_dirty).then(|| Record::new("silences".into(), Some(&self.silences)));
        let threads = std::mem::take(&mut self.dirty).into_iter();
        threads.map(|key| Record::new(record_key(&key), self.threads.get(&key))).chain(silences).collect()
    }

    fn take(&mut self, key: &Key) -> Option<Thread> {
        let thread = self.threads.remove(key)?;
        thread.wake.map(|wake| self.timers.remove(&(wake, key.clone())));
        Some(thread)
    }

    fn put(&mut self, key: Key, thread: Thread) {
        self.timers.extend(thread.wake.map(|wake| (wake, key.clone())));
        if thread.wake.is_some() || thread.alert.resolved.is_none() {
            self.threads.insert(key, thread);
        }
    }

    /// The receivers or their rules have changed.
    pub fn reconsider(&mut self) {
        self.is_stale = true;
    }

    /// The clock has gone back, and no reminder may wait for it to catch up.
    pub fn rewind(&mut self, now: Timestamp) {
        self.threads.values_mut().for_each(|thread| thread.rewind(now));
        self.reconsider();
    }

    pub fn control(&mut self, control: &Control, now: Timestamp) {
        match control {
            Control::Silence(silence) => self.silences.push(Silence::clone(silence)),
            Control::EndSilence(id) => {
                self.silences.iter_mut().filter(|it| it.id == id).for_each(|it| it.until = it.until.min(now))
            }
            Control::Acknowledge(id) => {
                let is_it = |thread: &&mut Thread| thread.alert.id == *id && thread.alert.resolved.is_none();
                if let Some(thread) = self.threads.values_mut().find(is_it) {
                    thread.acknowledged.get_or_insert(now);
                    self.dirty.insert(key(&thread.alert));
                }
                return;
            }
            _ => return,
        }
        self.silences.retain(|silence| now - silence.until < SILENCE_MEMORY);
        (self.is_stale, self.silences_dirty) = (true, true);
    }

    /// The notices, each with its receiver, that the changes and the engine's time call for.
    pub fn route(&mut self, changes: &[AlertChange], engine: &Engine, config: &Config) -> Vec<(Name, Notice)> {
        let (mut notices, now) = (Vec::new(), engine.now());
        let mut review = |router: &mut Self, mut thread: Thread, now: Timestamp| {
            thread.review(&Scene { engine, config, silences: &router.silences }, now, &mut notices);
            router.dirty.insert(key(&thread.alert));
            router.put(key(&thread.alert), thread);
        };
        let mut due = BTreeSet::new();
        let mut cause_ended = false;
        for AlertChange { at, change, alert } in changes {
            let mut thread = self.take(&key(alert)).unwrap_or_else(|| Thread::new(alert.clone()));
            thread.update(alert.clone(), *change == Change::Opened);
            // A later change may name the cause of this one, and the engine already knows.
            let latest = engine.alert(alert.kind(), alert.subject.name(), alert.subject.host.as_ref());
            if let Some(latest) = latest.filter(|latest| latest.id == alert.id) {
                thread.update(latest.clone(), false);
            }
            review(self, thread, *at);
            cause_ended |= *change == Change::Resolved && causes::can_be_cause(alert.kind());
        }
        let is_stale = std::mem::take(&mut self.is_stale);
        if is_stale || cause_ended {
            due.extend(
                self.threads.iter().filter(|(_, it)| is_stale || !it.muted.is_empty()).map(|(key, _)| key.clone()),
            );
        }
        due.extend(self.timers.iter().take_while(|(wake, _)| *wake <= now).map(|(_, key)| key.clone()));
        for key in due {
            self.take(&key).into_iter().for_each(|thread| review(self, thread, now));
        }
        notices
    }

    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.timers.first().map(|(wake, _)| *wake)
    }

    pub fn is_dirty(&self) -> bool {
        self.silences_dirty || !self.dirty.is_empty()
    }

    /// Oldest first, with those that ended in the last week.
    pub fn silences(&self) -> &[Silence] {
        &self.silences
    }

    /// The alerts that the receiver has been told of, and not yet told the end of.
    pub fn believed_open<'a>(&'a self, receiver: &'a str) -> impl Iterator<Item = Alert> {
        let believed = move |thread: &Thread| {
            let told = thread.told.iter().find(|told| told.receiver == receiver)?;
            Some(Alert { resolved: None, ..thread.as_told(told) })
        };
        self.threads.values().filter_map(believed)
    }

    pub fn standing(&self, alert: &Alert, engine: &Engine, config: &Config, now: Timestamp) -> Standing {
        let Some(thread) =
            self.threads.get(&key(alert)).filter(|it| it.alert.id == alert.id && alert.resolved.is_none())
        else {
            return Standing::default();
        };
        Standing {
            acknowledged: thread.acknowledged,
            silenced_until: Scene { engine, config, silences: &self.silences }.silenced_until(alert, now),
            muted_by: causes::cause(alert, engine).map(|cause| cause.id),
            flapping: thread.flapping,
        }
    }
}

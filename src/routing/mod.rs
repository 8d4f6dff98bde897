//! Decides who is told what, and when. Like the engine, it reads no clock and does no I/O.

mod audience;
mod causes;
mod silences;
pub mod stored;
mod tracked;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use audience::{audience, job_target, wants};
use causes::Cause;
use silences::Silences;
use stored::{StoredAlert, StoredSilence};
use tracked::{Review, TrackedAlert};

use crate::config::Config;
use crate::engine::{AlertChange, Change, Engine, Record, UnreadableRecord};
use crate::model::{Alert, Control, Kind, Name, Notice, Silence, Subject};
use crate::time::Timestamp;

/// Shared, since each index holds it.
type Key = Arc<(Kind, Subject)>;

#[derive(Default)]
pub struct Router {
    alerts: BTreeMap<Key, Box<TrackedAlert>>,
    /// The open ones by id.
    open: BTreeMap<u64, Key>,
    timers: BTreeSet<(Timestamp, Key)>,
    /// The muted ones, by what may have muted them.
    symptoms: BTreeMap<Cause, BTreeSet<Key>>,
    silences: Silences,
    /// Ended early, and the alerts that they held back have yet to be reviewed.
    ended_silences: Vec<Silence>,
    /// Jobs whose maintenance may have been cut short, and whose alerts have yet to be reviewed.
    edited_jobs: Vec<Name>,
    /// A job's old and new name, until the engine's changes for that are routed.
    renaming: Option<(Name, Name)>,
    /// Something has changed that may bear on any alert.
    is_stale: bool,
    dirty: BTreeSet<Key>,
}

#[derive(Default)]
pub struct Routed {
    /// Each with its receiver.
    pub notices: Vec<(Name, Notice)>,
    /// Alerts that the router has ended itself, because the engine no longer knows them.
    pub dismissed: Vec<Alert>,
}

/// Why an open alert may be going untold.
#[derive(Clone, Copy, Default)]
pub struct Suppression {
    pub acknowledged: Option<Timestamp>,
    pub silenced_until: Option<Timestamp>,
    /// The id of the alert that explains it.
    pub muted_by: Option<u64>,
    pub flapping: bool,
}

fn key(alert: &Alert) -> Key {
    Arc::new((alert.kind(), alert.subject.clone()))
}

impl Router {
    /// Takes one stored record in place of what is held, if it is the router's. An error changes nothing.
    pub fn absorb(&mut self, record: &Record, engine: &Engine) -> Result<(), UnreadableRecord> {
        if let Some(id) = record.key.strip_prefix(stored::SILENCE_PREFIX) {
            self.silences.restore(id, record.read::<StoredSilence>()?.map(Into::into));
        } else if let Some(key) = record.key.strip_prefix(stored::ALERT_PREFIX) {
            let key: Key = serde_json::from_str(key).map_err(|cause| record.unreadable(cause))?;
            let stored = record.read::<StoredAlert>()?;
            self.take(&key);
            if let Some(stored) = stored {
                self.put(stored.into(), engine);
            }
        }
        Ok(())
    }

    /// What has changed since the last call.
    pub fn snapshot(&mut self) -> Vec<Record> {
        let mut records = Vec::new();
        for key in std::mem::take(&mut self.dirty) {
            records.push(match self.alerts.get(&key) {
                Some(tracked) => StoredAlert::from(TrackedAlert::clone(tracked)).record(),
                None => Record { key: stored::alert_key(key.0, &key.1), data: None },
            });
        }
        for id in std::mem::take(&mut self.silences.dirty) {
            records.push(match self.silences.get(&id) {
                Some(silence) => StoredSilence::from(silence.clone()).record(),
                None => Record { key: stored::silence_key(&id), data: None },
            });
        }
        records
    }

    fn take(&mut self, key: &Key) -> Option<TrackedAlert> {
        let tracked = *self.alerts.remove(key)?;
        if self.open.get(&tracked.alert.id) == Some(key) {
            self.open.remove(&tracked.alert.id);
        }
        if let Some(wake) = tracked.wake {
            self.timers.remove(&(wake, key.clone()));
        }
        if let Some(cause) = tracked.muted_by()
            && self.symptoms.get_mut(&cause).is_some_and(|keys| keys.remove(key) && keys.is_empty())
        {
            self.symptoms.remove(&cause);
        }
        Some(tracked)
    }

    /// Drops one that is over.
    fn put(&mut self, mut tracked: TrackedAlert, engine: &Engine) {
        tracked.alert = engine.share(tracked.alert);
        let key = key(&tracked.alert);
        if tracked.is_open() {
            self.open.insert(tracked.alert.id, key.clone());
        }
        if let Some(wake) = tracked.wake {
            self.timers.insert((wake, key.clone()));
        }
        if tracked.is_open() || tracked.wake.is_some() {
            if let Some(cause) = tracked.muted_by() {
                self.symptoms.entry(cause).or_default().insert(key.clone());
            }
            self.alerts.insert(key, Box::new(tracked));
        }
    }

    /// The receivers or their rules have changed, or the state has just been loaded.
    pub fn reconsider(&mut self) {
        self.is_stale = true;
    }

    /// The clock has gone back, and no reminder may wait for it to catch up.
    pub fn rewind(&mut self, now: Timestamp) {
        self.alerts.values_mut().for_each(|tracked| tracked.rewind(now));
        self.dirty.extend(self.alerts.keys().cloned());
        self.reconsider();
    }

    /// The next call of [`Router::route`] must have what the engine makes of this command, and no later change.
    pub fn control(&mut self, control: &Control, now: Timestamp) {
        match control {
            // No alert needs a review: each looks at the silences before it says anything.
            Control::Silence(silence) => self.silences.add(Silence::clone(silence), now),
            Control::EndSilence(id) => self.ended_silences.extend(self.silences.end(id, now)),
            Control::Acknowledge(id) => {
                if let Some(key) = self.open.get(id)
                    && let Some(tracked) = self.alerts.get_mut(key)
                {
                    tracked.acknowledged.get_or_insert(now);
                    self.dirty.insert(key.clone());
                }
            }
            Control::Define(name, _) => self.edited_jobs.push(name.clone()),
            Control::Rename { from, to } => {
                self.silences.follow_rename(from, to, now);
                self.renaming = Some((from.clone(), to.clone()));
            }
            _ => {}
        }
    }

    /// What the changes and the engine's time call for.
    pub fn route(&mut self, changes: &[AlertChange], engine: &Engine, config: &Config) -> Routed {
        let mut pass = Pass { router: self, engine, config, routed: Routed::default() };
        let renamed = pass.follow_rename(changes);
        for AlertChange { at, change, alert } in changes.iter().filter(|it| !renamed.contains(&it.alert.id)) {
            pass.follow(alert, *change == Change::Opened, *at);
        }
        if pass.router.is_stale {
            pass.reconcile();
        }
        for key in pass.router.take_due(engine, changes) {
            pass.review_again(key);
        }
        pass.routed
    }

    fn take_due(&mut self, engine: &Engine, changes: &[AlertChange]) -> BTreeSet<Key> {
        if std::mem::take(&mut self.is_stale) {
            self.ended_silences.clear();
            return self.alerts.keys().cloned().collect();
        }
        let timed = self.timers.iter().take_while(|(wake, _)| *wake <= engine.now());
        let mut due: BTreeSet<Key> = timed.map(|(_, key)| key.clone()).collect();
        for name in std::mem::take(&mut self.edited_jobs) {
            due.extend(engine.alerts_of_job(&name).map(key));
        }
        for AlertChange { alert, .. } in changes.iter().filter(|it| it.change == Change::Resolved) {
            let cause = (alert.kind(), alert.subject.name().into(), alert.subject.host.clone());
            due.extend(self.symptoms.get(&cause).into_iter().flatten().cloned());
        }
        for silence in std::mem::take(&mut self.ended_silences) {
            if silences::are_plain(&silence.matcher.job) {
                due.extend(silence.matcher.job.iter().flat_map(|job| engine.alerts_of_job(job)).map(key));
                continue;
            }
            let held_back =
                |it: &TrackedAlert| it.wake == Some(silence.until) || silences::covers(&silence, &it.alert, engine);
            due.extend(self.alerts.iter().filter(|(_, it)| held_back(it)).map(|(key, _)| key.clone()));
        }
        due
    }

    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.timers.first().map(|(wake, _)| *wake)
    }

    pub fn is_dirty(&self) -> bool {
        !self.dirty.is_empty() || !self.silences.dirty.is_empty()
    }

    /// Oldest first, with those that ended in the last week.
    pub fn silences(&self) -> Vec<&Silence> {
        let mut all: Vec<&Silence> = self.silences.iter().collect();
        all.sort_by_key(|silence| silence.from);
        all
    }

    /// The alerts that the receiver has been told of, and not yet told the end of.
    pub fn believed_open<'a>(&'a self, receiver: &'a str) -> impl Iterator<Item = Alert> {
        self.alerts.values().filter_map(move |tracked| {
            let notified = tracked.notified.iter().find(|notified| notified.receiver == receiver)?;
            Some(Alert { resolved: None, ..notified.view_of(&tracked.alert) })
        })
    }

    pub fn suppression(&self, alert: &Alert, engine: &Engine, now: Timestamp) -> Suppression {
        match self.open.get(&alert.id).and_then(|key| self.alerts.get(key)) {
            Some(tracked) if alert.resolved.is_none() => Suppression {
                acknowledged: tracked.acknowledged,
                silenced_until: self.silences.until(alert, engine, now),
                muted_by: causes::cause(alert, engine).map(|cause| cause.id),
                flapping: tracked.flapping,
            },
            _ => Suppression::default(),
        }
    }
}

/// One call of [`Router::route`].
struct Pass<'a> {
    router: &'a mut Router,
    engine: &'a Engine,
    config: &'a Config,
    routed: Routed,
}

impl Pass<'_> {
    fn review(&mut self, tracked: &mut TrackedAlert, now: Timestamp) {
        let (engine, config, silences) = (self.engine, self.config, &self.router.silences);
        tracked.review(&mut Review { engine, config, silences, now, notices: &mut self.routed.notices });
    }

    /// The engine ends a renamed job's alerts and opens them anew, which is no news. Returns the ids of both.
    fn follow_rename(&mut self, changes: &[AlertChange]) -> BTreeSet<u64> {
        let mut renamed = BTreeSet::new();
        let Some((from, to)) = self.router.renaming.take() else { return renamed };
        let ended: BTreeSet<u64> = changes.iter().filter(|it| it.alert.dismissed).map(|it| it.alert.id).collect();
        for AlertChange { at, change, alert } in changes {
            let old_key = Arc::new((alert.kind(), Subject { job: Some(from.clone()), ..alert.subject.clone() }));
            let has_ended = self.router.alerts.get(&old_key).is_some_and(|old| ended.contains(&old.alert.id));
            if *change != Change::Opened || alert.subject.job.as_ref() != Some(&to) || !has_ended {
                continue;
            }
            if let Some(mut displaced) = self.router.take(&key(alert)) {
                displaced.dismiss(*at);
                self.review(&mut displaced, *at);
            }
            let Some(mut tracked) = self.router.take(&old_key) else { continue };
            renamed.extend([tracked.alert.id, alert.id]);
            tracked.update(alert.clone(), false, self.config);
            self.review(&mut tracked, *at);
            self.router.dirty.extend([old_key, key(alert)]);
            self.router.put(tracked, self.engine);
        }
        renamed
    }

    /// Takes in a new version of an alert.
    fn follow(&mut self, alert: &Alert, is_opening: bool, at: Timestamp) {
        let key = key(alert);
        let mut tracked = self.router.take(&key).unwrap_or_else(|| TrackedAlert::new(alert.clone()));
        tracked.update(alert.clone(), is_opening, self.config);
        // A later change may name the cause of this one, and the engine already knows.
        if let Some(latest) = self.engine.alert(alert.kind(), alert.subject.name(), alert.subject.host.as_ref())
            && latest.id == alert.id
        {
            tracked.update(latest.clone(), false, self.config);
        }
        self.review(&mut tracked, at);
        self.router.dirty.insert(key);
        self.router.put(tracked, self.engine);
    }

    /// It is stored again only if the review changes it.
    fn review_again(&mut self, key: Key) {
        let Some(mut tracked) = self.router.take(&key) else { return };
        let before = tracked.clone();
        self.review(&mut tracked, self.engine.now());
        if tracked != before {
            self.router.dirty.insert(key);
        }
        self.router.put(tracked, self.engine);
    }

    /// Makes the open alerts those of the engine. They differ once a record of either has been set aside.
    fn reconcile(&mut self) {
        let (engine, now) = (self.engine, self.engine.now());
        let open: BTreeMap<u64, &Alert> = engine.open_alerts().map(|alert| (alert.id, alert)).collect();
        let unknown = self.router.open.iter().filter(|(id, _)| !open.contains_key(id));
        for key in unknown.map(|(_, key)| key.clone()).collect::<Vec<_>>() {
            let Some(mut tracked) = self.router.take(&key) else { continue };
            tracked.dismiss(now);
            self.routed.dismissed.push(Alert::clone(&tracked.alert));
            self.review(&mut tracked, now);
            self.router.dirty.insert(key);
            self.router.put(tracked, self.engine);
        }
        for alert in open.into_values() {
            if !self.router.open.contains_key(&alert.id) {
                self.follow(alert, false, now);
            }
        }
    }
}

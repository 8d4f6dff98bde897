//! What has been said of one kind of alert on one subject, and what must be said next.

use serde::{Deserialize, Serialize};

use super::audience::{audience, target};
use super::{Scene, causes};
use crate::model::{Alert, Kind, Name, Notice, Reason, Severity};
use crate::time::{Span, Timestamp};

/// The first opening and three more within this is flapping, and this long without a change is steady.
const STEADY: Span = Span::HOUR;
const OPENINGS: usize = 4;
/// Symptoms outlast their cause by a little: a host that is back has yet to run its jobs.
const AFTERMATH: Span = Span::from_mins(3);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Told {
    pub receiver: Name,
    /// Of the opening that it was told of.
    id: u64,
    pub severity: Severity,
    /// Since when it has known at that severity.
    first: Timestamp,
    last: Timestamp,
    knows_flapping: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Thread {
    /// The latest, open or not.
    pub alert: Alert,
    pub told: Vec<Told>,
    openings: Vec<Timestamp>,
    pub flapping: bool,
    pub acknowledged: Option<Timestamp>,
    /// The receivers that have heard of its cause instead.
    pub muted: Vec<Name>,
    /// When those are told after all, once the cause is over.
    unmute: Option<Timestamp>,
    /// When it must next be looked at.
    pub wake: Option<Timestamp>,
}

impl Thread {
    pub fn new(alert: Alert) -> Self {
        let (told, openings, muted) = Default::default();
        Self { alert, told, openings, flapping: false, acknowledged: None, muted, unmute: None, wake: None }
    }

    pub fn update(&mut self, alert: Alert, is_opening: bool) {
        if is_opening && alert.kind() != Kind::MonitorGap {
            self.openings.retain(|opened| alert.opened - *opened <= STEADY);
            self.openings.drain(..self.openings.len().saturating_sub(OPENINGS - 1));
            self.openings.push(alert.opened);
            self.flapping |= self.openings.len() >= OPENINGS;
        }
        if (is_opening && !self.flapping) || alert.severity > self.alert.severity {
            self.acknowledged = None;
        }
        self.alert = alert;
    }

    pub fn rewind(&mut self, now: Timestamp) {
        self.told.iter_mut().for_each(|told| (told.first, told.last) = (told.first.min(now), told.last.min(now)));
        (self.openings, self.flapping, self.unmute) = Default::default();
    }

    /// The alert as this receiver knows it.
    pub fn as_told(&self, told: &Told) -> Alert {
        Alert { id: told.id, severity: told.severity, ..self.alert.clone() }
    }

    /// Compares what each receiver knows with what is so. Afterwards, a thread with no `wake` and no open alert is over.
    pub fn review(&mut self, scene: &Scene, now: Timestamp, notices: &mut Vec<(Name, Notice)>) {
        let steady_at = self.alert.resolved.unwrap_or(self.alert.opened) + STEADY;
        self.flapping &= now < steady_at && !self.alert.dismissed;
        self.told.retain(|told| scene.config.receiver(&told.receiver).is_some());
        let mut wakes = vec![(self.flapping || self.alert.resolved.is_some()).then_some(steady_at)];
        if self.alert.resolved.is_none() {
            match scene.silenced_until(&self.alert, now) {
                Some(end) => wakes.push(Some(end)),
                None => self.speak(scene, now, &mut wakes, notices),
            }
        } else if !self.flapping {
            for told in std::mem::take(&mut self.told) {
                notices.push((
                    told.receiver.clone(),
                    Notice { created: now, reason: Reason::Resolved, alert: self.as_told(&told) },
                ));
            }
            (self.muted, self.unmute) = Default::default();
        }
        self.wake = wakes.into_iter().flatten().filter(|wake| *wake > now).min();
    }

    fn mute(&mut self, scene: &Scene, now: Timestamp) {
        if let Some(cause) = causes::cause(&self.alert, scene.engine) {
            self.muted = audience(cause, scene.engine, scene.config).into_iter().cloned().collect();
            self.unmute = None;
        } else if !self.muted.is_empty() && *self.unmute.get_or_insert(now + AFTERMATH) <= now {
            (self.muted, self.unmute) = Default::default();
        }
    }

    fn speak(
        &mut self,
        scene: &Scene,
        now: Timestamp,
        wakes: &mut Vec<Option<Timestamp>>,
        notices: &mut Vec<(Name, Notice)>,
    ) {
        self.mute(scene, now);
        wakes.push(self.unmute);
        let (id, severity) = (self.alert.id, self.alert.severity);
        let is_pressing = severity == Severity::Critical && self.acknowledged.is_none() && !self.flapping;
        let mut newcomers: Vec<(&Name, Reason)> =
            audience(&self.alert, scene.engine, scene.config).into_iter().map(|name| (name, Reason::Opened)).collect();
        let mut index = 0;
        loop {
            for (name, reason) in newcomers.drain(..) {
                if !self.muted.contains(name) && self.told.iter().all(|told| told.receiver != *name) {
                    let told = Told {
                        receiver: name.clone(),
                        id,
                        severity,
                        first: now,
                        last: now,
                        knows_flapping: self.flapping,
                    };
                    let reason = if self.flapping { Reason::Flapping } else { reason };
                    notices.push((name.clone(), Notice { created: now, reason, alert: self.as_told(&told) }));
                    self.told.push(told);
                }
            }
            let Some(told) = self.told.get_mut(index) else { return };
            index += 1;
            let Some(receiver) = scene.config.receiver(&told.receiver).filter(|it| !self.muted.contains(&it.name))
            else {
                continue;
            };
            let remind = Some(receiver.remind).filter(|every| is_pressing && *every > Span::ZERO);
            let reason = match (self.flapping, told.knows_flapping) {
                _ if severity > told.severity => Some(Reason::Worsened),
                (true, true) => None,
                (true, false) => Some(Reason::Flapping),
                (false, true) => Some(Reason::Reminder),
                (false, false) => remind.filter(|every| told.last + *every <= now).map(|_| Reason::Reminder),
            };
            told.knows_flapping = self.flapping && (told.knows_flapping || reason == Some(Reason::Flapping));
            if reason.is_some() {
                told.first = if severity > told.severity { now } else { told.first };
                (told.last, told.severity) = (now, told.severity.max(severity));
            }
            wakes.push(remind.map(|every| told.last + every));
            if let Some(escalate) = receiver.escalate.as_ref().filter(|_| is_pressing) {
                wakes.push(Some(told.first + escalate.after));
                let is_failing = self.alert.subject.receiver.as_ref() == Some(&escalate.to);
                newcomers.extend(
                    (told.first + escalate.after <= now && !is_failing).then_some((&escalate.to, Reason::Escalated)),
                );
            }
            let alert = || self.as_told(&self.told[index - 1]);
            notices
                .extend(reason.map(|reason| (receiver.name.clone(), Notice { created: now, reason, alert: alert() })));
        }
    }
}

impl Scene<'_> {
    pub(super) fn silenced_until(&self, alert: &Alert, now: Timestamp) -> Option<Timestamp> {
        let fitting = self.silences.iter().filter(|silence| {
            now < silence.until
                && silence.matcher.fits_sort(alert.kind(), alert.severity)
                && silence.matcher.fits_target(target(alert, alert.subject.job.as_ref(), self.engine))
        });
        fitting.map(|silence| silence.until).max()
    }
}

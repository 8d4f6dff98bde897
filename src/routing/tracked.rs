//! What has been said of one kind of alert on one subject, and what must be said next.

use std::sync::Arc;

use super::audience::audience;
use super::causes;
use super::silences::Silences;
use super::stored::{StoredAlert, StoredNotified};
use crate::config::Config;
use crate::config::channels::Channel;
use crate::config::receivers::Receiver;
use crate::engine::Engine;
use crate::model::{Alert, Kind, Name, Notice, Reason, Severity};
use crate::time::{Span, Timestamp};

/// The first opening and three more within this is flapping, and this long without a change is steady.
const STEADY: Span = Span::HOUR;
const OPENINGS: usize = 4;
/// Symptoms outlast their cause by a little: a host that is back has yet to run its jobs.
const AFTERMATH: Span = Span::from_mins(3);

/// What a review of an alert looks at, and where its notices go.
pub struct Review<'a> {
    pub engine: &'a Engine,
    pub config: &'a Config,
    pub silences: &'a Silences,
    pub now: Timestamp,
    /// Each with its receiver.
    pub notices: &'a mut Vec<(Name, Notice)>,
}

/// What one receiver knows of the alert.
#[derive(Clone, Debug, PartialEq)]
pub struct Notified {
    pub receiver: Name,
    /// Of the opening that it was told of.
    alert_id: u64,
    severity: Severity,
    /// Since when it has known at that severity.
    first: Timestamp,
    last: Timestamp,
    knows_flapping: bool,
    /// The job's name when it was told, if that has changed and the receiver files alerts by name.
    former_name: Option<Name>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TrackedAlert {
    /// The latest, open or not.
    pub alert: Arc<Alert>,
    pub notified: Vec<Notified>,
    openings: Vec<Timestamp>,
    pub flapping: bool,
    pub acknowledged: Option<Timestamp>,
    /// The receivers that have heard of its cause instead.
    pub muted: Vec<Name>,
    /// When those are told after all, once the cause is over.
    unmute: Option<Timestamp>,
    /// When it must next be reviewed.
    pub wake: Option<Timestamp>,
}

/// Under a new name, these would open a second incident and never close the first.
fn files_by_name(receiver: &Receiver) -> bool {
    matches!(receiver.channel(), Some(Channel::PagerDuty(_) | Channel::Alertmanager(_)))
}

impl Notified {
    /// The alert as this receiver knows it.
    pub fn view_of(&self, alert: &Alert) -> Alert {
        let mut known = Alert { id: self.alert_id, severity: self.severity, ..alert.clone() };
        if let Some(name) = &self.former_name {
            known.subject.job = Some(name.clone());
        }
        known
    }

    fn notice(&self, alert: &Alert, reason: Reason, now: Timestamp) -> (Name, Notice) {
        (self.receiver.clone(), Notice { created: now, reason, alert: self.view_of(alert) })
    }
}

impl TrackedAlert {
    pub fn new(alert: Alert) -> Self {
        let (notified, openings, muted) = Default::default();
        Self {
            alert: alert.into(),
            notified,
            openings,
            flapping: false,
            acknowledged: None,
            muted,
            unmute: None,
            wake: None,
        }
    }

    pub fn is_open(&self) -> bool {
        self.alert.resolved.is_none()
    }

    pub fn muted_by(&self) -> Option<causes::Cause> {
        if self.muted.is_empty() { None } else { causes::possible(&self.alert) }
    }

    pub fn update(&mut self, alert: Alert, is_opening: bool, config: &Config) {
        if is_opening && alert.kind() != Kind::MonitorGap {
            self.openings.retain(|opened| alert.opened - *opened <= STEADY);
            self.openings.drain(..self.openings.len().saturating_sub(OPENINGS - 1));
            self.openings.push(alert.opened);
            self.flapping |= self.openings.len() >= OPENINGS;
        }
        if (is_opening && !self.flapping) || alert.severity > self.alert.severity {
            self.acknowledged = None;
        }
        if alert.subject.job != self.alert.subject.job {
            for notified in &mut self.notified {
                if notified.former_name.is_none() && config.receiver(&notified.receiver).is_some_and(files_by_name) {
                    notified.former_name = self.alert.subject.job.clone();
                }
            }
        }
        self.alert = alert.into();
    }

    /// Ends it without the engine's word, and with no claim that its problem is over.
    pub fn dismiss(&mut self, now: Timestamp) {
        if self.is_open() {
            let alert = Arc::make_mut(&mut self.alert);
            (alert.resolved, alert.dismissed) = (Some(now), true);
        }
        self.flapping = false;
    }

    pub fn rewind(&mut self, now: Timestamp) {
        for notified in &mut self.notified {
            (notified.first, notified.last) = (notified.first.min(now), notified.last.min(now));
        }
        (self.openings, self.flapping, self.unmute) = Default::default();
    }

    /// Compares what each receiver knows with what is so. Afterwards, one with no `wake` that is not open is over.
    pub fn review(&mut self, review: &mut Review) {
        let now = review.now;
        let steady_at = self.alert.resolved.unwrap_or(self.alert.opened) + STEADY;
        self.flapping &= now < steady_at && !self.alert.dismissed;
        self.notified.retain(|notified| review.config.receiver(&notified.receiver).is_some());
        let mut wakes = Vec::new();
        if self.flapping || !self.is_open() {
            wakes.push(steady_at);
        }
        if self.is_open() {
            match review.silences.until(&self.alert, review.engine, now) {
                Some(end) => wakes.push(end),
                None => self.notify(review, &mut wakes),
            }
        } else if !self.flapping {
            let reason = if self.alert.retired { Reason::Retired } else { Reason::Resolved };
            review.notices.extend(self.notified.drain(..).map(|notified| notified.notice(&self.alert, reason, now)));
            (self.muted, self.unmute) = Default::default();
        }
        self.wake = wakes.into_iter().filter(|wake| *wake > now).min();
    }

    fn notify(&mut self, review: &mut Review, wakes: &mut Vec<Timestamp>) {
        self.mute(review);
        wakes.extend(self.unmute);
        let config = review.config;
        for name in audience(&self.alert, review.engine, config) {
            self.tell_first(name, Reason::Opened, review);
        }
        // An escalation adds to the list.
        let mut index = 0;
        while let Some(notified) = self.notified.get(index) {
            if let Some(receiver) = config.receiver(&notified.receiver)
                && !self.muted.contains(&receiver.name)
            {
                self.follow_up(index, receiver, review, wakes);
                self.escalate(self.notified[index].first, receiver, review, wakes);
            }
            index += 1;
        }
    }

    fn mute(&mut self, review: &Review) {
        if let Some(cause) = causes::cause(&self.alert, review.engine) {
            self.muted = audience(cause, review.engine, review.config).into_iter().cloned().collect();
            self.unmute = None;
        } else if !self.muted.is_empty() && *self.unmute.get_or_insert(review.now + AFTERMATH) <= review.now {
            (self.muted, self.unmute) = Default::default();
        }
    }

    /// Only such an alert is reminded of, and escalated.
    fn needs_attention(&self) -> bool {
        self.alert.severity == Severity::Critical && self.acknowledged.is_none() && !self.flapping
    }

    fn tell_first(&mut self, receiver: &Name, reason: Reason, review: &mut Review) {
        if self.muted.contains(receiver) || self.notified.iter().any(|notified| notified.receiver == receiver) {
            return;
        }
        let notified = Notified {
            receiver: receiver.clone(),
            alert_id: self.alert.id,
            severity: self.alert.severity,
            first: review.now,
            last: review.now,
            knows_flapping: self.flapping,
            former_name: None,
        };
        let reason = if self.flapping { Reason::Flapping } else { reason };
        review.notices.push(notified.notice(&self.alert, reason, review.now));
        self.notified.reserve_exact(1);
        self.notified.push(notified);
    }

    fn follow_up(&mut self, index: usize, receiver: &Receiver, review: &mut Review, wakes: &mut Vec<Timestamp>) {
        let (now, reminds) = (review.now, self.needs_attention() && receiver.remind > Span::ZERO);
        let notified = &mut self.notified[index];
        let reason = if self.alert.severity > notified.severity {
            (notified.severity, notified.first) = (self.alert.severity, now);
            notified.knows_flapping &= self.flapping;
            Some(Reason::Worsened)
        } else if self.flapping != notified.knows_flapping {
            notified.knows_flapping = self.flapping;
            Some(if self.flapping { Reason::Flapping } else { Reason::Reminder })
        } else if reminds && notified.last + receiver.remind <= now {
            Some(Reason::Reminder)
        } else {
            None
        };
        if let Some(reason) = reason {
            notified.last = now;
            review.notices.push(notified.notice(&self.alert, reason, now));
        }
        if reminds {
            wakes.push(notified.last + receiver.remind);
        }
    }

    fn escalate(&mut self, since: Timestamp, receiver: &Receiver, review: &mut Review, wakes: &mut Vec<Timestamp>) {
        let Some(escalate) = &receiver.escalate else { return };
        if !self.needs_attention() {
            return;
        }
        wakes.push(since + escalate.after);
        let is_about_backup = self.alert.subject.receiver.as_ref() == Some(&escalate.to);
        if since + escalate.after <= review.now && !is_about_backup {
            self.tell_first(&escalate.to, Reason::Escalated, review);
        }
    }
}

impl From<TrackedAlert> for StoredAlert {
    fn from(tracked: TrackedAlert) -> Self {
        let TrackedAlert { alert, notified, openings, flapping, acknowledged, muted, unmute, wake } = tracked;
        let store = |Notified { receiver, alert_id, severity, first, last, knows_flapping, former_name }| {
            StoredNotified { receiver, alert_id, severity, first, last, knows_flapping, former_name }
        };
        let notified = notified.into_iter().map(store).collect();
        Self { alert: Arc::unwrap_or_clone(alert), notified, openings, flapping, acknowledged, muted, unmute, wake }
    }
}

impl From<StoredAlert> for TrackedAlert {
    fn from(stored: StoredAlert) -> Self {
        let StoredAlert { alert, notified, openings, flapping, acknowledged, muted, unmute, wake } = stored;
        let load = |StoredNotified { receiver, alert_id, severity, first, last, knows_flapping, former_name }| {
            Notified { receiver, alert_id, severity, first, last, knows_flapping, former_name }
        };
        let notified = notified.into_iter().map(load).collect();
        Self { alert: alert.into(), notified, openings, flapping, acknowledged, muted, unmute, wake }
    }
}

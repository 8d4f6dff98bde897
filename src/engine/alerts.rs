//! The open alerts: one for each kind and subject, for as long as the problem lasts.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::model::{Alert, Context, Finding, Kind, Name, Subject};
use crate::time::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Opened,
    /// The evidence or the severity is new.
    Updated,
    Resolved,
}

#[derive(Clone, Debug)]
pub struct AlertChange {
    pub at: Timestamp,
    pub change: Change,
    pub alert: Alert,
}

pub struct Alerts {
    /// The engine's time, with which changes are dated.
    pub now: Timestamp,
    /// Set while old history is read: nothing opens.
    pub quiet: bool,
    pub last_id: u64,
    /// By the name of the subject.
    open: HashMap<Name, Vec<Alert>>,
    /// Lets a healthy fleet's events skip the look-up.
    open_of_kind: [u32; 32],
    changes: Vec<AlertChange>,
    latest_change: HashMap<u64, usize>,
    /// The subjects whose alerts differ from the last snapshot.
    pub dirty: BTreeSet<Name>,
}

fn is(alert: &Alert, kind: Kind, host: Option<&Name>) -> bool {
    alert.kind() == kind && alert.subject.host.as_ref() == host
}

impl Alerts {
    pub fn new(now: Timestamp) -> Self {
        Self {
            now,
            quiet: false,
            last_id: 0,
            open: HashMap::default(),
            open_of_kind: [0; 32],
            changes: Vec::new(),
            latest_change: HashMap::default(),
            dirty: BTreeSet::new(),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Alert> {
        self.open.values().flatten()
    }

    pub fn about(&self, name: &str) -> &[Alert] {
        self.open.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn get(&self, kind: Kind, name: &str, host: Option<&Name>) -> Option<&Alert> {
        if self.open_of_kind[kind as usize] == 0 {
            return None;
        }
        self.about(name).iter().find(|alert| is(alert, kind, host))
    }

    /// Opens an alert, or brings the open one up to date.
    pub fn raise(&mut self, subject: Subject, finding: Finding, context: Context) {
        let kind = finding.kind();
        if self.get(kind, subject.name(), subject.host.as_ref()).is_some() {
            return self.update(kind, subject.name(), subject.host.as_ref(), |alert| {
                (alert.finding, alert.context) = (finding, context);
            });
        }
        if self.quiet {
            return;
        }
        self.last_id += 1;
        let alert = Alert::new(self.last_id, subject, finding, self.now, context);
        self.open_of_kind[kind as usize] += 1;
        self.open.entry(alert.subject.name().into()).or_default().push(alert.clone());
        self.record(Change::Opened, alert);
    }

    pub fn update(&mut self, kind: Kind, name: &str, host: Option<&Name>, edit: impl FnOnce(&mut Alert)) {
        let alerts = self.open.get_mut(name).into_iter().flatten();
        let Some(alert) = { alerts }.find(|alert| is(alert, kind, host)) else { return };
        let before = alert.clone();
        edit(alert);
        alert.severity = alert.finding.severity();
        if *alert != before {
            let alert = alert.clone();
            self.record(Change::Updated, alert);
        }
    }

    pub fn resolve(&mut self, kind: Kind, name: &str, host: Option<&Name>) {
        if self.open_of_kind[kind as usize] > 0 {
            self.end_where(name, false, |alert| is(alert, kind, host));
        }
    }

    /// Ends alerts that no longer apply, with no claim that their problem is over.
    pub fn dismiss_where(&mut self, name: &str, ended: impl FnMut(&Alert) -> bool) {
        self.end_where(name, true, ended);
    }

    fn end_where(&mut self, name: &str, dismissed: bool, mut ended: impl FnMut(&Alert) -> bool) {
        let Some(alerts) = self.open.get_mut(name) else { return };
        let resolved: Vec<Alert> = alerts.extract_if(.., |alert| ended(alert)).collect();
        if alerts.is_empty() {
            self.open.remove(name);
        }
        for alert in resolved {
            self.open_of_kind[alert.kind() as usize] -= 1;
            self.record(Change::Resolved, Alert { resolved: Some(self.now), dismissed, ..alert });
        }
    }

    /// Replaces a subject's alerts with stored ones, which is no change.
    pub fn restore(&mut self, name: Name, alerts: Vec<Alert>) {
        for alert in self.open.remove(&name).unwrap_or_default() {
            self.open_of_kind[alert.kind() as usize] -= 1;
        }
        for alert in alerts {
            self.open_of_kind[alert.kind() as usize] += 1;
            self.open.entry(name.clone()).or_default().push(alert);
        }
    }

    /// What is learned in the instant an alert opens belongs to its opening.
    fn record(&mut self, change: Change, alert: Alert) {
        self.dirty.insert(alert.subject.name().into());
        let pending = self.latest_change.get(&alert.id).and_then(|index| self.changes.get_mut(*index));
        match pending {
            Some(pending) if change == Change::Updated && (pending.change == change || pending.at == self.now) => {
                pending.alert = alert;
            }
            _ => {
                self.latest_change.insert(alert.id, self.changes.len());
                self.changes.push(AlertChange { at: self.now, change, alert });
            }
        }
    }

    pub fn take_changes(&mut self) -> Vec<AlertChange> {
        if !self.changes.is_empty() {
            self.latest_change = HashMap::default();
        }
        std::mem::take(&mut self.changes)
    }
}

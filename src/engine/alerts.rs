//! The open alerts: one for each kind and subject, for as long as the problem lasts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use crate::model::{Alert, Context, Finding, JobId, Kind, Name, Subject};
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

/// The name of the subject, the kind and the host.
pub type AlertKey = (Name, Kind, Option<Name>);

#[derive(Clone, Debug)]
pub struct Problem {
    /// The router holds it too.
    pub alert: Arc<Alert>,
    /// Its job is paused or retired. It is kept up to date unseen, and opens anew if the job comes back still wrong.
    pub dormant: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Recovered,
    /// It no longer applies, with no claim that its problem is over.
    Dismissed,
    Retired,
}

pub struct Alerts {
    /// The engine's time, with which changes are dated.
    pub now: Timestamp,
    /// Set while old history is read: nothing opens.
    pub quiet: bool,
    pub last_id: u64,
    /// By the name of the subject, and then in order of kind and host.
    problems: HashMap<Name, Vec<Problem>>,
    /// Those that are not dormant.
    by_id: BTreeMap<u64, Arc<Alert>>,
    /// Lets a healthy fleet's events skip the look-up.
    of_kind: [u32; 64],
    changes: Vec<AlertChange>,
    latest_change: HashMap<u64, usize>,
    /// Those that differ from the last snapshot.
    pub dirty: BTreeSet<AlertKey>,
}

fn key_of(alert: &Alert) -> AlertKey {
    (alert.subject.name().into(), alert.kind(), alert.subject.host.clone())
}

fn search(problems: &[Problem], kind: Kind, host: Option<&Name>) -> Result<usize, usize> {
    problems.binary_search_by_key(&(kind, host), |problem| (problem.alert.kind(), problem.alert.subject.host.as_ref()))
}

impl Alerts {
    pub fn new(now: Timestamp) -> Self {
        Self {
            now,
            quiet: false,
            last_id: 0,
            problems: HashMap::default(),
            by_id: BTreeMap::new(),
            of_kind: [0; 64],
            changes: Vec::new(),
            latest_change: HashMap::default(),
            dirty: BTreeSet::new(),
        }
    }

    pub fn open(&self) -> impl Iterator<Item = &Alert> {
        self.problems.values().flatten().filter(|problem| !problem.dormant).map(|problem| &*problem.alert)
    }

    pub fn open_with_id(&self, id: u64) -> Option<&Alert> {
        self.by_id.get(&id).map(|alert| &**alert)
    }

    pub fn shared(&self, id: u64) -> Option<&Arc<Alert>> {
        self.by_id.get(&id)
    }

    pub fn open_about(&self, name: &str) -> impl Iterator<Item = &Alert> + use<'_> {
        let problems = self.problems.get(name).into_iter().flatten();
        problems.filter(|problem| !problem.dormant).map(|problem| &*problem.alert)
    }

    pub fn problem(&self, kind: Kind, name: &str, host: Option<&Name>) -> Option<&Problem> {
        if self.of_kind[kind as usize] == 0 {
            return None;
        }
        let problems = self.problems.get(name)?;
        search(problems, kind, host).ok().map(|index| &problems[index])
    }

    /// Dormant or not.
    pub fn get(&self, kind: Kind, name: &str, host: Option<&Name>) -> Option<&Alert> {
        self.problem(kind, name, host).map(|problem| &*problem.alert)
    }

    /// Opens an alert that is about no job, or brings the open one up to date.
    pub fn raise(&mut self, subject: Subject, finding: impl Into<Finding>, context: Context) {
        self.raise_for_job(None, false, subject, finding.into(), context);
    }

    pub fn raise_for_job(
        &mut self,
        job: Option<JobId>,
        dormant: bool,
        subject: Subject,
        finding: Finding,
        context: Context,
    ) {
        let kind = finding.kind();
        if self.get(kind, subject.name(), subject.host.as_ref()).is_some() {
            self.update(kind, subject.name(), subject.host.as_ref(), |alert| {
                (alert.finding, alert.context) = (finding, context);
            });
        } else if !self.quiet {
            self.open_anew(Alert { job_id: job, ..Alert::new(0, subject, finding, self.now, context) }, dormant);
        }
    }

    fn open_anew(&mut self, mut alert: Alert, dormant: bool) {
        self.dirty.insert(key_of(&alert));
        if !dormant {
            self.last_id += 1;
            (alert.id, alert.opened) = (self.last_id, self.now);
            self.record(Change::Opened, alert.clone());
        }
        self.insert(Problem { alert: alert.into(), dormant });
    }

    pub fn update(&mut self, kind: Kind, name: &str, host: Option<&Name>, edit: impl FnOnce(&mut Alert)) {
        let Some(problems) = self.problems.get_mut(name) else { return };
        let Ok(index) = search(problems, kind, host) else { return };
        let Problem { alert, dormant } = &mut problems[index];
        let mut edited = Alert::clone(alert);
        edit(&mut edited);
        edited.severity = edited.finding.severity();
        if edited != **alert {
            *alert = Arc::new(edited.clone());
            self.dirty.insert(key_of(alert));
            if !*dormant {
                self.by_id.insert(alert.id, alert.clone());
                self.record(Change::Updated, edited);
            }
        }
    }

    pub fn resolve(&mut self, kind: Kind, name: &str, host: Option<&Name>) {
        self.end(kind, name, host, Ending::Recovered);
    }

    pub fn end(&mut self, kind: Kind, name: &str, host: Option<&Name>, ending: Ending) -> Option<Alert> {
        let Problem { alert, dormant } = self.remove(kind, name, host)?;
        let alert = Arc::unwrap_or_clone(alert);
        self.dirty.insert(key_of(&alert));
        if !dormant {
            let (dismissed, retired) = (ending != Ending::Recovered, ending == Ending::Retired);
            self.record(Change::Resolved, Alert { resolved: Some(self.now), dismissed, retired, ..alert.clone() });
        }
        Some(alert)
    }

    /// Returns the alerts as they were.
    pub fn end_where(&mut self, name: &str, ending: Ending, is_over: impl Fn(&Problem) -> bool) -> Vec<Alert> {
        let over = self.problems.get(name).into_iter().flatten().filter(|problem| is_over(problem));
        let keys: Vec<AlertKey> = over.map(|problem| key_of(&problem.alert)).collect();
        keys.iter().filter_map(|(name, kind, host)| self.end(*kind, name, host.as_ref(), ending)).collect()
    }

    pub fn dismiss_where(&mut self, name: &str, is_over: impl Fn(&Alert) -> bool) {
        self.end_where(name, Ending::Dismissed, |problem| is_over(&problem.alert));
    }

    /// Ends a job's alerts, and keeps what they found.
    pub fn make_dormant(&mut self, job: &str, ending: Ending) {
        for alert in self.end_where(job, ending, |problem| problem.alert.subject.job.is_some()) {
            self.open_anew(alert, true);
        }
    }

    pub fn wake(&mut self, job: &str) {
        for alert in self.end_where(job, Ending::Dismissed, |problem| problem.dormant) {
            self.open_anew(alert, false);
        }
    }

    /// Ends a job's alerts, and opens them under its new name.
    pub fn rename(&mut self, from: &str, to: &Name, dormant: bool) {
        for mut alert in self.end_where(from, Ending::Dismissed, |problem| problem.alert.subject.job.is_some()) {
            alert.subject.job = Some(to.clone());
            self.open_anew(alert, dormant);
        }
    }

    /// Takes a stored problem in place of what is held, which is no change.
    pub fn restore(&mut self, (name, kind, host): &AlertKey, problem: Option<Problem>) {
        self.remove(*kind, name, host.as_ref());
        if let Some(problem) = problem {
            self.insert(problem);
        }
    }

    fn insert(&mut self, problem: Problem) {
        let (name, kind, host) = key_of(&problem.alert);
        let problems = self.problems.entry(name).or_default();
        if let Err(index) = search(problems, kind, host.as_ref()) {
            self.of_kind[kind as usize] += 1;
            if !problem.dormant {
                self.by_id.insert(problem.alert.id, problem.alert.clone());
            }
            if problems.len() == problems.capacity() {
                problems.reserve_exact(1 + problems.len() / 2);
            }
            problems.insert(index, problem);
        }
    }

    fn remove(&mut self, kind: Kind, name: &str, host: Option<&Name>) -> Option<Problem> {
        self.problem(kind, name, host)?;
        let problems = self.problems.get_mut(name)?;
        let problem = problems.remove(search(problems, kind, host).ok()?);
        if problems.is_empty() {
            self.problems.remove(name);
        }
        self.of_kind[kind as usize] -= 1;
        if !problem.dormant {
            self.by_id.remove(&problem.alert.id);
        }
        Some(problem)
    }

    /// What is learnt in the instant an alert opens belongs to its opening.
    fn record(&mut self, change: Change, alert: Alert) {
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

//! What a detector is: a few calls, a read-only view of the job, and state of its own.

use std::ops::Deref;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::engine::alerts::{Alerts, Ending};
use crate::engine::fleet::Fleet;
use crate::engine::job::JobState;
use crate::engine::lane::Lane;
use crate::engine::step::Step;
use crate::model::kinds::Unwatched;
use crate::model::{Alert, Finding, Kind, MissCause, Name, Run, Subject, text};
use crate::time::Timestamp;

/// Each job has one of each. Its fields are stored by name, unless they are all at their defaults.
#[expect(unused_variables, reason = "the names say what each call gives")]
pub trait Detector: Default + PartialEq + Serialize + DeserializeOwned {
    /// A run's start has become known, by its start or by a lone end.
    fn run_began(&mut self, job: View, run: &Run, findings: &mut Findings) {}

    /// A run has begun, shown life, ended or been lost. What it teaches is learnt afterwards.
    fn run_changed(&mut self, job: View, step: &Step, findings: &mut Findings) {}

    /// A run's end stands as an outcome: no retry will follow it.
    fn run_concluded(&mut self, job: View, run: &Run, findings: &mut Findings) {}

    /// A fire time's deadline has passed.
    fn fire_time_settled(&mut self, job: View, settled: &Settled, findings: &mut Findings) {}

    /// When it next wants [`Detector::deadline_came`], which must move this on.
    fn deadline(&self, job: View) -> Option<Timestamp> {
        None
    }

    fn deadline_came(&mut self, job: View, findings: &mut Findings) {}

    /// Someone has acknowledged the job's alert of this kind.
    fn acknowledged(&mut self, kind: Kind, findings: &mut Findings) {}

    /// Our own clock has gone back to `now`. Nothing that it remembers may lie after that.
    fn clock_went_back(&mut self, now: Timestamp) {}
}

/// One job, and the fleet around it.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub state: &'a JobState,
    pub fleet: &'a Fleet,
    pub now: Timestamp,
}

impl Deref for View<'_> {
    type Target = JobState;

    fn deref(&self) -> &JobState {
        self.state
    }
}

pub struct Settled<'a> {
    pub lane: &'a Lane,
    pub fire: Timestamp,
    pub verdict: &'a Verdict,
}

#[derive(PartialEq)]
pub enum Verdict {
    /// Runs came for it, though they may all have found the lock taken.
    Ran,
    /// `overtaken` says that a later fire time has had its run.
    Missed {
        cause: MissCause,
        overtaken: bool,
        /// The report could have been lost in this.
        outage: Option<Unwatched>,
    },
    NotOwed,
    Unobserved,
}

/// What detectors say of runs, for the engine to record.
#[derive(Default)]
pub struct Marks {
    /// By id.
    pub slow: Vec<u64>,
    /// The run that has just changed is no example of what is usual.
    pub unfit_to_learn: bool,
    /// What has been learnt of its durations holds no longer.
    pub relearn: bool,
}

/// Where a detector puts what it finds. `host` is one that the job lists, or None for the job as a whole.
pub struct Findings<'a> {
    pub job: &'a JobState,
    pub alerts: &'a mut Alerts,
    pub marks: Marks,
}

impl Findings<'_> {
    pub fn open(&self, kind: Kind, host: Option<&Name>) -> Option<&Alert> {
        self.alerts.get(kind, &self.job.job.name, host)
    }

    /// Opens an alert about the fire time `due`, or brings the open one up to date.
    pub fn raise(&mut self, host: Option<&Name>, due: Option<Timestamp>, finding: impl Into<Finding>) {
        self.raise_with(host, due, None, finding.into());
    }

    /// The same, about one run and with the gist of its output.
    pub fn raise_for(&mut self, run: &Run, finding: impl Into<Finding>) {
        let said = Some(text::excerpt(run.message())).filter(|said| !said.is_empty());
        self.raise_with(self.job.listed_host(run), run.fire, said, finding.into());
    }

    pub fn raise_with(&mut self, host: Option<&Name>, due: Option<Timestamp>, error: Option<String>, finding: Finding) {
        let job = self.job;
        let subject = Subject { job: Some(job.job.name.clone()), host: host.cloned(), ..Subject::default() };
        self.alerts.raise_for_job(Some(job.id), job.job.paused, subject, finding, job.context(due, error));
    }

    pub fn resolve(&mut self, kind: Kind, host: Option<&Name>) {
        self.alerts.resolve(kind, &self.job.job.name, host);
    }

    pub fn dismiss(&mut self, kind: Kind, host: Option<&Name>) {
        self.alerts.end(kind, &self.job.job.name, host, Ending::Dismissed);
    }
}

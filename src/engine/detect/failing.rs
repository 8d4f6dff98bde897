//! `failing`: runs fail in a row. Each shard and each listed host is counted apart, and retries count once.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, View};
use crate::engine::retries::Part;
use crate::model::kinds::Failing;
use crate::model::{Kind, Name, Run, Status};
use crate::time::{Span, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failures {
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub streaks: BTreeMap<Part, Box<Streak>>,
    /// When the latest success ended, so that a failure delivered after it does not count.
    pub recovered: Option<Timestamp>,
}

/// How many have failed in a row, and the latest of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Streak {
    pub count: u32,
    pub fire: Option<Timestamp>,
    pub attempt: u32,
    pub host: Option<Name>,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    /// A run that promises no end has begun since.
    pub restarted: bool,
}

impl Detector for Failures {
    /// Where only starts and failures are logged, the best news is a run that reached the next start without failing.
    fn run_began(&mut self, job: View, run: &Run, findings: &mut Findings) {
        if run.status == Status::Started
            && let Some(streak) = self.streaks.get_mut(&job.part_of(run))
            && run.host == streak.host
            && run.started > streak.started
            && std::mem::replace(&mut streak.restarted, true)
        {
            self.succeed(job, run, Some(run.started.min(job.now)), findings);
        }
    }

    fn run_concluded(&mut self, job: View, run: &Run, findings: &mut Findings) {
        // A clock that runs ahead must not make later runs look old.
        let ended = run.ended.map(|ended| ended.min(job.now));
        let is_counted_apart = run.shard.is_some() || job.listed_host(run).is_some();
        match run.status {
            Status::Success => self.succeed(job, run, ended, findings),
            Status::Failure if is_counted_apart || ended >= self.recovered => self.fail(job, run, ended, findings),
            _ => {}
        }
    }

    fn clock_went_back(&mut self, now: Timestamp) {
        self.recovered = self.recovered.min(Some(now));
        for streak in self.streaks.values_mut() {
            (streak.started, streak.ended) = (streak.started.min(now), streak.ended.min(Some(now)));
            streak.fire = streak.fire.min(Some(now));
        }
    }
}

impl Failures {
    pub fn longest(&self) -> u32 {
        self.streaks.values().map(|streak| streak.count).max().unwrap_or(0)
    }

    fn succeed(&mut self, job: View, run: &Run, ended: Option<Timestamp>, findings: &mut Findings) {
        self.recovered = self.recovered.max(ended);
        if self.streaks.is_empty() {
            return;
        }
        let host = job.listed_host(run);
        let of_host = || (host.cloned(), None)..=(host.cloned(), Some(u32::MAX));
        // A shard that no longer exists will never succeed.
        let covers = |shard: Option<u32>| {
            shard.zip(run.shard).is_none_or(|(index, own)| index == own.index || index >= own.total)
        };
        self.streaks.extract_if(of_host(), |(_, shard), streak| covers(*shard) && streak.ended <= ended).for_each(drop);
        if findings.open(Kind::Failing, host).is_some() {
            let enough = threshold(job);
            if self.streaks.range(of_host()).all(|(_, streak)| streak.count < enough) {
                findings.resolve(Kind::Failing, host);
            }
        }
    }

    fn fail(&mut self, job: View, run: &Run, ended: Option<Timestamp>, findings: &mut Findings) {
        let streak = self.streaks.entry(job.part_of(run)).or_default();
        let is_an_attempt = run.attempt > 1 || (streak.attempt > 1 && run.started < streak.started);
        let is_counted = streak.count > 0 && is_an_attempt && (run.fire.is_none() || streak.fire == run.fire);
        if is_counted && run.attempt < streak.attempt {
            return;
        }
        let count = streak.count.saturating_add((!is_counted).into());
        let Run { fire, attempt, started, .. } = *run;
        **streak = Streak { count, fire, attempt, host: run.host.clone(), started, ended, restarted: false };
        if count >= threshold(job) {
            let business = run.details.as_ref().is_some_and(|details| details.business_failure);
            let (host, shard, exit_code) = (run.host.clone(), run.shard_index(), run.exit_code());
            findings.raise_for(run, Failing { count, host, shard, attempts: attempt, exit_code, business });
        }
    }
}

/// A nightly job must not fail unheard for three nights.
fn threshold(job: View) -> u32 {
    match job.job.rules.failures {
        Some(failures) => failures.into(),
        None if job.job.usual_gap(job.now).is_some_and(|gap| gap < Span::HOUR) => 3,
        None => 1,
    }
}

//! `failing`: runs fail in a row, or on and off. Each shard and each listed host is counted apart, and retries count once.

use serde::{Deserialize, Serialize};

use super::halted;
use super::interface::{Detector, Findings, View};
use crate::engine::replicas::Setback;
use crate::engine::retries::Part;
use crate::engine::small_map::SmallMap;
use crate::model::kinds::Failing;
use crate::model::{Kind, Name, Run, Status};
use crate::time::Timestamp;

/// This many spells of failures are one lasting problem, if fewer than so many successes lie between them.
const SPELLS: u32 = 3;
const SUCCESSES_APART: u32 = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failures {
    #[serde(skip_serializing_if = "SmallMap::is_empty")]
    pub streaks: SmallMap<Part, Box<Streak>>,
    /// When the latest success ended, so that a failure delivered after it does not count.
    pub recovered: Option<Timestamp>,
    /// Where each replica runs the job for itself: those whose latest run failed, and how many have in a row.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replicas: Vec<(Setback, u32)>,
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
    /// Since the first of the spells that lie close together: how many those are, and the failures and all runs.
    pub spells: u32,
    pub failures: u32,
    pub runs: u32,
    /// In a row, since the latest failure.
    pub successes: u32,
}

impl Streak {
    fn is_on_and_off(&self, job: View) -> bool {
        self.spells >= SPELLS && job.job.rules.failures.is_none()
    }

    fn is_alarming(&self, job: View) -> bool {
        self.count >= threshold(job) || self.is_on_and_off(job)
    }

    /// Counts a success. True once there have been enough for the failures to be forgotten.
    fn succeed(&mut self, job: View) -> bool {
        (self.count, self.successes, self.runs) = (0, self.successes + 1, self.runs.saturating_add(1));
        // A frequent job that fails half of its runs has five good ones in a row every so often.
        let needs_more = self.is_on_and_off(job) && job.usual.is_frequent();
        job.job.rules.failures.is_some() || self.successes >= SUCCESSES_APART * if needs_more { 2 } else { 1 }
    }

    /// Whether this failure is another try at the fire time of the last, numbered or not.
    fn has_counted(&self, job: View, run: &Run) -> bool {
        let is_numbered = run.attempt > 1 || (self.attempt > 1 && run.started < self.started);
        let is_same_fire_time = match (run.fire, self.fire) {
            (Some(fire), Some(counted)) => fire == counted,
            (None, Some(counted)) if job.job.cron().is_some() && !run.manual => {
                job.job.fire_after(counted) > Some(run.started)
            }
            (fire, _) => fire.is_none() && is_numbered,
        };
        self.count > 0 && is_same_fire_time
    }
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
        let on_its_replica = if is_counted_apart { 0 } else { self.count_on_replica(job, run) };
        match run.status {
            Status::Success => self.succeed(job, run, ended, findings),
            Status::Failure if is_counted_apart || ended >= self.recovered => self.fail(job, run, ended, findings),
            _ => {}
        }
        let is_told = || self.streaks.values().any(|streak| streak.count >= on_its_replica);
        if on_its_replica >= threshold(job) && !is_told() && !halted::is_in_force(findings) {
            findings.raise_for(run, failing(run, on_its_replica));
        }
    }

    fn clock_went_back(&mut self, now: Timestamp) {
        self.recovered = self.recovered.min(Some(now));
        self.replicas.iter_mut().for_each(|(setback, _)| setback.rewind(now));
        for streak in self.streaks.values_mut() {
            (streak.started, streak.ended) = (streak.started.min(now), streak.ended.min(Some(now)));
            streak.fire = streak.fire.min(Some(now));
        }
    }
}

impl Failures {
    pub fn longest(&self) -> u32 {
        let on_replicas = self.replicas.iter().map(|(_, count)| *count);
        self.streaks.values().map(|streak| streak.count).chain(on_replicas).max().unwrap_or(0)
    }

    /// How many have failed in a row on this run's replica, whatever the others do.
    fn count_on_replica(&mut self, job: View, run: &Run) -> u32 {
        let own = self.replicas.iter().position(|(setback, _)| setback.is_where(run));
        let before = own.map_or(0, |index| self.replicas.swap_remove(index).1);
        self.replicas.retain(|(setback, _)| setback.stands(job.fleet, &job, job.now));
        if run.status == Status::Failure
            && let Some(setback) = Setback::of(job.fleet, &job, run, job.now)
        {
            let count = before.saturating_add((run.attempt <= 1).into()).max(1);
            self.replicas.push((setback, count));
            return count;
        }
        0
    }

    fn succeed(&mut self, job: View, run: &Run, ended: Option<Timestamp>, findings: &mut Findings) {
        self.recovered = self.recovered.max(ended);
        if halted::open(findings).is_some_and(|halted| halted.lifted.is_some()) {
            findings.resolve(Kind::Failing, None);
        }
        let host = job.listed_host(run);
        let of_host = || (host.cloned(), None)..=(host.cloned(), Some(u32::MAX));
        // A shard that no longer exists will never succeed.
        let covers = |shard: Option<u32>| {
            shard.zip(run.shard).is_none_or(|(index, own)| index == own.index || index >= own.total)
        };
        self.streaks.remove_where(of_host(), |(_, shard), streak| {
            covers(*shard) && streak.ended <= ended && streak.succeed(job)
        });
        if findings.open(Kind::Failing, host).is_some()
            && (host.is_some() || !halted::is_in_force(findings))
            && !self.streaks.range(of_host()).any(|(_, streak)| streak.is_alarming(job))
            && !self.replicas.iter().any(|(_, count)| *count >= threshold(job))
        {
            findings.resolve(Kind::Failing, host);
        }
    }

    fn fail(&mut self, job: View, run: &Run, ended: Option<Timestamp>, findings: &mut Findings) {
        let streak = self.streaks.or_default(job.part_of(run));
        if !streak.has_counted(job, run) {
            // Trying it by hand begins no spell, and nor does a second replica.
            streak.spells += u32::from(
                streak.count == 0
                    && !run.manual
                    && (streak.spells == 0 || run.fire.is_none() || run.fire != streak.fire),
            );
            (streak.count, streak.successes, streak.fire) = (streak.count.saturating_add(1), 0, run.fire);
            (streak.failures, streak.runs) = (streak.failures.saturating_add(1), streak.runs.saturating_add(1));
        } else if run.attempt < streak.attempt {
            return;
        }
        (streak.attempt, streak.host, streak.restarted) = (run.attempt, run.host.clone(), false);
        (streak.started, streak.ended) = (run.started, ended);
        if streak.is_alarming(job) && !halted::is_in_force(findings) {
            let is_on_and_off = streak.is_on_and_off(job) && streak.count < SUCCESSES_APART;
            let on_and_off = is_on_and_off.then_some((streak.failures, streak.runs));
            findings.raise_for(run, Failing { on_and_off, ..failing(run, streak.count) });
        }
    }
}

fn failing(run: &Run, count: u32) -> Failing {
    Failing {
        count,
        host: run.host.clone(),
        shard: run.shard_index(),
        attempts: run.attempt,
        exit_code: run.exit_code(),
        business: run.details.as_ref().is_some_and(|details| details.business_failure),
        on_and_off: None,
    }
}

/// A nightly job must not fail unheard for three nights.
fn threshold(job: View) -> u32 {
    match job.job.rules.failures {
        Some(failures) => failures.into(),
        None if job.usual.is_frequent() => 3,
        None => 1,
    }
}

//! A job's deadlines: which comes next, and what happens when it passes.

use super::Engine;
use super::detect::{duplicate, failing, missed, pool_saturated, shard_missing, slow, stuck};
use super::jobs::JobKey;
use super::timers::{Armed, Timer};
use super::watched::Watched;
use crate::model::kinds::Missed;
use crate::model::{Finding, Kind, MissCause, Plan, Status};
use crate::time::Timestamp;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Deadline {
    /// Of the open run at this index.
    Slow(usize),
    Stuck(usize),
    Working(usize),
    /// A retry should have started.
    Retry,
    /// It has waited for a thread since this fire time.
    Thread(Timestamp),
    /// This lane's run for this fire time should have started.
    Due(usize, Timestamp),
    /// All the runs of this fire time should have started.
    Settle(Timestamp),
}

fn next_deadline(watched: &Watched, plan: &Plan) -> Option<(Timestamp, Deadline)> {
    let mut next = None;
    let mut offer = |time: Option<Timestamp>, deadline| {
        if let Some(offered) = time.map(|time| (time, deadline)) {
            next = Some(next.map_or(offered, |best: (Timestamp, Deadline)| best.min(offered)));
        }
    };
    for (index, run) in watched.open_runs().iter().enumerate() {
        offer(slow::deadline(watched, run), Deadline::Slow(index));
        offer(Some(run.timed_from + stuck::timeout(watched)), Deadline::Stuck(index));
        offer(duplicate::deadline(watched, run), Deadline::Working(index));
    }
    let ledger = &watched.state.ledger;
    for (index, lane) in ledger.lanes.iter().enumerate() {
        if let Some(due) = lane.due(&watched.job, watched.open_runs()) {
            offer(Some(due + watched.grace(due)), Deadline::Due(index, due));
        }
    }
    if let Some(fire) = ledger.unsettled() {
        offer(Some(fire + watched.grace(fire)), Deadline::Settle(fire));
    }
    if let Some((fire, deadline)) = pool_saturated::deadline(watched, plan) {
        offer(Some(deadline), Deadline::Thread(fire));
    }
    offer(watched.state.failures.retry_deadline(), Deadline::Retry);
    next
}

impl Engine {
    pub(super) fn arm_job(&mut self, key: JobKey) {
        let Some(watched) = self.jobs.touch(key) else { return };
        let deadline = next_deadline(watched, &self.plan).map(|(time, _)| time);
        self.timers.arm(&mut watched.armed, deadline, || Timer::Job(key));
    }

    pub(super) fn wake_job(&mut self, key: JobKey, time: Timestamp) {
        let Some(watched) = self.jobs.touch(key) else { return };
        watched.armed = Armed::default();
        while let Some(watched) = self.jobs.get(key) {
            let Some((_, deadline)) = next_deadline(watched, &self.plan).filter(|(due, _)| *due <= time) else { break };
            if self.readers.must_wait(key, watched, time) {
                return;
            }
            self.pass(key, deadline);
        }
        self.arm_job(key);
    }

    fn pass(&mut self, key: JobKey, deadline: Deadline) {
        let Some(watched) = self.jobs.edit(key) else { return };
        let alerts = &mut self.alerts;
        watched.turn_day(alerts.now, alerts, &mut self.days);
        match deadline {
            Deadline::Slow(index) => slow::on_deadline(watched, index, alerts),
            Deadline::Stuck(index) => self.lose_run(key, index),
            Deadline::Working(index) => duplicate::on_deadline(watched, index, alerts),
            Deadline::Retry => failing::on_deadline(watched, alerts),
            Deadline::Thread(fire) => self.check_starved(key, fire),
            Deadline::Due(lane, fire) => {
                let before = watched.state.history.missed;
                let judged = missed::judge(watched, lane, fire, &self.meta.gaps, &self.pools, alerts);
                if watched.state.history.missed > before {
                    self.history.push(crate::model::HistoryEntry::Miss(crate::model::Miss {
                        job: watched.id(),
                        host: watched.state.ledger.lanes[lane].host.clone(),
                        kind: crate::model::MissKind::Missed,
                        first: fire,
                        last: fire,
                        count: 1,
                        day: watched.job.zone.day(fire),
                        cause: Some("unknown"),
                    }));
                }
                if let Some(miss) = judged {
                    self.name_twin(key, &miss);
                    self.missed_on_host(key, miss);
                }
            }
            Deadline::Settle(fire) => {
                if self.meta.gaps.hiding(watched, fire).is_none() {
                    shard_missing::on_deadline(watched, fire, alerts);
                }
                duplicate::on_settled(watched, fire, alerts);
                watched.state.ledger.settle(fire);
                watched.state.ledger.prune(&watched.job);
            }
        }
    }

    fn name_twin(&mut self, key: JobKey, miss: &missed::Unexplained) {
        let Some(name) = self.jobs.get(key).map(|watched| &watched.job.name) else { return };
        let Some(twin) = self.jobs.twin(name, miss.fire - super::ledger::EARLY) else { return };
        self.alerts.update(Kind::Missed, name, miss.listed_host.as_ref(), |alert| {
            if let Finding::Missed(Missed { cause, .. }) = &mut alert.finding {
                *cause = MissCause::Misspelt { twin: twin.clone() };
            }
        });
    }

    /// Gives up on an open run.
    pub(super) fn lose_run(&mut self, key: JobKey, index: usize) {
        let Some(watched) = self.jobs.edit(key) else { return };
        let mut run = watched.state.runs.open.remove(index);
        let given_up = self.alerts.now.min(run.timed_from + stuck::timeout(watched));
        (run.status, run.ended) = (Status::Lost, Some(given_up.max(run.started)));
        stuck::on_lost(watched, &run, given_up - run.timed_from, &mut self.alerts);
        watched.state.ledger.note(&watched.job, &run);
        watched.state.history.close(&run);
        self.runs.push((watched.job.name.clone(), run.clone()));
        self.history.push(crate::model::HistoryEntry::Run {
            job: watched.id(),
            run: run.clone(),
            counted: watched.counted(&run),
            replaces: None,
        });
        watched.state.runs.keep(&watched.job, run, false, &mut self.seen);
    }
}

//! A job's life: declared, paused, retired, declared again, renamed and at last forgotten.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::alerts::Ending;
use super::declared::Declared;
use super::dedup::fingerprint;
use super::detect::{Detectors, host_silent};
use super::job::JobState;
use super::keys::JobKey;
use super::lane::EARLY;
use super::parts::Engine;
use super::stored::{job_key, run_key};
use super::timers::{Armed, Timer};
use crate::model::kinds::JobsVanished;
use crate::model::{HistoryEntry, Job, JobId, Kind, Name, Plan, Subject};
use crate::time::{Span, Timestamp};

/// A file that is being written, or an application that is starting, is whole again sooner.
const VANISHED_TOLD_AFTER: Span = Span::from_secs(15);
const VANISHED_RETIRED_AFTER: Span = Span::from_mins(5);
const VANISHED_NAMED: usize = 50;

pub(super) fn schedule_print(job: &Job) -> u64 {
    let period = [job.period().unwrap_or_default().millis().cast_unsigned(), job.counts_from_end().into()];
    match job.cron() {
        Some(cron) => fingerprint(&[cron.expression(), &cron.dialect().to_string(), cron.zone().name()], period),
        None => fingerprint(&[], period),
    }
}

/// Whether a declaration has more likely gone wrong than been changed.
pub(super) fn has_lost_most(lost: usize, had: usize) -> bool {
    had >= 2 && lost * 2 > had
}

impl Engine {
    /// Starts watching the plan's jobs, and retires those that only an earlier plan had.
    pub(super) fn follow_plan(&mut self, plan: Arc<Plan>) {
        let before = std::mem::replace(&mut self.fleet.plan, plan.clone());
        let edited = if std::mem::replace(&mut self.follows_plan, true) { plan.edited_since(&before) } else { None };
        let is_affected =
            |job: &JobState| job.declared.vanished || edited.as_ref().is_none_or(|it| it.contains(&job.job.name));
        let mut lost_and_had: BTreeMap<Name, (usize, usize)> = BTreeMap::new();
        for job in self.fleet.jobs.iter() {
            if let Some(file) = &job.declared.file {
                let (lost, had) = lost_and_had.entry(file.clone()).or_default();
                (*lost, *had) =
                    (*lost + usize::from(is_affected(job) && !plan.jobs.contains_key(&job.job.name)), *had + 1);
            }
        }
        lost_and_had
            .retain(|file, (lost, had)| *lost > 0 && (has_lost_most(*lost, *had) || !plan.files.contains(file)));
        for key in self.fleet.jobs.keys_where(is_affected) {
            let Some(job) = self.fleet.jobs.get(key) else { continue };
            let (was_in, is_in) = (job.declared.file.clone(), plan.jobs.get(&job.job.name).map(|entry| &entry.file));
            match (was_in, is_in) {
                (Some(file), None) if lost_and_had.contains_key(&file) => self.vanish(key, &file),
                (None, None) => self.declare(key, |_| {}),
                (_, file) => self.declare(key, |declared| (declared.file, declared.vanished) = (file.cloned(), false)),
            }
        }
        for (name, entry) in &plan.jobs {
            if edited.as_ref().is_none_or(|it| it.contains(name)) && self.fleet.jobs.key(name).is_none() {
                let key = self.add_job(name);
                self.declare(key, |declared| declared.file = Some(entry.file.clone()));
            }
        }
        self.vanished.keys().cloned().collect::<Vec<_>>().iter().for_each(|declarer| self.review_vanished(declarer));
    }

    /// None past the limit on jobs.
    pub(super) fn find_or_add(&mut self, name: &Name) -> Option<JobKey> {
        if let Some(key) = self.fleet.jobs.key(name) {
            return Some(key);
        }
        if !self.make_room_for_job(name) {
            return None;
        }
        let key = self.add_job(name);
        self.declare(key, |_| {});
        Some(key)
    }

    fn add_job(&mut self, name: &Name) -> JobKey {
        self.last_job = JobId(self.last_job.0 + 1);
        self.history.push(HistoryEntry::Job { job: self.last_job, name: name.clone(), retired: None });
        let job = JobState::new(self.last_job, Job::bare(name.clone(), self.fleet.plan.zone.clone()), self.now());
        self.insert_job(job, Detectors::default())
    }

    /// Changes what is declared of a job, and brings all that follows from that up to date.
    pub(super) fn declare(&mut self, key: JobKey, change: impl FnOnce(&mut Declared)) {
        self.enrol(key, false);
        let (now, Some(job)) = (self.now(), self.fleet.jobs.touch(key)) else { return };
        let before = job.declared.clone();
        let declared = &mut job.declared;
        change(declared);
        if declared.by_anyone() {
            declared.retired = None;
        } else if before.by_anyone() {
            declared.retired = Some(now);
        }
        if declared.retired.is_some() != before.retired.is_some() {
            self.history.push(HistoryEntry::Job {
                job: job.id,
                name: job.job.name.clone(),
                retired: job.declared.retired,
            });
        }
        if job.declared != before {
            self.fleet.jobs.edit(key);
        }
        self.refit(key);
        self.enrol(key, true);
    }

    /// Works out a job's settings anew. A changed schedule owes nothing from the past, and nor does a pause.
    fn refit(&mut self, key: JobKey) {
        let (now, Some(job)) = (self.now(), self.fleet.jobs.get(key)) else { return };
        // It keeps the settings that it had, until it is back or retired.
        if job.declared.vanished {
            return;
        }
        let (name, declared) = (job.job.name.clone(), job.declared.clone());
        let settings = self.fleet.jobs.resolve(&self.fleet.plan, &name, &declared);
        let Some(job) = self.fleet.jobs.touch(key) else { return };
        let print = schedule_print(&settings);
        let before = std::mem::replace(&mut job.job, settings);
        let is_restarted =
            job.schedule_print != print || schedule_print(&before) != print || before.paused != job.job.paused;
        let is_rescheduled = job.schedule_print != print;
        let written_grace = std::mem::replace(&mut job.ledger.written_grace, job.job.rules.grace);
        let is_regraced = written_grace != job.job.rules.grace;
        if is_regraced && !is_restarted {
            job.ledger.earlier_grace = Some((now - Span::MILLISECOND, job.grace_by(written_grace, now)));
        }
        if is_restarted {
            job.usual.summarise(&job.job, now);
            job.schedule_print = print;
            job.ledger.restart(now);
            job.runs.open.edit_all(|run| run.fire = run.fire.filter(|fire| *fire <= run.started));
        }
        if job.ledger.fit(&job.job, now) || is_restarted || is_regraced {
            self.fleet.jobs.edit(key);
        }
        if is_rescheduled {
            self.forgive_old_schedule(key);
        }
        self.fit_alerts(key, before.paused);
        self.arm_job(key);
    }

    /// Ends what was only the old schedule's doing. A job that is overdue by the new one too is still missed.
    fn forgive_old_schedule(&mut self, key: JobKey) {
        let (now, Some(job)) = (self.now(), self.fleet.jobs.edit(key)) else { return };
        if job.job.paused {
            return;
        }
        let since =
            job.totals.last_start.unwrap_or(job.heard) + if job.job.cron().is_some() { EARLY } else { Span::ZERO };
        let is_overdue = job.job.fire_after(since).is_some_and(|fire| fire + job.grace(fire) < now);
        if !is_overdue {
            job.ledger.lanes.iter_mut().for_each(|lane| lane.misses = None);
        }
        let is_over = |kind| kind == Kind::WrongSchedule || (kind == Kind::Missed && !is_overdue);
        self.alerts.dismiss_where(&job.job.name, |alert| is_over(alert.kind()));
    }

    fn fit_alerts(&mut self, key: JobKey, was_dormant: bool) {
        let Some(job) = self.fleet.jobs.touch(key) else { return };
        let name = job.job.name.clone();
        if job.job.paused {
            let is_retired = job.declared.retired.is_some();
            // A job is often paused because it does not run. That is no news when it is resumed.
            if !is_retired {
                job.ledger.lanes.iter_mut().for_each(|lane| lane.misses = None);
                self.alerts.dismiss_where(&name, |alert| alert.kind() == Kind::Missed);
            }
            if !was_dormant {
                self.alerts.make_dormant(&name, if is_retired { Ending::Retired } else { Ending::Dismissed });
                self.leave_hosts(key, &name);
            }
            return;
        }
        // Nothing would ever resolve these.
        let is_unscheduled = job.job.schedule.is_none() || job.job.cron().is_some_and(|cron| cron.is_disabled());
        self.alerts.dismiss_where(&name, |alert| {
            let (kind, lane) = (alert.kind(), &job.ledger.lanes[job.ledger.lane_index(alert.subject.host.as_ref())]);
            let needs_schedule = matches!(kind, Kind::Missed | Kind::WrongSchedule | Kind::ShardMissing);
            alert.subject.job.is_some()
                && (lane.host != alert.subject.host
                    || (needs_schedule && is_unscheduled)
                    || (kind == Kind::Missed && !lane.is_owed && alert.finding.cause() != Some("skipped"))
                    || (kind == Kind::UpstreamFailed && job.job.rules.depends_on.is_none()))
        });
        if was_dormant {
            self.alerts.wake(&name);
        }
    }

    fn leave_hosts(&mut self, key: JobKey, name: &Name) {
        let Some(job) = self.fleet.jobs.get(key) else { return };
        for host in job.job.hosts().iter().chain(job.last_host()).cloned().collect::<Vec<_>>() {
            host_silent::job_left_host(&mut self.fleet, name, &host, &mut self.alerts);
        }
    }

    /// Its file or application has lost it with most others, which may be a mistake.
    pub(super) fn vanish(&mut self, key: JobKey, declarer: &Name) {
        let Some(job) = self.fleet.jobs.edit(key) else { return };
        job.declared.vanished = true;
        if !self.vanished.contains_key(declarer) {
            self.vanished.insert(declarer.clone(), self.now());
            self.arm_vanished(declarer, self.now());
        }
    }

    pub(super) fn arm_vanished(&mut self, declarer: &Name, since: Timestamp) {
        for wait in [VANISHED_TOLD_AFTER, VANISHED_RETIRED_AFTER] {
            self.timers.arm(&mut Armed::default(), Some(since + wait), || Timer::Vanished(declarer.clone().into()));
        }
    }

    fn vanished_from(&self, declarer: &Name) -> Vec<JobKey> {
        let is_of = |declared: &Declared| declared.file.as_ref().or(declared.application.as_ref()) == Some(declarer);
        self.fleet.jobs.keys_where(|job| job.declared.vanished && is_of(&job.declared))
    }

    /// Waits a little, then tells someone, and in the end believes it.
    pub(super) fn review_vanished(&mut self, declarer: &Name) {
        let Some(since) = self.vanished.get(declarer).copied() else { return };
        let keys = self.vanished_from(declarer);
        if keys.is_empty() {
            self.vanished.remove(declarer);
            self.alerts.resolve(Kind::JobsVanished, declarer, None);
        } else if self.now() >= since + VANISHED_RETIRED_AFTER {
            self.retire_vanished(declarer);
        } else if self.now() >= since + VANISHED_TOLD_AFTER {
            let mut jobs: Vec<Name> =
                keys.iter().filter_map(|key| Some(self.fleet.jobs.get(*key)?.job.name.clone())).collect();
            jobs.sort_unstable();
            jobs.truncate(VANISHED_NAMED);
            let vanished =
                JobsVanished { since, until: since + VANISHED_RETIRED_AFTER, jobs, count: keys.len() as u32 };
            self.alerts.raise(Subject::source(declarer), vanished, self.fleet.context());
        }
    }

    pub(super) fn retire_vanished(&mut self, declarer: &Name) {
        for key in self.vanished_from(declarer) {
            self.declare(key, |declared| {
                declared.vanished = false;
                if declared.file.take().is_none() {
                    (declared.listed, declared.reported) = (None, None);
                }
            });
        }
        self.vanished.remove(declarer);
        self.alerts.end(Kind::JobsVanished, declarer, None, Ending::Dismissed);
    }

    /// Takes the job out of the table, with its records and the threads that it holds.
    fn drop_job(&mut self, key: JobKey) -> Option<(JobState, Detectors)> {
        let (now, job) = (self.now(), self.fleet.jobs.get(key)?);
        let (name, open) = (job.job.name.clone(), job.runs.open.iter().cloned().collect::<Vec<_>>());
        open.iter().for_each(|run| self.free_thread(key, run, now));
        self.fleet.jobs.touch(key)?.job.paused = true;
        self.leave_hosts(key, &name);
        let (mut job, detectors) = self.take_job(key)?;
        self.deleted.push(job_key(job.id, &name));
        self.deleted
            .extend(job.runs.open.take_dirty().filter(|(_, run)| run.is_none()).map(|(id, _)| run_key(job.id, id)));
        self.deleted.extend(open.iter().map(|run| run_key(job.id, run.id)));
        Some((job, detectors))
    }

    /// Ends what is kept of a declaration that is only in doubt, or whose application is down.
    fn release(&mut self, key: JobKey) {
        let Some(declared) = self.fleet.jobs.get(key).map(|job| job.declared.clone()) else { return };
        self.declare(key, |declared| (declared.file, declared.listed, declared.vanished) = (None, None, false));
        declared.file.iter().chain(&declared.application).for_each(|declarer| self.review_vanished(declarer));
        declared.application.iter().for_each(|application| self.forget_if_unused(application));
    }

    /// Forgets a job and its history. One that the config file or an instance declares only loses its other settings.
    pub(super) fn remove_job(&mut self, key: JobKey) {
        if self.fleet.jobs.get(key).is_some_and(|job| self.declarer(job).is_some()) {
            return self.declare(key, |declared| (declared.typed, declared.reported) = (None, None));
        }
        self.release(key);
        let Some((job, _)) = self.drop_job(key) else { return };
        self.alerts.dismiss_where(&job.job.name, |alert| alert.subject.job.is_some());
        self.history.extend(job.ids().map(HistoryEntry::JobRemoved));
    }

    pub(super) fn rename_job(&mut self, from: &Name, to: &Name) {
        if self.job(from).is_some_and(|job| self.declarer(job).is_none()) && from != to {
            self.merge_job(from, to);
        }
    }

    /// Gives a job another name, or its history to the job that has that name.
    pub(super) fn merge_job(&mut self, from: &Name, to: &Name) {
        let (Some(key), false) = (self.fleet.jobs.key(from), self.fleet.plan.jobs.contains_key(from)) else { return };
        self.release(key);
        let Some((mut old, detectors)) = self.drop_job(key) else { return };
        let ids: Vec<JobId> = old.ids().collect();
        let key = match self.fleet.jobs.key(to) {
            Some(heir) => {
                self.alerts.dismiss_where(from, |alert| alert.subject.job.is_some());
                self.inherit(heir, old, detectors);
                heir
            }
            None => {
                (old.job.name, old.job.paused) = (to.clone(), old.declared.is_dormant());
                old.ledger.lanes.iter_mut().for_each(|lane| lane.armed = Armed::default());
                old.runs.open.edit_all(|_| {});
                self.alerts.rename(from, to, old.job.paused);
                self.insert_job(old, detectors)
            }
        };
        let retired = self.fleet.jobs.edit(key).and_then(|job| job.retired());
        self.history.extend(ids.into_iter().map(|job| HistoryEntry::Job { job, name: to.clone(), retired }));
        self.declare(key, |_| {});
    }

    fn inherit(&mut self, heir: JobKey, old: JobState, detectors: Detectors) {
        let Some(job) = self.fleet.jobs.edit(heir) else { return };
        job.former_ids.extend(old.ids());
        job.totals.inherit(old.totals);
        // A job that was known only for a moment has nothing to teach one with a long history.
        if old.usual.learnt >= job.usual.learnt {
            job.usual.inherit(old.usual);
            self.detectors[heir.0].slowing = detectors.slowing;
        }
    }

    /// Forgets the jobs that retired before `before`, and the undeclared ones of which nothing has been heard since.
    pub(super) fn expire_jobs(&mut self, before: Timestamp) {
        let is_expired = |job: &JobState| match job.retired() {
            Some(retired) => retired < before,
            None => !job.declared.by_anyone() && !job.declared.paused && job.heard < before && job.runs.open.is_empty(),
        };
        self.fleet.jobs.keys_where(is_expired).into_iter().for_each(|key| self.remove_job(key));
    }
}

//! The engine's state as keyed records, of which only the changed ones need storing again.

use std::sync::Arc;

use super::declaring::schedule_print;
use super::dedup::Dedup;
use super::hosts::FORGET_AFTER;
use super::parts::Engine;
use super::stored::{self, Convert, Record, UnreadableRecord};
use crate::model::{JobId, Name, Plan};
use crate::time::Timestamp;

/// Each needs those before it.
const SORTS: [&str; 8] = ["engine", "job", "run", "alert", "host", "pool", "instance", "dedup"];

/// The two names of a key, of which the second may be absent.
fn two_names(text: &str) -> (Name, Option<Name>) {
    let (first, second) = text.split_once('\n').unwrap_or((text, ""));
    (first.into(), (!second.is_empty()).then(|| second.into()))
}

fn numbered(text: &str) -> Option<(JobId, &str)> {
    let (id, rest) = text.split_once('/')?;
    Some((JobId(id.parse().ok()?), rest))
}

impl Engine {
    /// Splits a whole checkpoint into parts that can be absorbed, and freed, one after the other.
    pub fn in_parts(records: Vec<Record>) -> impl Iterator<Item = Vec<Record>> {
        // More than there are pages of fingerprints, which must come together.
        const PART: usize = 1000;
        let mut sorted: [Vec<Vec<Record>>; SORTS.len() + 1] = Default::default();
        for record in records.into_iter().filter(|record| record.data.is_some()) {
            let sort = SORTS.iter().position(|sort| record.key.split('/').next() == Some(sort));
            let parts = &mut sorted[sort.unwrap_or(SORTS.len())];
            match parts.last_mut() {
                Some(part) if part.len() < PART => part.push(record),
                _ => parts.push(vec![record]),
            }
        }
        sorted.into_iter().flatten()
    }

    /// Takes stored records in place of what is held, and returns those that cannot be read. Others' records are passed over.
    ///
    /// A job whose record cannot be read starts afresh under its id. The plan's changes since the records were taken
    /// have effect at the next [`Engine::configure`]; until then a job whose schedule was edited owes nothing.
    pub fn absorb(&mut self, records: &[Record]) -> Vec<UnreadableRecord> {
        let (mut unreadable, mut pages) = (Vec::new(), Vec::new());
        // What is gone makes way for what has taken its name.
        for sort in SORTS {
            for is_gone in [true, false] {
                for record in records.iter().filter(|record| record.data.is_none() == is_gone) {
                    let (own_sort, rest) = record.key.split_once('/').unwrap_or((&record.key, ""));
                    let outcome = match sort {
                        _ if own_sort != sort => continue,
                        "dedup" => record.read().map(|page| pages.extend(page)),
                        _ => self.absorb_one(sort, rest, record),
                    };
                    unreadable.extend(outcome.err());
                }
            }
        }
        if self.dedup.is_empty() {
            self.dedup = Dedup::restore(pages);
        }
        unreadable
    }

    /// Picks up from stored records, at the time they were taken.
    pub fn restore(plan: Arc<Plan>, records: &[Record], now: Timestamp) -> (Self, Vec<UnreadableRecord>) {
        let mut engine = Self::empty(plan, now);
        let unreadable = engine.absorb(records);
        engine.resume();
        (engine, unreadable)
    }

    /// Sets the timers going, once all records have been taken.
    pub fn resume(&mut self) {
        for key in self.fleet.jobs.keys_where(|job| job.schedule_print == schedule_print(&job.job)) {
            self.arm_job(key);
        }
        for (name, heard) in self.hosts().map(|(name, host)| (name.clone(), host.heard)).collect::<Vec<_>>() {
            self.arm_host(&name, heard + FORGET_AFTER);
        }
        self.pools()
            .map(|pool| pool.key())
            .collect::<Vec<_>>()
            .iter()
            .for_each(|key| self.arm_pool(key, Some(Timestamp::MIN)));
        self.instances()
            .map(|instance| instance.key())
            .collect::<Vec<_>>()
            .iter()
            .for_each(|key| self.arm_instance(key));
        self.vanished.clone().iter().for_each(|(declarer, since)| self.arm_vanished(declarer, *since));
        self.arm_outage_notice();
        self.review_warnings();
    }

    /// No id is given out again, even if the record of the last ones is lost.
    pub fn continue_after(&mut self, job: JobId, run: u64, alert: u64) {
        (self.last_job, self.last_run) = (self.last_job.max(job), self.last_run.max(run));
        self.alerts.last_id = self.alerts.last_id.max(alert);
    }

    fn absorb_one(&mut self, sort: &str, rest: &str, record: &Record) -> Result<(), UnreadableRecord> {
        let bad_key = || record.unreadable("its key is malformed");
        match sort {
            "engine" => {
                if let Some(whole) = record.read::<stored::Whole>()? {
                    self.continue_after(whole.last_job, whole.last_run, whole.last_alert);
                    (self.alerts.now, self.fleet.outages.0, self.vanished) =
                        (whole.now, whole.outages.convert(), whole.vanished);
                }
            }
            "job" => {
                let (id, name) = numbered(rest).ok_or_else(bad_key)?;
                let read = record.read::<stored::Job>();
                let afresh = || stored::Job { heard: self.now(), ..stored::Job::default() };
                let (job, outcome) = read.map_or_else(|cause| (Some(afresh()), Err(cause)), |job| (job, Ok(())));
                self.absorb_job(id, &name.into(), job);
                if let Some(key) = self.fleet.jobs.key_of_id(id)
                    && outcome.is_err()
                {
                    // The next snapshot replaces the record.
                    self.fleet.jobs.edit(key);
                }
                return outcome;
            }
            "run" => {
                let (job, id) = numbered(rest).ok_or_else(bad_key)?;
                let (id, run) = (id.parse().map_err(|_| bad_key())?, record.read::<stored::Run>()?);
                self.continue_after(job, id, 0);
                if let Some(job) = self.fleet.jobs.key_of_id(job).and_then(|key| self.fleet.jobs.touch(key)) {
                    self.open_text -= job.runs.open.text_bytes();
                    job.runs.open.restore(id, run.convert());
                    self.open_text += job.runs.open.text_bytes();
                }
            }
            "alert" => {
                let (kind, subject) = rest.split_once('/').ok_or_else(bad_key)?;
                let ((name, host), problem) = (two_names(subject), record.read::<stored::Problem>()?);
                self.continue_after(JobId(0), 0, problem.as_ref().map_or(0, |problem| problem.id));
                self.alerts.restore(
                    &(name, kind.parse().map_err(|_| bad_key())?, host),
                    problem.map(stored::Problem::restore),
                );
            }
            "host" => self.fleet.hosts.put(rest.into(), record.read::<stored::Host>()?.convert()),
            "pool" => self.fleet.pools.put(two_names(rest), record.read::<stored::Pool>()?.convert()),
            _ => {
                let (application, id) = two_names(rest);
                self.fleet
                    .instances
                    .put((application, id.unwrap_or_default()), record.read::<stored::Instance>()?.convert());
            }
        }
        Ok(())
    }

    fn absorb_job(&mut self, id: JobId, name: &Name, stored: Option<stored::Job>) {
        self.continue_after(id, 0, 0);
        let held = self.fleet.jobs.key_of_id(id).and_then(|key| self.fleet.jobs.get(key));
        // A job that has been renamed has left a record of its old name behind.
        let held = held.filter(|job| stored.is_some() || job.job.name == name).map(|job| job.key);
        let open = held.and_then(|key| self.take_job(key)).map(|(job, _)| job.runs.open).unwrap_or_default();
        let Some(stored) = stored else { return };
        if let Some(namesake) = self.fleet.jobs.key(name) {
            self.take_job(namesake);
        }
        let settings = self.fleet.jobs.resolve(&self.fleet.plan, name, &stored.declared.convert());
        let (mut job, detectors) = stored.restore(id, settings, self.now());
        job.runs.open = open;
        self.insert_job(job, detectors);
    }

    /// How many jobs the next snapshot will hold.
    pub fn dirty_jobs(&self) -> usize {
        self.fleet.jobs.dirty_count()
    }

    /// Some of the jobs that have changed, with their changed runs. A few at a time keep a large checkpoint small in memory.
    pub fn snapshot_jobs(&mut self, most: usize) -> Vec<Record> {
        let mut records = Vec::new();
        for key in self.fleet.jobs.take_dirty(most) {
            let Some(job) = self.fleet.jobs.touch(key) else { continue };
            records.push(Record::new(
                stored::job_key(job.id, &job.job.name),
                Some(stored::Job::of(job, &self.detectors[key.0])),
            ));
            for (id, run) in job.runs.open.take_dirty() {
                records.push(Record::new(stored::run_key(job.id, id), run.map(Convert::<stored::Run>::convert)));
            }
        }
        records
    }

    /// What has changed since the last call, other than what [`Engine::snapshot_jobs`] gives, which is to be stored after it.
    pub fn snapshot(&mut self) -> Vec<Record> {
        let whole = stored::Whole {
            now: self.now(),
            last_job: self.last_job,
            last_run: self.last_run,
            last_alert: self.alerts.last_id,
            outages: self.fleet.outages.0.convert(),
            vanished: self.vanished.clone(),
        };
        let mut records = vec![Record::new("engine".into(), Some(whole))];
        let mut deleted = std::mem::take(&mut self.deleted);
        deleted.sort_unstable();
        deleted.dedup();
        records.extend(deleted.into_iter().filter(|key| !self.is_in_use(key)).map(|key| Record { key, data: None }));
        let fleet = &mut self.fleet;
        for name in fleet.hosts.take_dirty() {
            records.push(Record::new(
                format!("host/{name}"),
                fleet.hosts.get(&name).map(Convert::<stored::Host>::convert),
            ));
        }
        for key in std::mem::take(&mut fleet.pools.dirty) {
            let pool = fleet.pools.get(&key).map(Convert::<stored::Pool>::convert);
            records.push(Record::new(stored::pool_key(&key.0, key.1.as_ref()), pool));
        }
        for key in std::mem::take(&mut fleet.instances.dirty) {
            let instance = fleet.instances.get(&key).map(Convert::<stored::Instance>::convert);
            records.push(Record::new(stored::instance_key(&key.0, &key.1), instance));
        }
        for (name, kind, host) in std::mem::take(&mut self.alerts.dirty) {
            let problem = self.alerts.problem(kind, &name, host.as_ref());
            let problem = problem.map(|problem| stored::Problem::of(&problem.alert, problem.dormant));
            records.push(Record::new(stored::alert_key(kind, &name, host.as_ref()), problem));
        }
        records.extend(self.dedup.take_dirty().map(|(place, page)| Record::new(format!("dedup/{place}"), Some(page))));
        records
    }

    /// A renamed job keeps its runs, and may get its old name back.
    fn is_in_use(&self, record_key: &str) -> bool {
        let Some((sort, (id, rest))) =
            record_key.split_once('/').and_then(|(sort, rest)| Some((sort, numbered(rest)?)))
        else {
            return false;
        };
        let job = self.fleet.jobs.key_of_id(id).and_then(|key| self.fleet.jobs.get(key));
        job.is_some_and(|job| match sort {
            "job" => job.job.name == rest,
            _ => rest.parse().is_ok_and(|run| job.runs.open.get(run).is_some()),
        })
    }
}

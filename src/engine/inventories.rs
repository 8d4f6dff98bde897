//! What instances' inventories, goodbyes and silences do to their jobs and runs.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

use super::alerts::Ending;
use super::declared::Listing;
use super::declaring::has_lost_most;
use super::detect::{halted, host_silent};
use super::instances::{Instance, Liveness};
use super::keys::{InstanceKey, JobKey};
use super::ledger::WHOLE;
use super::parts::Engine;
use super::step::Loss;
use super::timers::Timer;
use crate::model::{Inventory, Kind, ListedJob, Name, Presence};
use crate::time::Timestamp;

/// One deploy may well remove this many, though they are all that there is.
const FEW_JOBS: usize = 3;

/// First due times are left out: they may move with each heartbeat, and only the first counts.
pub fn inventory_print(jobs: &[ListedJob]) -> u64 {
    let said: Vec<_> =
        jobs.iter().map(|job| (&job.name, &job.settings, job.suspended, &job.problem, &job.halted)).collect();
    xxh3_64(&rmp_serde::to_vec(&said).unwrap_or_default())
}

impl Engine {
    pub(super) fn take_inventory(&mut self, inventory: Inventory) {
        let Inventory { application, instance: id, host, presence, exclusive, jobs, sender } = inventory;
        let (key, now) = ((application.clone(), id.clone()), self.now());
        let (heartbeat, source) = match presence {
            Presence::Heartbeat(interval) => (Some(interval), None),
            Presence::Polled(source) => (None, Some(source)),
            Presence::Goodbye => {
                self.fleet.instances.edit(&key).into_iter().for_each(|instance| instance.heard = now);
                self.end_instance(&key, Liveness::Stopped);
                return self.review_application(&application);
            }
        };
        let known = self.fleet.instances.get(&key).map(|instance| instance.liveness);
        // A heartbeat that was overtaken by its goodbye.
        if known == Some(Liveness::Stopped) && heartbeat.is_some() {
            return;
        }
        if known.is_none() {
            if heartbeat.is_some() {
                self.excuse_restart(&application);
            }
            let instances = &self.fleet.instances;
            let replaced: Vec<InstanceKey> = match &source {
                Some(source) => instances.polled_by(source).cloned().collect(),
                None if exclusive => {
                    let gone = instances.gone(&application).filter(|other| other.host == host).map(Instance::key);
                    instances.on_host(host.as_ref(), Some(&application)).cloned().chain(gone).collect()
                }
                None => Vec::new(),
            };
            replaced.iter().for_each(|old| self.end_instance(old, Liveness::Stopped));
            replaced.iter().filter(|old| old.0 != application).for_each(|old| self.hand_over(old, &application));
            let instance = Instance { application: application.clone(), id, started: now, ..Instance::default() };
            self.fleet.instances.put(key.clone(), Some(instance));
        }
        if heartbeat.is_some() {
            self.hear(host.as_ref(), Some(&application), sender, now);
        }
        let print = inventory_print(&jobs);
        let changed = self.fleet.instances.change(&key, |instance| {
            (instance.host, instance.heartbeat, instance.source, instance.sender) = (host, heartbeat, source, sender);
            (instance.heard, instance.liveness) = (now, Liveness::Live);
            std::mem::replace(&mut instance.inventory_print, print) != print
        });
        let Some(is_changed) = changed else { return };
        self.arm_instance(&key);
        self.alerts.resolve(Kind::HostSilent, &application, None);
        let is_back = known != Some(Liveness::Live);
        if is_changed || is_back {
            // Once an instance has ended, all the others' inventories are read again. Most say nothing new.
            let is_news = self.list_jobs(&key, jobs);
            if is_news || is_back || self.vanished.contains_key(&application) {
                self.review_application(&application);
            }
        }
    }

    /// Whether the inventory, whose jobs have this print, would say only that its instance is still alive.
    pub fn is_repeat(&self, inventory: &Inventory, print: u64) -> bool {
        let known = self.fleet.instances.get(&(inventory.application.clone(), inventory.instance.clone()));
        known.is_some_and(|known| {
            known.is_live()
                && known.inventory_print == print
                && known.host == inventory.host
                && known.sender == inventory.sender
                && known.heartbeat.is_some_and(|interval| inventory.presence == Presence::Heartbeat(interval))
        })
    }

    pub(super) fn take_heartbeat(&mut self, key: &InstanceKey) {
        let (now, Some(instance)) = (self.now(), self.fleet.instances.edit(key)) else { return };
        if instance.liveness == Liveness::Stopped {
            return;
        }
        // It may have fallen silent in the instant before this.
        let (was_live, host, sender) = (instance.is_live(), instance.host.clone(), instance.sender);
        instance.heard = now;
        if !was_live {
            self.fleet.instances.change(key, |instance| instance.liveness = Liveness::Live);
        }
        self.hear(host.as_ref(), Some(&key.0), sender, now);
        self.arm_instance(key);
        self.alerts.resolve(Kind::HostSilent, &key.0, None);
        if !was_live {
            self.review_application(&key.0);
        }
    }

    /// True if they are other jobs than it listed before, or one begins anew, halts or goes on.
    fn list_jobs(&mut self, instance_key: &InstanceKey, jobs: Vec<ListedJob>) -> bool {
        let take =
            |instance: &mut Instance| (std::mem::take(&mut instance.jobs), instance.source.clone(), instance.sender);
        let Some((before, source, sender)) = self.fleet.instances.change(instance_key, take) else { return false };
        let mut is_news = false;
        let (application, now, mut listed) = (&instance_key.0, self.now(), BTreeMap::new());
        let mut halts = BTreeMap::new();
        for ListedJob { name, settings, first_due, suspended, problem, halted } in jobs {
            let name = self.fleet.jobs.name_within(application, &name);
            halts.extend(halted.map(|why| (name.clone(), why)));
            if source.as_ref() == Some(application) {
                self.drop_forerunner(application, &name);
            }
            let Some(key) = self.find_or_add(&name) else { continue };
            // A poll does not see a task's zone, for one.
            let is_outranked =
                source.is_some() && self.fleet.instances.beating(application).any(|it| it.jobs.contains_key(&name));
            self.declare(key, |declared| {
                if !is_outranked {
                    declared.listed = Some(Listing { settings, suspended, problem }.into());
                }
                declared.application = Some(application.clone());
                declared.vanished &= declared.file.is_some();
            });
            let Some(job) = self.fleet.jobs.touch(key) else { continue };
            (job.source, job.sender) = (job.source.take().or(source.clone()), sender);
            let is_begun_anew = job.owed_from() >= now;
            is_news |= is_begun_anew;
            listed
                .insert(name.clone(), if is_begun_anew { first_due } else { *before.get(&name).unwrap_or(&first_due) });
        }
        is_news |= listed != before;
        self.fleet.instances.change(instance_key, |instance| {
            is_news |= instance.halted != halts;
            (instance.jobs, instance.halted) = (listed, halts);
        });
        is_news
    }

    /// Retires the jobs that its live instances no longer list. With none alive, it is merely down.
    fn review_application(&mut self, application: &Name) {
        let is_alive = self.fleet.instances.live(application).next().is_some();
        let mut gone: Vec<&Instance> = self.fleet.instances.gone(application).collect();
        gone.sort_by_key(|instance| instance.heard);
        gone.truncate(gone.len().saturating_sub((!is_alive).into()));
        gone.into_iter()
            .map(Instance::key)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|key| self.fleet.instances.remove(key));
        let (keys, mut unlisted) = (self.fleet.instances.jobs_of(application).collect::<Vec<_>>(), Vec::new());
        for key in &keys {
            self.tell(*key, |_, job, findings| halted::judge(job, findings));
        }
        if !is_alive {
            return;
        }
        for key in &keys {
            let Some(job) = self.fleet.jobs.get(*key) else { continue };
            // An instance that gave no first due time owes its runs already.
            match self.fleet.instances.listing(application, &job.job.name) {
                Some(first_due) => first_due.into_iter().for_each(|first| self.postpone(*key, first)),
                None => unlisted.push(*key),
            }
        }
        // An instance sends its list only when that is whole, so only the loss of everything looks like a mistake.
        let is_in_doubt = match self.fleet.instances.beating(application).next() {
            Some(_) => unlisted.len() == keys.len() && keys.len() > FEW_JOBS,
            None => has_lost_most(unlisted.len(), keys.len()),
        };
        for key in unlisted {
            if is_in_doubt && self.fleet.jobs.get(key).is_some_and(|job| !job.is_configured()) {
                self.vanish(key, application);
            } else {
                self.unlist(key);
            }
        }
        self.review_vanished(application);
    }

    /// Between a goodbye and the next start, a frequent job owes nothing: its next run makes up for it.
    fn excuse_restart(&mut self, application: &Name) {
        let (now, instances) = (self.now(), &self.fleet.instances);
        let has_said_goodbye = instances.gone(application).any(|last| last.liveness == Liveness::Stopped);
        if !has_said_goodbye || instances.beating(application).next().is_some() {
            return;
        }
        for key in instances.jobs_of(application).collect::<Vec<_>>() {
            let Some(job) = self.fleet.jobs.edit(key) else { continue };
            let is_frequent = job.job.cron().is_some() && job.usual.is_frequent();
            if is_frequent && job.ledger.excuse_restart(now) {
                self.pass_unobserved(key, WHOLE, now);
                self.arm_job(key);
            }
        }
    }

    fn postpone(&mut self, key: JobKey, first: Timestamp) {
        let now = self.now();
        if first >= now
            && let Some(job) = self.fleet.jobs.edit(key)
        {
            job.ledger.postpone(&job.job, first, now);
            self.arm_job(key);
        }
    }

    /// What its events said of it came from the same instances.
    fn unlist(&mut self, key: JobKey) {
        self.declare(key, |declared| {
            (declared.listed, declared.reported) = (None, None);
            declared.vanished &= declared.file.is_some();
        });
    }

    /// Its open runs are lost, and its pools and its clock are no longer of interest.
    fn end_instance(&mut self, key: &InstanceKey, liveness: Liveness) {
        let before = self.fleet.instances.change(key, |instance| std::mem::replace(&mut instance.liveness, liveness));
        let (Some(instance), Some(Liveness::Live)) = (self.fleet.instances.get(key), before) else { return };
        let (print, host, heard, sender) = (instance.print(), instance.host.clone(), instance.heard, instance.sender);
        let last_alive = if instance.heartbeat.is_some() { heard } else { self.alerts.now };
        for job_key in self.fleet.instances.jobs_of(&key.0).collect::<Vec<_>>() {
            let open = self.fleet.jobs.get(job_key).into_iter().flat_map(|job| job.runs.open.of_instance(print));
            for (id, host) in
                open.filter(|run| run.ended.is_none()).map(|run| (run.id, run.host.clone())).collect::<Vec<_>>()
            {
                self.lose_run(job_key, id, Loss::InstanceGone, last_alive);
                self.arm_for(job_key, host.as_ref());
            }
        }
        // A rollback leaves the older instances, whose settings then hold again.
        self.fleet.instances.forget_prints(&key.0);
        let has_left_host =
            host.is_some() && !sender.is_guest && self.fleet.instances.on_host(host.as_ref(), None).next().is_none();
        // A limited token's instance takes only its own application's pools with it.
        let is_own = |job| self.fleet.jobs.get(job).is_some_and(|job| job.application() == Some(&key.0));
        let may_end = |pool: &Name| !sender.is_limited || self.fleet.pools.members(pool).any(is_own);
        let left_behind = host.iter().filter(|_| has_left_host).flat_map(|host| self.fleet.pools.on_host(host));
        let pools = self.fleet.pools.in_instance(print).chain(left_behind.filter(|(name, _)| may_end(name)));
        pools.cloned().collect::<Vec<_>>().iter().for_each(|pool| self.forget_pool(pool));
        if let (Some(host), true) = (&host, has_left_host) {
            self.alerts.end(Kind::ClockSkew, host, Some(host), Ending::Dismissed);
        }
    }

    /// It cannot have been heard while tickwatch was away.
    fn silent_from(&self, instance: &Instance) -> Option<Timestamp> {
        let heard = instance.heard.max(self.fleet.outages.back_since().unwrap_or(Timestamp::MIN));
        if instance.is_live() { Some(heard + instance.patience()?) } else { None }
    }

    pub(super) fn arm_instance(&mut self, key: &InstanceKey) {
        let deadline = self.fleet.instances.get(key).and_then(|instance| self.silent_from(instance));
        if let Some(instance) = self.fleet.instances.touch(key) {
            self.timers.arm(&mut instance.armed, deadline, || Timer::Instance(key.clone().into()));
        }
    }

    pub(super) fn wake_instance(&mut self, key: &InstanceKey, time: Timestamp) {
        if !self.fleet.instances.touch(key).is_some_and(|instance| instance.armed.goes_off(time)) {
            return;
        }
        if self
            .fleet
            .instances
            .get(key)
            .and_then(|instance| self.silent_from(instance))
            .is_none_or(|silent| silent > time)
        {
            return self.arm_instance(key);
        }
        self.end_instance(key, Liveness::Silent);
        self.review_application(&key.0);
        if self.fleet.instances.live(&key.0).next().is_none() {
            host_silent::judge_application(&self.fleet, &key.0, &mut self.alerts);
        }
    }

    /// Nobody speaks for the instance any more. If it was its application's last, the jobs retire.
    pub(super) fn withdraw_instance(&mut self, key: &InstanceKey) {
        self.end_instance(key, Liveness::Stopped);
        self.fleet.instances.remove(key.clone());
        if self.fleet.instances.live(&key.0).next().is_some() {
            return self.review_application(&key.0);
        }
        self.fleet.instances.jobs_of(&key.0).collect::<Vec<_>>().into_iter().for_each(|job| self.unlist(job));
        self.alerts.end(Kind::HostSilent, &key.0, None, Ending::Retired);
        self.review_vanished(&key.0);
    }

    /// An application that is down and has no job left is forgotten.
    pub(super) fn forget_if_unused(&mut self, application: &Name) {
        let instances = &self.fleet.instances;
        if instances.live(application).next().is_none() && instances.jobs_of(application).next().is_none() {
            let keys: Vec<InstanceKey> = instances.of(application).map(Instance::key).collect();
            keys.iter().for_each(|key| self.withdraw_instance(key));
        }
    }

    /// Forgets the applications that have been gone since before `before`.
    pub(super) fn expire_instances(&mut self, before: Timestamp) {
        let expired = self.fleet.instances.iter().filter(|instance| !instance.is_live() && instance.heard < before);
        expired.map(Instance::key).collect::<Vec<_>>().iter().for_each(|key| self.withdraw_instance(key));
    }
}

//! Keeps track of the hosts and pools that jobs run on.

use super::alerts::Ending;
use super::detect::pool_saturated;
use super::hosts::{FORGET_AFTER, Host};
use super::instances::instance_print;
use super::keys::{JobKey, PoolKey};
use super::parts::Engine;
use super::pools::{Pool, Sample};
use super::room::Dropped;
use super::timers::Timer;
use crate::model::{Holder, Kind, Name, Plan, PoolSample, Run, Sender};
use crate::time::Timestamp;

fn declared_size(plan: &Plan, pool: &Name) -> Option<u32> {
    plan.pools.get(pool)?.size.map(u32::from)
}

impl Engine {
    /// `speaker` is the job, pool or application that has reported from the host.
    pub(super) fn hear(&mut self, name: Option<&Name>, speaker: Option<&Name>, sender: Sender, time: Timestamp) {
        let Some(name) = name else { return };
        if sender.is_guest {
            return self.room.count(Dropped::ForeignHost, 1);
        }
        if self.fleet.hosts.get(name).is_none() {
            self.surplus_hosts().iter().for_each(|oldest| self.forget_host(oldest));
            self.fleet.hosts.put(name.clone(), Some(Host { since: time, heard: time, ..Host::default() }));
            self.arm_host(name, time + FORGET_AFTER);
        }
        let Some(host) = self.fleet.hosts.edit(name) else { return };
        host.heard = host.heard.max(time);
        if host.owner.is_none() {
            host.owner = speaker.cloned();
        }
        if !host.missing.is_empty() {
            host.missing.clear();
            self.alerts.resolve(Kind::HostSilent, name, Some(name));
        }
    }

    pub(super) fn arm_host(&mut self, name: &Name, deadline: Timestamp) {
        if let Some(host) = self.fleet.hosts.touch(name) {
            self.timers.arm(&mut host.armed, Some(deadline), || Timer::Host(name.clone().into()));
        }
    }

    pub(super) fn wake_host(&mut self, name: &Name, time: Timestamp) {
        let Some(host) = self.fleet.hosts.touch(name) else { return };
        let (deadline, now) = (host.heard + FORGET_AFTER, self.alerts.now);
        if !host.armed.goes_off(time) {
            return;
        }
        if deadline > now {
            self.arm_host(name, deadline);
        } else if self.fleet.plan.listed_hosts.contains(name) {
            self.arm_host(name, now + FORGET_AFTER);
        } else {
            self.forget_host(name);
        }
    }

    fn forget_host(&mut self, name: &Name) {
        if let Some(host) = self.fleet.hosts.edit(name) {
            self.timers.disarm(host.armed, Timer::Host(name.clone().into()));
        }
        self.fleet.hosts.put(name.clone(), None);
        self.alerts
            .dismiss_where(name, |alert| alert.subject.job.is_none() && alert.subject.host.as_ref() == Some(name));
    }

    fn add_pool(&mut self, key: &PoolKey, since: Timestamp) {
        if self.fleet.pools.get(key).is_none() {
            self.surplus_pools().iter().for_each(|surplus| self.forget_pool(surplus));
            self.fleet
                .pools
                .put(key.clone(), Some(Pool { name: key.0.clone(), host: key.1.clone(), since, ..Pool::default() }));
        }
    }

    pub(super) fn take_thread(&mut self, key: JobKey, run: &Run, since: Timestamp) {
        let Some(job) = self.fleet.jobs.get(key).map(|job| &job.job) else { return };
        let (Some(name), false) = (&job.rules.pool, run.manual) else { return };
        let (pool_key, holder) = ((name.clone(), run.host.clone()), Holder { job: job.name.clone(), since });
        self.add_pool(&pool_key, since);
        let Some(pool) = self.fleet.pools.edit(&pool_key) else { return };
        if pool.sample.is_none() || pool.size.is_none() {
            pool.size = declared_size(&self.fleet.plan, &pool_key.0);
        }
        pool.take(run.id, holder);
        self.thread_changed_hands(&pool_key, since);
    }

    pub(super) fn free_thread(&mut self, key: JobKey, run: &Run, time: Timestamp) {
        let Some(name) = self.fleet.jobs.get(key).and_then(|job| job.job.rules.pool.as_ref()) else { return };
        let pool_key = (name.clone(), run.host.clone());
        if let Some(pool) = self.fleet.pools.edit(&pool_key) {
            pool.free(run.id, time);
            self.thread_changed_hands(&pool_key, time);
        }
    }

    fn thread_changed_hands(&mut self, key: &PoolKey, time: Timestamp) {
        let Some(pool) = self.fleet.pools.edit(key) else { return };
        pool.heard = pool.heard.max(time);
        pool_saturated::thread_changed_hands(pool, &mut self.alerts);
        self.arm_pool(key, None);
    }

    /// `at` is the sample's own time, and `heard` that by our clock.
    pub(super) fn take_sample(&mut self, sample: PoolSample, at: Timestamp, heard: Timestamp) {
        let PoolSample { active, queued, rejected, .. } = sample;
        let key = (sample.pool, sample.host);
        self.add_pool(&key, heard);
        let Some(pool) = self.fleet.pools.edit(&key) else { return };
        if pool.sample.is_some_and(|last| last.at > at) {
            return;
        }
        let pressed_before = if pool.is_sampled(at) { pool.pressed_since } else { None };
        let before = pool.sample.replace(Sample { at, active, queued, rejected });
        pool.size = sample.size.or(declared_size(&self.fleet.plan, &key.0));
        pool.heard = pool.heard.max(heard);
        let is_pressed = pool.size.is_some_and(|size| active >= size) && queued != Some(0);
        pool.pressed_since = is_pressed.then(|| pressed_before.unwrap_or(at));
        self.fleet.pools.set_instance(&key, instance_print(sample.reporter.as_deref()));

        let Some(pool) = self.fleet.pools.get(&key) else { return };
        let deadline = pool_saturated::sampled(&self.fleet, pool, before, &mut self.alerts);
        self.arm_pool(&key, deadline);
    }

    pub(super) fn arm_pool(&mut self, key: &PoolKey, deadline: Option<Timestamp>) {
        let Some(pool) = self.fleet.pools.touch(key) else { return };
        let deadline = deadline.unwrap_or(Timestamp::MAX).min(pool.heard + FORGET_AFTER);
        self.timers.arm(&mut pool.armed, Some(deadline), || Timer::Pool(key.clone().into()));
    }

    pub(super) fn wake_pool(&mut self, key: &PoolKey, time: Timestamp) {
        if !self.fleet.pools.touch(key).is_some_and(|pool| pool.armed.goes_off(time)) {
            return;
        }
        let (Some(pool), now) = (self.fleet.pools.get(key), self.now()) else { return };
        if pool.heard + FORGET_AFTER <= now {
            return self.forget_pool(key);
        }
        let is_worth_judging = pool.is_sampled(now) && !pool_saturated::is_open(pool, &self.alerts);
        let deadline =
            if is_worth_judging { pool_saturated::judge_samples(&self.fleet, pool, &mut self.alerts) } else { None };
        self.arm_pool(key, deadline);
    }

    pub(super) fn forget_pool(&mut self, key: &PoolKey) {
        if let Some(pool) = self.fleet.pools.edit(key) {
            self.timers.disarm(pool.armed, Timer::Pool(key.clone().into()));
        }
        self.fleet.pools.put(key.clone(), None);
        self.alerts.end(Kind::PoolSaturated, &key.0, key.1.as_ref(), Ending::Dismissed);
    }
}

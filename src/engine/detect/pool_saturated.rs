//! `pool_saturated`: work waits because every thread is held. A busy pool that delays nobody is healthy.

use crate::engine::Engine;
use crate::engine::hosts::FORGET_AFTER;
use crate::engine::intake::Arrival;
use crate::engine::jobs::JobKey;
use crate::engine::pools::{SAME_INSTANT, Sample, Site, SiteKey};
use crate::engine::timers::{Armed, Timer};
use crate::engine::watched::Watched;
use crate::model::kinds::{PoolFull, PoolRejecting};
use crate::model::{Context, Finding, Holder, Kind, Name, Plan, PoolSample, Run, Subject};
use crate::time::{Span, Timestamp};

/// Once its samples are older than this, a pool is judged by its runs.
const SAMPLE_LIFE: Span = Span::from_mins(5);

fn patience(plan: &Plan, pool: &Name) -> Span {
    plan.pools.get(pool).and_then(|settings| settings.patience).unwrap_or(Span::MINUTE)
}

fn declared_size(plan: &Plan, pool: &Name) -> Option<u32> {
    plan.pools.get(pool)?.size.map(u32::from)
}

fn is_sampled(site: &Site, now: Timestamp) -> bool {
    site.sample.is_some_and(|sample| now - sample.at <= SAMPLE_LIFE)
}

/// The job's first fire time after `after` that no run has answered. A job that is running waits for nobody.
fn awaited(watched: &Watched, after: Timestamp) -> Option<Timestamp> {
    let lane = watched.state.ledger.lanes.first().filter(|_| watched.open_runs().is_empty())?;
    match watched.job.period() {
        Some(period) => Some(lane.due(&watched.job, &[]).filter(|due| *due > after).unwrap_or(after + period)),
        None => {
            let answered =
                watched.state.ledger.lanes.iter().flat_map(|lane| [lane.reached, lane.last_locked]).flatten();
            watched.job.fire_after(answered.fold(after.max(watched.owed_from() - Span::MILLISECOND), Timestamp::max))
        }
    }
}

/// The next fire time for which the job may wait for a thread, and when that wait is too long.
pub fn deadline(watched: &Watched, plan: &Plan) -> Option<(Timestamp, Timestamp)> {
    let pool = watched.job.rules.pool.as_ref()?;
    let fire = awaited(watched, watched.state.pool_checked)?;
    Some((fire, fire + patience(plan, pool)))
}

impl Engine {
    pub(in crate::engine) fn take_thread(&mut self, key: JobKey, run: &Run, since: Timestamp) {
        let Some(job) = self.jobs.get(key).map(|watched| &watched.job) else { return };
        let Some(pool) = job.rules.pool.clone().filter(|_| !run.manual) else { return };
        let (name, site_key) = (job.name.clone(), (pool, run.host.clone()));
        let Some(site) = self.pools.find_or_add(&site_key) else { return };
        site.size = site.size.filter(|_| site.sample.is_some()).or(declared_size(&self.plan, &site.pool));
        site.take(run.id, Holder { job: name, since });
        self.thread_changed_hands(&site_key, since);
    }

    pub(in crate::engine) fn free_thread(&mut self, key: SiteKey, run: u64, time: Timestamp) {
        if let Some(site) = self.pools.edit(&key) {
            site.free(run, time);
            self.thread_changed_hands(&key, time);
        }
    }

    fn thread_changed_hands(&mut self, key: &SiteKey, time: Timestamp) {
        let Some(site) = self.pools.edit(key) else { return };
        site.heard = site.heard.max(time);
        if !is_sampled(site, self.alerts.now) {
            self.alerts.resolve(Kind::PoolSaturated, &key.0, key.1.as_ref());
        }
        self.arm_pool(key, None);
    }

    /// The job's run for `fire` has not started within its pool's patience.
    pub(in crate::engine) fn check_starved(&mut self, key: JobKey, fire: Timestamp) {
        let now = self.now();
        let Some(watched) = self.jobs.edit(key) else { return };
        let Some(pool) = watched.job.rules.pool.clone() else { return };
        // After a long gap, fire times that are already past their wait are not gone through one by one.
        watched.state.pool_checked = fire.max(now - patience(&self.plan, &pool));
        if watched.job.is_excused(fire) || self.meta.gaps.hiding(watched, fire).is_some() {
            return;
        }
        let (name, mut sampled) = (watched.job.name.clone(), Vec::new());
        for site in self.pools.sites_for(&pool, watched.last_host(), fire - Span::MINUTE) {
            if is_sampled(site, now) {
                sampled.push(site.key());
            } else if let Some(holders) = site.blockers(&name, fire, now)
                && self.alerts.get(Kind::PoolSaturated, &pool, site.host.as_ref()).is_none()
            {
                let since = holders.iter().map(|holder| holder.since).max().unwrap_or(fire);
                let (size, waiting) = (holders.len() as u32, Some(Holder { job: name.clone(), since: fire }));
                let finding =
                    Finding::PoolFull(PoolFull { size, since, queued: None, holders, waiting, waited: now - fire });
                self.alerts.raise(subject(site), finding, watched.context(Some(fire), None));
            }
        }
        sampled.iter().for_each(|site| self.judge_samples(site));
    }

    pub(in crate::engine) fn take_sample(&mut self, sample: PoolSample, arrival: Arrival) {
        let (time, reading) = arrival.read(sample.at, sample.sent_at, &self.plan.zone);
        self.hear(sample.host.as_ref(), arrival.timed(time));
        if let Some(reading) = reading {
            self.read_clock(sample.host.as_ref(), None, reading);
        }
        let key = (sample.pool, sample.host);
        let at = time.min(arrival.now);
        let Some(site) = self.pools.find_or_add(&key).filter(|site| site.sample.is_none_or(|last| last.at <= at))
        else {
            return;
        };
        let PoolSample { active, queued, rejected, .. } = sample;
        let continues = is_sampled(site, at);
        let before = site.sample.replace(Sample { at, active, queued, rejected });
        site.size = sample.size.or(declared_size(&self.plan, &key.0));
        site.heard = site.heard.max(arrival.timed(time));
        let pressed = site.size.is_some_and(|size| active >= size) && queued != Some(0);
        site.pressed_since = pressed.then(|| site.pressed_since.filter(|_| continues).unwrap_or(at));

        // A total that falls is a restart.
        let rise =
            rejected.zip(before.and_then(|before| before.rejected)).map(|(now, before)| now.saturating_sub(before));
        match rise.filter(|rise| *rise > 0) {
            Some(count) => {
                let finding = Finding::PoolRejecting(PoolRejecting { count, size: site.size });
                self.alerts.raise(subject(site), finding, Context::in_zone(self.plan.zone.clone()));
                self.arm_pool(&key, None);
            }
            None => self.judge_samples(&key),
        }
    }

    fn judge_samples(&mut self, key: &SiteKey) {
        let now = self.now();
        let Some((site, sample)) = self.pools.get(key).and_then(|site| Some((site, site.sample?))) else { return };
        let Some((since, waiting)) = self.pressure(site, sample) else {
            self.alerts.resolve(Kind::PoolSaturated, &key.0, key.1.as_ref());
            return self.arm_pool(key, None);
        };
        let waiting_since = waiting.map_or(since, |(_, fire)| fire.max(since));
        let deadline = waiting_since + patience(&self.plan, &key.0);
        // One sample is a moment, not a stretch.
        let shown = sample.at > since || deadline == since;
        if deadline <= now && shown && self.alerts.get(Kind::PoolSaturated, &key.0, key.1.as_ref()).is_none() {
            let finding = Finding::PoolFull(PoolFull {
                size: site.size.unwrap_or(sample.active),
                since,
                queued: sample.queued,
                holders: site.holders(),
                waiting: waiting.map(|(watched, fire)| Holder { job: watched.job.name.clone(), since: fire }),
                waited: now - waiting.map_or(since, |(_, fire)| fire),
            });
            let context = waiting
                .map_or_else(|| Context::in_zone(self.plan.zone.clone()), |(job, fire)| job.context(Some(fire), None));
            self.alerts.raise(subject(site), finding, context);
        }
        self.arm_pool(key, Some(deadline).filter(|deadline| *deadline > now));
    }

    /// Since when the pool has been full, and who waits, if anything does.
    fn pressure(&self, site: &Site, sample: Sample) -> Option<(Timestamp, Option<(&Watched, Timestamp)>)> {
        let since = site.pressed_since?;
        let mut members = self.pools.members(&site.pool).filter_map(|key| self.jobs.get(key)).peekable();
        let has_members = members.peek().is_some();
        let overdue = members.filter_map(|watched| {
            let fire = awaited(watched, since - Span::MINUTE)?;
            (fire + SAME_INSTANT.min(patience(&self.plan, &site.pool)) <= self.now() && !watched.job.is_excused(fire))
                .then_some((watched, fire))
        });
        let longest = overdue.min_by_key(|(watched, fire)| (*fire, &watched.job.name));
        match sample.queued {
            Some(_) => Some((since, longest.filter(|(_, fire)| *fire <= since + SAME_INSTANT))),
            None => (longest.is_some() || !has_members).then_some((since, longest)),
        }
    }

    pub(in crate::engine) fn arm_pool(&mut self, key: &SiteKey, deadline: Option<Timestamp>) {
        let Some(site) = self.pools.edit(key) else { return };
        let forget = site.heard + FORGET_AFTER;
        let deadline = deadline.map_or(forget, |deadline| deadline.min(forget));
        self.timers.arm(&mut site.armed, Some(deadline), || Timer::Pool(key.clone().into()));
    }

    pub(in crate::engine) fn wake_pool(&mut self, key: &SiteKey) {
        let now = self.now();
        let Some(site) = self.pools.edit(key) else { return };
        site.armed = Armed::default();
        if site.heard + FORGET_AFTER <= now {
            self.pools.put(key.clone(), None);
            self.alerts.resolve(Kind::PoolSaturated, &key.0, key.1.as_ref());
        } else if is_sampled(site, now) && self.alerts.get(Kind::PoolSaturated, &key.0, key.1.as_ref()).is_none() {
            self.judge_samples(key);
        } else {
            self.arm_pool(key, None);
        }
    }
}

fn subject(site: &Site) -> Subject {
    Subject { pool: Some(site.pool.clone()), host: site.host.clone(), ..Subject::default() }
}

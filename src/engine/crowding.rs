//! Makes room at a limit, at the cost of whoever filled it, and says who that is.

use std::cmp::Reverse;
use std::hash::Hash;

use foldhash::HashMap;
use strum::VariantArray;

use super::job::JobState;
use super::parts::Engine;
use super::room::Dropped;
use super::timers::Timer;
use crate::model::kinds::{Crowded, Limit};
use crate::model::{Finding, Kind, Name, Status, Subject, limits};
use crate::time::{Span, Timestamp};

/// A smaller family is no flood.
const CROWD: usize = 100;
/// So many are chosen at once, so that a flood does not sort them all for each name.
const CHOSEN: usize = 500;
/// A host or a pool that has been heard across this is no passing pod.
const LASTING: Span = Span::from_mins(30);
/// A job with more has a record. One run may take this many attempts.
const FEW_RUNS: u64 = 3;
/// A warning ends once its limit has cost nothing for this long.
const QUIET: Span = Span::DAY;

/// A job, a host or a pool that could make way.
struct Tenant<'a, K> {
    key: K,
    /// The job, pool or application that brought it.
    owner: &'a Name,
    token: Option<u16>,
    is_lasting: bool,
    heard: Timestamp,
}

fn tally<T: Hash + Eq>(items: impl Iterator<Item = T>) -> HashMap<T, usize> {
    let mut counts = HashMap::default();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

/// Those that go first: the short-lived of a flood, then by the size of their sender's share and of their family's.
fn choose<K: Ord + Clone>(tenants: &[Tenant<K>], limit: Limit, at: Timestamp) -> Option<(Vec<K>, Crowded)> {
    let senders = tally(tenants.iter().map(|it| it.token));
    let families = tally(tenants.iter().map(|it| (it.token, limits::family(it.owner))));
    let family_size = |it: &Tenant<K>| families[&(it.token, limits::family(it.owner))];
    let mut ranked: Vec<_> = (tenants.iter().enumerate())
        .map(|(index, it)| {
            let crowd = Some(family_size(it)).filter(|size| *size >= CROWD);
            let is_spared = it.is_lasting || crowd.is_none();
            (is_spared, Reverse((senders[&it.token], crowd)), it.is_lasting, it.heard, &it.key, index)
        })
        .collect();
    if ranked.len() > CHOSEN {
        ranked.select_nth_unstable(CHOSEN);
        ranked.truncate(CHOSEN);
    }
    ranked.sort_unstable();
    let &(is_spared, .., index) = ranked.first()?;
    let first = &tenants[index];
    let crowded =
        Crowded { limit, culprit: first.owner.clone(), count: family_size(first) as u32, token: first.token, at };
    Some((ranked.iter().filter(|it| it.0 == is_spared).map(|it| it.4.clone()).collect(), crowded))
}

fn may_make_way(job: &JobState, now: Timestamp) -> bool {
    let runs: u64 = Status::FINAL.into_iter().map(|status| job.totals.runs(status)).sum();
    !job.declared.by_anyone() && !job.declared.paused && runs <= FEW_RUNS && job.heard < now
}

fn subject_name(limit: Limit) -> Name {
    format!("limit on {limit}").into()
}

impl Engine {
    /// Whether the limit on jobs is reached, and names like this one have had their share. `coming` are on their way.
    pub fn is_crowding(&self, name: &str, coming: usize, coming_alike: usize) -> bool {
        self.fleet.jobs.len() + coming >= limits::JOBS && self.family_size(name) + coming_alike >= limits::FAMILY_JOBS
    }

    pub fn family_size(&self, name: &str) -> usize {
        self.fleet.jobs.family_size(name)
    }

    /// False if there is none. A sender has been told that its job is taken, so the spare places are used too.
    pub(super) fn make_room_for_job(&mut self, name: &str) -> bool {
        // Two, so that the spare places come free again.
        for _ in 0..2 {
            if self.fleet.jobs.len() >= limits::JOBS && !self.is_crowding(name, 0, 0) {
                self.forget_a_job();
            }
        }
        let has_room = self.fleet.jobs.len() < limits::JOBS + limits::SPARE_JOBS;
        self.room.count(Dropped::JobLimit, (!has_room).into());
        has_room
    }

    /// A log cannot be refused, so what a request would be refused for is dropped here.
    pub(super) fn turns_away(&mut self, name: &Name) -> bool {
        let is_crowding = self.is_crowding(name, 0, 0);
        if is_crowding {
            self.room.count(Dropped::JobLimit, 1);
            let (culprit, count) = (name.clone(), self.family_size(name) as u32);
            self.warn_of(Crowded { limit: Limit::Jobs, culprit, count, token: None, at: self.now() });
        }
        is_crowding
    }

    fn forget_a_job(&mut self) {
        let now = self.now();
        if self.room.leaving.is_empty() && self.room.searched_in_vain.is_none_or(|at| (now - at).abs() >= Span::SECOND)
        {
            let idle = self.fleet.jobs.iter().filter(|job| may_make_way(job, now));
            let tenants = idle.map(|job| Tenant {
                key: job.id,
                owner: &job.job.name,
                token: job.sender.token,
                is_lasting: !job.runs.open.is_empty(),
                heard: job.heard,
            });
            if let Some((ids, crowded)) = choose(&tenants.collect::<Vec<_>>(), Limit::Jobs, now) {
                self.room.leaving = ids.into_iter().rev().collect();
                self.warn_of(crowded);
            }
            self.room.searched_in_vain = (self.room.leaving.len() < CROWD).then_some(now);
        }
        while let Some(id) = self.room.leaving.pop() {
            if let Some(key) = self.job_by_id(id).filter(|job| may_make_way(job, now)).map(|job| job.key) {
                self.room.count(Dropped::JobForgotten, 1);
                return self.remove_job(key);
            }
        }
    }

    /// The hosts to forget before another is added. Those that the config lists are beside the limit.
    pub(super) fn surplus_hosts(&mut self) -> Vec<Name> {
        let listed = &self.fleet.plan.listed_hosts;
        if self.fleet.hosts.len() < limits::HOSTS + listed.len() {
            return Vec::new();
        }
        let tenants = self.hosts().filter(|(name, _)| !listed.contains(*name)).map(|(name, host)| {
            let owner = host.owner.as_ref().unwrap_or(name);
            let is_lasting =
                host.heard - host.since >= LASTING || self.alert(Kind::HostSilent, name, Some(name)).is_some();
            Tenant {
                key: name.clone(),
                owner,
                token: self.job(owner).and_then(|job| job.sender.token),
                is_lasting,
                heard: host.heard,
            }
        });
        let chosen = choose(&tenants.collect::<Vec<_>>(), Limit::Hosts, self.now());
        self.account_for(chosen, Dropped::HostForgotten)
    }

    pub(super) fn surplus_pools(&mut self) -> Vec<(Name, Option<Name>)> {
        if self.fleet.pools.len() < limits::POOLS {
            return Vec::new();
        }
        let tenants = self.pools().map(|pool| {
            let is_listed = self.fleet.plan.pools.contains_key(&pool.name)
                && pool.host.as_ref().is_none_or(|host| self.fleet.plan.listed_hosts.contains(host));
            let is_lasting = is_listed
                || pool.heard - pool.since >= LASTING
                || self.alert(Kind::PoolSaturated, &pool.name, pool.host.as_ref()).is_some();
            Tenant { key: pool.key(), owner: &pool.name, token: None, is_lasting, heard: pool.heard }
        });
        let chosen = choose(&tenants.collect::<Vec<_>>(), Limit::Pools, self.now());
        self.account_for(chosen, Dropped::PoolForgotten)
    }

    fn account_for<K>(&mut self, chosen: Option<(Vec<K>, Crowded)>, reason: Dropped) -> Vec<K> {
        let Some((keys, crowded)) = chosen else { return Vec::new() };
        self.room.count(reason, keys.len());
        self.warn_of(crowded);
        keys
    }

    fn warning(&self, limit: Limit) -> Option<&Crowded> {
        match &self.alert(Kind::MonitorFault, &subject_name(limit), None)?.finding {
            Finding::Crowded(crowded) => Some(crowded),
            _ => None,
        }
    }

    /// Whether the warning is fresh enough to be left as it is.
    pub fn has_warned_of(&self, limit: Limit) -> bool {
        self.warning(limit).is_some_and(|told| (self.now() - told.at).abs() < Span::HOUR)
    }

    pub(super) fn warn_of(&mut self, crowded: Crowded) {
        if !self.has_warned_of(crowded.limit) {
            self.alerts.raise(Subject::source(&subject_name(crowded.limit)), crowded, self.fleet.context());
            self.review_warnings();
        }
    }

    pub(super) fn review_warnings(&mut self) {
        for limit in Limit::VARIANTS {
            let Some(end) = self.warning(*limit).map(|told| told.at + QUIET) else { continue };
            if end <= self.now() {
                self.alerts.resolve(Kind::MonitorFault, &subject_name(*limit), None);
            } else {
                self.timers.arm(&mut self.room.armed, Some(end), || Timer::Crowded);
            }
        }
    }

    /// Since this engine was loaded.
    pub fn dropped(&self) -> impl Iterator<Item = (&'static str, u64)> {
        Dropped::VARIANTS.iter().map(Into::into).zip(self.room.dropped)
    }
}

//! A copy of everything that a scrape shows, taken so that the engine is not held while it is written out.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::config::Config;
use crate::engine::{Engine, JobState};
use crate::model::{JobSettings, Kind, Name, Severity, Status, Subject};
use crate::monitor::{Deliveries, Monitor, SourceStatus};
use crate::schedule::Zone;
use crate::time::{Span, Timestamp};
use crate::turn::Core;

pub const QUANTILES: [f64; 3] = [0.5, 0.95, 0.99];

pub struct JobFigures {
    pub name: Name,
    pub rules: Arc<JobSettings>,
    pub schedule: Name,
    pub zone: Zone,
    /// In the order of [`Status::FINAL`].
    pub runs: [u64; 6],
    pub expected: u64,
    pub missed: u64,
    pub unobserved: u64,
    pub measured: u64,
    pub total_duration: Span,
    pub quantiles: Option<[Span; 3]>,
    pub last_duration: Option<Span>,
    pub baseline: Option<Span>,
    pub slow_limit: Option<Span>,
    pub start_delay: Option<Span>,
    pub last_success: Option<Timestamp>,
    pub next_run: Option<Timestamp>,
    pub failures: u32,
    pub running: usize,
}

pub struct PoolFigures {
    pub pool: Name,
    pub host: Name,
    pub size: Option<u32>,
    pub active: u32,
    pub queued: Option<u32>,
}

pub struct Figures {
    pub config: Arc<Config>,
    pub jobs: Vec<JobFigures>,
    /// Each host, when it was last heard, and its clock less ours.
    pub hosts: Vec<(Name, Timestamp, Option<Span>)>,
    pub pools: Vec<PoolFigures>,
    pub alerts: Vec<(Subject, Kind, Severity)>,
    /// Accepted and rejected.
    pub events: (u64, u64),
    pub sources: BTreeMap<Name, SourceStatus>,
    pub deliveries: BTreeMap<Name, Deliveries>,
    /// None if the database did not say.
    pub queued: Option<BTreeMap<String, i64>>,
    pub workers: Vec<crate::monitor::WorkerStatus>,
    pub set_aside: u64,
    /// By reason.
    pub dropped: Vec<(&'static str, u64)>,
    pub config_ok: bool,
    pub store_ok: bool,
    pub is_leader: bool,
}

impl JobFigures {
    fn of(engine: &Engine, watched: &JobState, now: Timestamp, scratch: &mut Vec<Span>) -> Self {
        let (job, totals) = (&watched.job, watched.totals());
        scratch.clear();
        scratch.extend(watched.usual().durations().rev().take(50));
        scratch.sort_unstable();
        let rank = |quantile: f64| scratch[(quantile * scratch.len() as f64).ceil() as usize - 1];
        let interval = job.period().map(|period| {
            format!("{} {}", if job.counts_from_end() { "fixed_delay" } else { "every" }, period.exact()).into()
        });
        Self {
            name: job.name.clone(),
            rules: job.rules.clone(),
            schedule: job.cron().map(|cron| cron.expression().into()).or(interval).unwrap_or_default(),
            zone: job.zone.clone(),
            runs: Status::FINAL.map(|status| totals.runs(status)),
            expected: totals.expected,
            missed: totals.missed,
            unobserved: totals.unobserved,
            measured: totals.measured,
            total_duration: totals.total_duration,
            quantiles: (!scratch.is_empty()).then(|| QUANTILES.map(rank)),
            last_duration: totals.last_duration,
            baseline: watched.usual().baseline(),
            slow_limit: watched.slow_limit().map(|slow| slow.limit),
            start_delay: totals.start_delay,
            last_success: totals.last_success,
            next_run: watched.next_run(now),
            failures: engine.consecutive_failures(watched),
            running: watched.open_runs().len(),
        }
    }
}

impl Figures {
    pub async fn gather(monitor: &Monitor) -> Self {
        let health = &monitor.health;
        let counting = tokio::time::timeout(std::time::Duration::from_secs(2), monitor.store.queue_lengths());
        let queued = if health.store_error().is_none() { counting.await.ok().and_then(Result::ok) } else { None };
        let real = monitor.live_unless_stalled().await;
        let store_ok = health.store_error().is_none();
        // A replica that is cut off would hold the others' series at its own last values.
        let shown = if store_ok || !monitor.store.is_shared() { usize::MAX } else { 0 };
        let (now, mut scratch) = (crate::clock::now(), Vec::new());
        // A turn that hangs leaves only this process's own series.
        let empty = Core::empty(monitor.config(), now);
        let live = real.as_deref().unwrap_or(&empty);
        let pools = live.engine.pools().map(|pool| PoolFigures {
            pool: pool.name.clone(),
            host: pool.host.clone().unwrap_or_default(),
            size: pool.size,
            active: pool.active(),
            queued: pool.sample.and_then(|sample| sample.queued),
        });
        let mut jobs = Vec::with_capacity(live.engine.job_count());
        jobs.extend(
            live.engine.jobs().take(shown).map(|watched| JobFigures::of(&live.engine, watched, now, &mut scratch)),
        );
        Self {
            config: monitor.config(),
            jobs,
            hosts: live
                .engine
                .hosts()
                .take(shown)
                .map(|(name, host)| (name.clone(), host.heard, host.skew()))
                .collect(),
            pools: pools.take(shown).collect(),
            alerts: live
                .engine
                .open_alerts()
                .take(shown)
                .map(|alert| (alert.subject.clone(), alert.kind(), alert.severity))
                .collect(),
            events: health.totals(),
            sources: health.sources.lock().clone(),
            deliveries: health.deliveries.lock().clone(),
            queued: queued.map(BTreeMap::from_iter),
            workers: health.workers(),
            set_aside: monitor.store.count_set_aside(),
            dropped: live
                .engine
                .dropped()
                .chain([("foreign_pool", monitor.foreign_pools.load(Ordering::Relaxed) as u64)])
                .collect(),
            config_ok: health.config_error.lock().is_none(),
            store_ok,
            is_leader: monitor.is_leader(),
        }
    }
}

//! What is valid today and bites later.

use std::collections::BTreeMap;

use super::Config;
use crate::model::{Job, Name};
use crate::time::{Span, Timestamp};

/// How far ahead, and over how many of each job's fire times, pools are checked for crowding.
const CROWDING_HORIZON: Span = Span::from_days(366);
const CROWDING_FIRES: usize = 400;

pub fn warnings(config: &Config, jobs: &[Job], now: Timestamp) -> Vec<String> {
    let mut warnings = Vec::new();
    // Fleets repeat a few schedules, and a year of clock changes is worth looking through once for each.
    let mut known = BTreeMap::new();
    for job in jobs {
        let mut warn = |warning: &str| warnings.push(format!("{}: {warning}", job.name));
        if let Some(cron) = job.cron() {
            let found = known
                .entry((cron.expression(), cron.dialect() as u8, cron.zone().name()))
                .or_insert_with(|| cron.warnings(now));
            found.iter().for_each(|warning| warn(warning));
            if !cron.is_disabled() && found.is_empty() && cron.next_after(now).is_none() {
                warn("its last fire time has passed");
            }
        }
        for unknown in job.rules.depends_on.iter().flatten().filter(|name| !config.plan.jobs.contains_key(*name)) {
            warn(&format!(
                "it depends on `{unknown}`, which this file does not name; until that job reports, nothing is checked"
            ));
        }
    }
    for (pool, size) in config.plan.pools.values().filter_map(|pool| Some((&pool.name, pool.size?.get() as usize))) {
        warnings.extend(crowding(pool, size, jobs, now));
    }
    warnings
}

/// The first instant at which more of a pool's jobs fire than it has threads.
fn crowding(pool: &Name, size: usize, jobs: &[Job], now: Timestamp) -> Option<String> {
    let members = jobs.iter().filter(|job| job.rules.pool.as_ref() == Some(pool) && job.cron().is_some());
    // Every job's first fire times give the instants to look at; then each job is asked about each of them.
    let mut instants: Vec<Timestamp> = Vec::new();
    let mut schedules: BTreeMap<(&str, u8, &str), Vec<&Job>> = BTreeMap::new();
    for (job, cron) in members.filter_map(|job| Some((job, job.cron()?))) {
        schedules.entry((cron.expression(), cron.dialect() as u8, cron.zone().name())).or_default().push(job);
    }
    for job in schedules.values().map(|same| same[0]) {
        let fires = std::iter::successors(job.fire_after(now), |fire| job.fire_after(*fire));
        instants.extend(
            fires
                .take((CROWDING_FIRES * 50 / schedules.len()).clamp(2, CROWDING_FIRES))
                .take_while(|fire| *fire < now + CROWDING_HORIZON),
        );
    }
    instants.sort_unstable();
    instants.dedup();
    instants.into_iter().find_map(|instant| {
        let firing = schedules.values().filter(|same| same[0].fire_after(instant - Span::MILLISECOND) == Some(instant));
        let crowd: Vec<&Job> = firing.flatten().copied().collect();
        if crowd.len() <= size {
            return None;
        }
        let first = crowd.first()?;
        let names: Vec<&str> = crowd.iter().take(8).map(|job| job.name.as_str()).collect();
        Some(format!(
            "pool {pool} has {}, but {} jobs fire at {} {} ({}{}): some will wait, so stagger them or add threads",
            crate::model::text::counted(size, "thread"),
            crowd.len(),
            first.zone.local(instant).format("%Y-%m-%d %H:%M:%S"),
            first.zone,
            names.join(", "),
            if crowd.len() > names.len() { ", …" } else { "" },
        ))
    })
}

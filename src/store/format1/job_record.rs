//! One job's record, in the engine's stored types.

use std::collections::BTreeSet;

use super::convert::{self, by_name};
use super::frozen::runs::{Run, Status};
use super::frozen::state as old;
use super::polled;
use crate::config::Config;
use crate::engine::stored::{self, Channel, Convert};
use crate::model::{Name, Origin, Registration};
use crate::time::Timestamp;

/// The settings that an event can give.
const REPORTABLE: [&str; 7] = ["cron", "dialect", "timezone", "every", "fixed_delay", "pool", "concurrency"];

/// With its open runs, which now have records of their own.
pub fn convert(
    name: &Name,
    old: &old::Job,
    config: &Config,
    now: Timestamp,
) -> anyhow::Result<(stored::Job, Vec<stored::Run>)> {
    let channel = Channel::new(&old.source.clone().map_or(Origin::Single, Origin::Source), None).number();
    let run = |run: &Run| stored::Run { channel, ..convert::run(run.clone()).convert() };
    let part = |streak: &old::Streak| (streak.host.clone(), streak.shard);
    let streaks = &old.failures.streaks;
    let failed = streaks.iter().filter(|streak| streak.count > 0);
    let failed = failed.map(|streak| (streak.last.fire.unwrap_or(streak.last.started), part(streak)));
    let job = stored::Job {
        former_ids: Vec::new(),
        sender: Default::default(),
        prints: Default::default(),
        declared: declared(name, old, config)?,
        schedule_print: old.schedule_print,
        source: old.source.clone(),
        last_host: old.last_host.clone(),
        heard: now,
        runs: stored::Runs {
            past: old.runs.past.iter().map(run).collect(),
            early_errors: by_name(&old.runs.early_errors)?,
        },
        ledger: ledger(&old.ledger)?,
        retries: streaks.iter().filter_map(|it| Some((part(it), it.retry_by?, run(&it.last)))).collect(),
        usual: usual(old),
        totals: by_name(&old.history)?,
        good_through: old.good_through,
        failed_through: failed.max().map(Box::new),
        clock: by_name(&old.clock)?,
        unobserved_until: old.unobserved_until,
        detectors: detectors(old),
    };
    let mut counted = BTreeSet::new();
    let open = old.runs.open.iter().map(|open| {
        let expected = uncounted_lane(&old.ledger, open).is_some_and(|lane| counted.insert((lane, open.fire)));
        stored::Run { expected, ..run(open) }
    });
    Ok((job, open.collect()))
}

/// Format 1 did not note whether a person or an event gave a job its settings. What an event could have given stays
/// open to later events, as it was.
fn declared(name: &Name, old: &old::Job, config: &Config) -> anyhow::Result<stored::Declared> {
    let mut declared = stored::Declared { paused: old.paused, ..stored::Declared::default() };
    if old.configured {
        // One that has left the config meanwhile retires as it would at a reload.
        let file = config.plan.jobs.get(name).map(|entry| &entry.file).or(config.plan.files.iter().next());
        declared.file = Some(file.cloned().unwrap_or_default());
    }
    let Some((since, json)) = &old.registered else { return Ok(declared) };
    let settings: Registration = by_name(json)?;
    let keys: serde_json::Map<String, serde_json::Value> = serde_json::from_str(json)?;
    if let Some(source) = old.found_by.first() {
        declared.application = Some(polled::application(source, config));
        declared.listed = Some(stored::Listing { settings, ..stored::Listing::default() }.into());
    } else if !keys.is_empty() && keys.keys().all(|key| REPORTABLE.contains(&key.as_str())) {
        declared.reported = Some((*since, settings));
    } else {
        declared.typed = Some(settings);
    }
    Ok(declared)
}

fn is_in_lane(lane: &old::Lane, host: &Option<Name>) -> bool {
    lane.host.is_none() || lane.host == *host
}

/// An open run's lane, unless the old days or a closed run have counted its fire time as expected.
fn uncounted_lane(ledger: &old::Ledger, run: &Run) -> Option<usize> {
    let index = ledger.lanes.iter().position(|lane| is_in_lane(lane, &run.host))?;
    let (lane, fire) = (&ledger.lanes[index], run.fire?);
    let mut marks = ledger.slots.iter().filter(|slot| slot.fire == fire).flat_map(|slot| &slot.marks);
    let has_closed = marks.any(|mark| mark.status != Status::Running && is_in_lane(lane, &mark.host));
    (fire > lane.judged && !has_closed).then_some(index)
}

/// The lanes shared one list of fire times, and now each has its own.
fn ledger(old: &old::Ledger) -> anyhow::Result<stored::Ledger> {
    let mut lanes = Vec::new();
    for lane in &old.lanes {
        let mut fire_times = Vec::new();
        for slot in &old.slots {
            let marks: Vec<&old::Mark> = slot.marks.iter().filter(|mark| is_in_lane(lane, &mark.host)).collect();
            if !marks.is_empty() {
                fire_times.push(stored::FireTime { at: slot.fire, runs: by_name(&marks)?, uncounted: false });
            }
        }
        let (settled, overruns) = (old.settled, old.overruns.clone());
        lanes.push(stored::Lane { fire_times: fire_times.into(), settled, overruns, ..by_name(lane)? });
    }
    lanes.sort_by(|one, other| one.host.cmp(&other.host));
    Ok(stored::Ledger { owed_from: old.owed_from, lanes, ..stored::Ledger::default() })
}

fn learnt(history: &old::History) -> u64 {
    (history.durations.len() as u64).max(history.measured_today.into())
}

fn usual(old: &old::Job) -> stored::Usual {
    let history = &old.history;
    let runs = history.runs.iter().sum::<u64>() + old.runs.open.len() as u64;
    stored::Usual {
        durations: history.durations.clone().into(),
        learnt: learnt(history),
        long_runs: old.long_runs.clone(),
        // Only the delays of a job that reports no starts were kept.
        delays: history.lone_lags.len() as u32,
        late: (1..).zip(history.lone_lags.iter().map(|millis| millis.div_ceil(1000))).collect(),
        lone_ends: history.lone_ends,
        has_sent_start: runs > history.lone_ends.into(),
        starts: old.starts.clone().into(),
        ..stored::Usual::default()
    }
}

fn detectors(old: &old::Job) -> stored::Detectors {
    let mut detectors = stored::Detectors::default();
    for streak in old.failures.streaks.iter().filter(|streak| streak.count > 0) {
        let Run { fire, attempt, started, ended, .. } = streak.last;
        let (count, host) = (streak.count, streak.last.host.clone());
        let kept = stored::Streak { count, fire, attempt, host, started, ended, ..stored::Streak::default() };
        let kept = stored::Streak { spells: 1, failures: count, runs: count, ..kept };
        *detectors.failing.streaks.or_default((streak.host.clone(), streak.shard)) = kept.into();
    }
    detectors.failing.recovered = old.failures.recovered;
    detectors.slowing.days.clone_from(&old.trend);
    detectors.slowing.today = old.history.today.number as i32;
    detectors.slowing.learnt = learnt(&old.history) - u64::from(old.history.measured_today);
    detectors.wrong_schedule.missed = old.strays.missed;
    detectors.wrong_schedule.latest = old.strays.latest;
    detectors.wrong_schedule.before = old.strays.before;
    detectors.pool_saturated.checked = old.pool_checked;
    detectors
}

//! What must hold of the engine for any seed.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};
use tickwatch::model::{Job, Kind};
use tickwatch::time::{Span, Timestamp};

use crate::scenarios::{Expectation, folders};
use crate::sim::{Dice, Sim, time};

type Arrivals = Vec<(Timestamp, Value)>;

fn play(config: &str, from: Timestamp, until: Timestamp, mut arrivals: Arrivals) -> Sim {
    let mut sim = Sim::new(config, from);
    arrivals.sort_by_key(|(received, _)| *received);
    arrivals.iter().filter(|(received, _)| *received <= until).for_each(|(received, event)| sim.post(*received, event));
    sim.advance(until);
    sim
}

#[test]
fn resending_and_reordering_change_no_run() {
    let (from, config) = (time("2027-03-01T00:00:00Z"), "jobs: [{name: a, cron: '* * * * *', timezone: UTC}]");
    for seed in 0..200 {
        let (mut dice, mut prompt) = (Dice(seed), Arrivals::new());
        for minute in 0..30 {
            let started = from + Span::MINUTE * minute + Span::from_millis(dice.below(3000));
            let ended = started + Span::from_millis(dice.below(40_000));
            let id = format!("r{minute}");
            prompt.push((started, json!({"job": "a", "event": "start", "run_id": id, "at": started})));
            let end = json!({"job": "a", "event": "end", "run_id": id, "at": ended, "exit_code": dice.below(2)});
            prompt.push((ended, end));
        }
        let mut troubled = Arrivals::new();
        for (at, event) in &prompt {
            troubled.push((*at + Span::from_millis(dice.below(110_000)), event.clone()));
            while dice.one_in(3) {
                troubled.push((*at + Span::from_millis(dice.below(1_200_000)), event.clone()));
            }
        }
        let [prompt, troubled] = [prompt, troubled].map(|arrivals| {
            let runs = play(config, from, from + Span::HOUR, arrivals).runs.into_values();
            let mut runs: Vec<_> =
                runs.map(|(_, run)| (run.started, run.ended, run.duration, run.fire, run.status, run.run_id)).collect();
            runs.sort_by_key(|run| run.0);
            runs
        });
        assert_eq!(prompt.len(), 30);
        assert_eq!(prompt, troubled, "seed {seed}");
    }
}

const FLEET: &str = "
defaults: {timezone: Europe/Berlin}
pools: [{name: single, size: 1}]
jobs:
  - {name: often, cron: '*/10 * * * *', expect: {rows: {min: 1}}}
  - {name: in-the-gap, cron: '30 2 * * *'}
  - {name: spring, cron: '0 15 2 * * *', timezone: America/New_York}
  - {name: extract, cron: '0 0 4 * * ? *', pool: single}
  - {name: load, cron: '0 10 4 * * ? *', pool: single, depends_on: extract}
  - {name: shards, cron: '0 5 * * * ?', dialect: xxl-job}
  - {name: ends-only, cron: '*-*-* 06,18:00', dialect: systemd}
  - {name: weekly, cron: '0 0 9 ? * 2', dialect: spring}
  - {name: rate, every: 25m}
  - {name: delay, fixed_delay: 40m}
";

/// One run as its job would report it.
#[derive(Clone)]
struct Planned {
    job: String,
    started: Timestamp,
    took: Span,
    host: String,
    /// Further fields of both events.
    fields: Value,
}

/// Nine days in which Europe changes its clocks, and the pods are replaced each day.
fn healthy_runs(dice: &mut Dice, from: Timestamp, until: Timestamp) -> Vec<Planned> {
    let plan = crate::config::parse(FLEET).unwrap().plan;
    let jobs: Vec<Job> = plan.jobs.keys().map(|name| plan.job(name, None).unwrap()).collect();
    let mut runs = Vec::new();
    for job in &jobs {
        let mut next = job.fire_after(from);
        while let Some(fire) = next.filter(|fire| *fire < until) {
            let mut counted_from = fire;
            for shard in 0..if job.name == "shards" { 3 } else { 1 } {
                let started = fire + Span::from_millis(dice.below(6000) - 1000);
                let took = Span::from_millis(40_000 + dice.below(20_000));
                let mut fields = json!({"counts": {"rows": 5}});
                if job.name == "shards" {
                    fields["shard"] = json!({"index": shard, "total": 3});
                }
                let host = format!("pod-{}-{shard}", started.day());
                runs.push(Planned { job: job.name.to_string(), started, took, host, fields });
                counted_from = if job.counts_from_end() { started + took } else { fire };
            }
            next = job.fire_after(counted_from);
        }
    }
    runs
}

fn report(dice: &mut Dice, runs: &[Planned]) -> Arrivals {
    let mut arrivals = Arrivals::new();
    for (id, run) in runs.iter().enumerate() {
        let phases = [("start", run.started), ("end", run.started + run.took)];
        for (phase, at) in phases.into_iter().skip((run.job == "ends-only").into()) {
            let mut event = json!({"job": run.job, "event": phase, "run_id": id, "host": run.host, "at": at});
            event.as_object_mut().unwrap().extend(run.fields.as_object().unwrap().clone());
            arrivals.push((at + Span::from_millis(dice.below(2000)), event.clone()));
            if dice.one_in(10) {
                arrivals.push((at + Span::from_millis(2000 + dice.below(90_000)), event));
            }
        }
    }
    arrivals
}

/// The kinds of alert that a fleet raises once `plant` has changed its runs. It is given the fault's day.
fn raised(seed: u64, plant: impl Fn(&mut Vec<Planned>, Timestamp)) -> (BTreeSet<Kind>, Vec<String>) {
    let from = time(if seed.is_multiple_of(2) { "2027-03-21T00:00:00Z" } else { "2027-10-24T00:00:00Z" });
    let (mut dice, until) = (Dice(seed), from + Span::DAY * 10);
    let mut runs = healthy_runs(&mut dice, from, until);
    plant(&mut runs, from + Span::DAY * 8);
    let sim = play(FLEET, from + Span::from_secs(5), until, report(&mut dice, &runs));
    (
        sim.opened().iter().map(|alert| alert.kind()).collect(),
        sim.opened().iter().map(|it| it.diagnosis().facts).collect(),
    )
}

/// The index of the job's first run after `day`.
fn first(runs: &[Planned], job: &str, day: Timestamp) -> usize {
    runs.iter().position(|run| run.job == job && run.started > day + Span::MINUTE).unwrap()
}

#[test]
fn a_healthy_fleet_raises_nothing() {
    for seed in 0..10 {
        assert_eq!(raised(seed, |_, _| {}).1, [""; 0], "seed {seed}");
    }
}

#[test]
fn each_planted_fault_raises_its_own_alert() {
    use Kind::*;
    type Fault = fn(&mut Vec<Planned>, usize);
    let faults: [(&str, &[Kind], Fault); 14] = [
        ("often", &[Missed], |runs, run| drop(runs.remove(run))),
        ("often", &[Slow], |runs, run| runs[run].took = Span::from_mins(4)),
        ("in-the-gap", &[Failing], |runs, run| runs[run].fields["exit_code"] = 1.into()),
        ("spring", &[Stuck, Slow], |runs, run| runs[run].took = Span::DAY * 9),
        ("often", &[BadResult], |runs, run| runs[run].fields["counts"]["rows"] = 0.into()),
        ("often", &[ClockSkew], |runs, run| runs[run].fields["sent_at"] = json!(runs[run].started + Span::HOUR)),
        ("often", &[Overlap, Slow, Stuck], |runs, run| runs[run].took = Span::from_mins(12)),
        ("spring", &[Duplicate], |runs, run| runs.push(Planned { host: "twin".into(), ..runs[run].clone() })),
        ("shards", &[ShardMissing], |runs, run| drop(runs.remove(run))),
        ("shards", &[ShardSkew, Slow], |runs, run| runs[run].took = Span::from_mins(6)),
        ("extract", &[UpstreamFailed, Failing], |runs, run| runs[run].fields["exit_code"] = 1.into()),
        ("weekly", &[WrongSchedule, Missed], |runs, run| runs[run].started = runs[run].started - Span::DAY),
        ("spring", &[WrongSchedule, Missed], |runs, run| runs[run].started = runs[run].started - Span::HOUR * 4),
        ("extract", &[PoolSaturated, Missed, Slow], |runs, run| {
            let load = first(runs, "load", runs[run].started);
            runs[run].took = Span::from_secs(595);
            runs[run].started = runs[run].started + Span::from_secs(100);
            runs[load].started = runs[run].started + runs[run].took + Span::from_secs(40);
        }),
    ];
    for (seed, (job, kinds, fault)) in (0..).zip(faults) {
        let (got, summaries) = raised(seed, |runs, day| {
            let run = first(runs, job, day);
            fault(runs, run);
        });
        assert_eq!(got, kinds.iter().copied().collect(), "seed {seed}: {summaries:#?}");
    }
}

fn recorded(folder: &Path) -> (String, Arrivals) {
    let read = |name| std::fs::read_to_string(folder.join(name)).unwrap();
    let arrival = |line| {
        let event: Value = serde_json::from_str(line).unwrap();
        (time(event.get("received_at").unwrap_or(&event["at"]).as_str().unwrap()), event)
    };
    let mut arrivals: Arrivals = read("events.jsonl").lines().map(arrival).collect();
    arrivals.sort_by_key(|(received, _)| *received);
    (read("config.yaml"), arrivals)
}

pub fn replay(folder: &Path) -> Sim {
    let (Expectation { from, until, .. }, (config, arrivals)) = (Expectation::of(folder), recorded(folder));
    play(&config, from, until, arrivals)
}

#[test]
fn a_restart_at_any_point_changes_no_alert() {
    for folder in ["core", "diagnosis"].into_iter().flat_map(folders) {
        let (Expectation { from, until, .. }, (config, arrivals)) = (Expectation::of(&folder), recorded(&folder));
        let (mut sim, mut dice) = (Sim::new(&config, from), Dice(1));
        for (received, event) in arrivals.iter().filter(|(received, _)| *received <= until) {
            let between = sim.engine.now() + (*received - sim.engine.now()) * dice.below(100) / 100;
            sim.advance(between);
            sim.restart(between);
            sim.post(*received, event);
            sim.restart(*received);
        }
        sim.advance(until);
        assert_eq!(sim.story(), replay(&folder).story(), "{}", folder.display());
    }
}

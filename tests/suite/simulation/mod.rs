//! Healthy and dead jobs under random faults. `TICKWATCH_SEEDS=FIRST..END` chooses the seeds.

mod jobs;
mod world;

use tickwatch::model::{HistoryEntry, Kind, Severity, Status};
use tickwatch::time::Span;
use world::{Fault, World};

use crate::sim::Dice;

const FAULTS: [Fault; 12] = [
    Fault::Crash,
    Fault::Restart,
    Fault::Freeze,
    Fault::FreezeInCheckpoint,
    Fault::SlowCommit,
    Fault::FailedCommit,
    Fault::ShutOut,
    Fault::Overload,
    Fault::ClockAhead,
    Fault::ClockBack,
    Fault::Reload,
    Fault::Noise,
];
const STORM: Span = Span::from_secs(100);
/// Three of the longest periods, and a grace.
const CALM: Span = Span::from_secs(75);
/// By then a dead job is paged, though the restarts never stop.
const LOOP: Span = Span::from_mins(6);

fn is_paged(world: &World, job: &str) -> bool {
    let is_page = |alert: &tickwatch::model::Alert| alert.severity == Severity::Critical;
    let is_sent = world.sim.notices.iter().any(|(_, it)| it.alert.subject.name() == job && is_page(&it.alert));
    is_sent && world.sim.engine.alert(Kind::Missed, job, None).is_some_and(is_page)
}

fn are_dead_paged(world: &World) -> bool {
    world.jobs.iter().all(|job| job.dies.is_none() || is_paged(world, &job.name))
}

fn live_through(seed: u64) -> World {
    let mut world = World::new(Dice(seed), STORM / 2);
    let odds = 20 + world.dice.below(100);
    while world.now.steady < STORM || !world.is_calm() {
        if world.is_calm() && world.dice.one_in(odds) {
            let (fault, longest) = (world.dice.below(FAULTS.len() as i64), [20, 60, 300][world.dice.below(3) as usize]);
            let length = world::STEP * (1 + world.dice.below(longest));
            world.strike(FAULTS[fault as usize], length);
        }
        world.step();
    }
    let (storm_ended, keeps_restarting) = (world.now.steady, seed.is_multiple_of(8));
    let is_over = |world: &World| match world.now.steady - storm_ended {
        since if keeps_restarting => since >= LOOP || (since >= CALM && are_dead_paged(world)),
        since => since >= CALM,
    };
    while !is_over(&world) || !world.is_calm() {
        if keeps_restarting && world.is_calm() && world.dice.one_in(80) {
            let (fault, length) = (world.dice.below(2), world::STEP * (1 + world.dice.below(10)));
            world.strike(FAULTS[fault as usize], length);
        }
        world.step();
    }
    world.sim.checkpoint();
    world
}

fn complaints(world: &World) -> Vec<String> {
    let mut complaints = Vec::new();
    for (name, stored) in &world.stored {
        let job = world.sim.engine.job(name).unwrap();
        let is_first_success = |entry: &&HistoryEntry| {
            matches!(entry, HistoryEntry::Run { job: id, run, replaces, .. }
                if *id == job.id() && run.status == Status::Success && replaces.is_none_or(|it| it.status != run.status))
        };
        let counts =
            [job.totals().runs(Status::Success), world.sim.history.iter().filter(is_first_success).count() as u64];
        if counts != [*stored; 2] {
            complaints.push(format!("{name} had {stored} ends stored, and its totals and history have {counts:?}"));
        }
    }
    let is_dead = |name: &str| world.jobs.iter().any(|job| job.name == name && job.dies.is_some());
    let pages = world.sim.changes.iter().filter(|change| change.alert.severity == Severity::Critical);
    if let Some(page) = pages.into_iter().find(|page| !is_dead(page.alert.subject.name())) {
        complaints.push(format!("a false page at {}: {}", page.at, page.alert.diagnosis().facts));
    }
    let unpaged = world.jobs.iter().filter(|job| job.dies.is_some() && !is_paged(world, &job.name));
    complaints.extend(unpaged.map(|job| format!("{} is dead and was not paged", job.name)));
    complaints
}

#[test]
fn nothing_is_lost_no_healthy_job_is_paged_and_every_dead_one_is() {
    let seeds = std::env::var("TICKWATCH_SEEDS").unwrap_or("0..100".into());
    let (first, end) = seeds.split_once("..").expect("TICKWATCH_SEEDS is FIRST..END");
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    assert!(!seeds.is_empty());
    let mut failed = Vec::new();
    for seed in seeds {
        let world = live_through(seed);
        let complaints = complaints(&world);
        if !complaints.is_empty() {
            let jobs: Vec<String> = world.jobs.iter().map(|job| format!("{job:?}")).collect();
            println!("seed {seed}: {}\n  {}", complaints.join("; "), [jobs, world.log].concat().join("\n  "));
            failed.push(seed);
        }
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

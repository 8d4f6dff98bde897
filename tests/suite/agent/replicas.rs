use serde_json::{Value, json};
use tickwatch::model::diagnosis::Language;
use tickwatch::model::{Kind, Status};
use tickwatch::time::Span;

use super::world::{Jvm, World, cron, every, with};

fn two(job: Value, until: i64) -> (World, Jvm, Jvm) {
    let (mut world, a, b) = (World::new(), Jvm::on("a", [job.clone()]), Jvm::on("b", [job]));
    world.lives(&a, 0, until);
    world.lives(&b, 0, until);
    (world, a, b)
}

#[test]
fn an_interval_that_each_replica_runs_is_no_duplicate_and_no_overlap() {
    for job in [every("sync", "60s"), json!({"name": "sync", "fixed_delay": "20s", "concurrency": "skip"})] {
        for offset in [0, 3, 25, 35, 59] {
            let (mut world, a, b) = two(job.clone(), 1000);
            world.runs(&a, "sync", (1..1000).step_by(60), 40_000, "success");
            world.runs(&b, "sync", (1 + offset..1000).step_by(60), 40_000, "success");
            world.until(990).assert_quiet();
        }
    }
}

#[test]
fn a_cron_time_that_two_replicas_work_on_is_still_a_duplicate() {
    let (mut world, a, b) = two(cron("sync", "0 * * * * *"), 100);
    [a, b].iter().for_each(|jvm| world.runs(jvm, "sync", [0, 60], 15_000, "success"));
    assert_eq!(world.until(99).raised(), ["duplicate sync"]);
}

#[test]
fn a_hand_written_lock_on_an_interval_is_still_inferred() {
    let (mut world, a, b) = two(every("sync", "60s"), 600);
    world.runs(&a, "sync", (1..600).step_by(60), 20_000, "success");
    world.runs(&b, "sync", (3..600).step_by(60), 5, "success");
    world.until(599).assert_quiet();
    assert_eq!(world.stored().iter().filter(|run| run.status == Status::Locked).count(), 10);
}

#[test]
fn a_replica_that_always_fails_is_one_alert_until_it_succeeds_or_leaves() {
    for (period, offset, leaves) in [(60, 0, false), (60, 30, true), (7200, 20, false), (7200, 3000, true)] {
        for job in [every("sync", &format!("{period}s")), with(every("sync", &format!("{period}s")), "failures", 2)] {
            let (mut world, a, b) = two(job, 5 * period);
            world.lives(&b, 5 * period, 9 * period);
            let turns = |from, until, offset| (from..until).map(move |turn| turn * period + offset);
            world.runs(&a, "sync", turns(0, 5, 1), 3000, "failure");
            world.runs(&b, "sync", turns(0, 9, 1 + offset), 3000, "success");
            let alert = world.until(5 * period).open(Kind::Failing).unwrap();
            assert!(alert.summary(Language::En).contains("on a"), "{alert:?}");
            assert_eq!(world.raised(), ["failing sync"], "{period} {offset}");
            if leaves {
                world.leaves(&a, 5 * period + 1);
            } else {
                world.lives(&a, 5 * period, 9 * period);
                world.runs(&a, "sync", turns(5, 9, 1), 3000, "success");
            }
            world.until(7 * period);
            assert_eq!(world.sim.engine.consecutive_failures(world.sim.engine.job("sync").unwrap()), 0);
        }
    }
}

#[test]
fn a_failure_behind_a_lock_is_made_up_for_by_the_next_holder() {
    let (mut world, a, b) = two(every("sync", "1h"), 3700);
    world.runs(&a, "sync", [1], 3000, "failure");
    world.runs(&b, "sync", [2], 5, "locked");
    world.runs(&b, "sync", [3601], 3000, "success");
    world.runs(&a, "sync", [3602], 5, "locked");
    assert!(world.until(10).open(Kind::Failing).is_some());
    assert!(world.until(3610).open(Kind::Failing).is_none());
}

#[test]
fn a_replica_that_always_logs_an_error_is_one_alert() {
    let (mut world, a, b) = two(every("sync", "60s"), 600);
    for began in (1..300).step_by(60) {
        world.says(&a, "sync", began, Span::SECOND, json!({"event": "progress", "level": "error", "message": "no"}));
    }
    world.runs(&a, "sync", (1..600).step_by(60), 3000, "success");
    world.runs(&b, "sync", (31..600).step_by(60), 3000, "success");
    assert!(world.until(300).open(Kind::BadResult).is_some());
    assert!(world.until(310).open(Kind::BadResult).is_none());
    assert_eq!(world.raised(), ["bad_result sync"]);
}

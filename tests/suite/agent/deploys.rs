use serde_json::{Value, json};
use tickwatch::model::{Finding, Kind, MissCause, Status};

use super::world::{Jvm, World, at, cron, every, with};

/// Lists the jobs, and runs those that are switched on every ten seconds.
fn works(world: &mut World, jvm: &Jvm, from: i64, until: i64) {
    world.lives(jvm, from, until);
    for job in jvm.jobs.iter().filter(|job| job["suspended"] != true) {
        let starts = (from + 1..until - 1).filter(|secs| secs % 10 == 0);
        world.runs(jvm, job["name"].as_str().unwrap(), starts, 50, "success");
    }
}

#[test]
fn a_deploy_that_renames_removes_or_switches_off_jobs_pages_nobody() {
    let sorts: [fn(&str) -> Value; 2] = [|name| every(name, "10s"), |name| cron(name, "*/10 * * * * *")];
    let changes: [(&str, &str); 7] = [
        ("a b", "x y"),
        ("a b", "a"),
        ("a b", ""),
        ("a b c", "a"),
        ("a b c", "x"),
        ("a b c d e f", "a"),
        ("a b", "a b!"),
    ];
    for (sort, (before, after)) in sorts.into_iter().flat_map(|sort| changes.map(|change| (sort, change))) {
        let listed = |names: &str| {
            let job = |name: &str| with(sort(name.trim_end_matches('!')), "suspended", name.ends_with('!'));
            Vec::from_iter(names.split_whitespace().map(job))
        };
        // Rolling, and then with a gap. The old one goes at 205.
        for (begins, host) in [(151, "pod-2"), (151, "pod-1"), (251, "pod-2"), (251, "pod-1")] {
            let (old, new) = (Jvm::on("pod-1", listed(before)), Jvm { id: "new", ..Jvm::on(host, listed(after)) });
            let mut world = World::new();
            works(&mut world, &old, 1, 205);
            world.leaves(&old, 205);
            works(&mut world, &new, begins, 700);
            assert_eq!(world.until(690).raised(), [""; 0], "{before} to {after}, at {begins}, {}", sort("a"));
            assert_eq!(world.jobs().join(" "), after.replace('!', ""));
        }
    }
}

#[test]
fn replicas_that_are_replaced_one_by_one_with_a_new_schedule_page_nobody() {
    let schedules =
        [(cron("a", "*/10 * * * * *"), 10), (cron("a", "0 * * * * *"), 60), (cron("a", "0 */5 * * * *"), 300)];
    for ((before, old_gap), (after, new_gap)) in
        schedules.iter().flat_map(|one| schedules.iter().map(move |it| (one, it)))
    {
        for says_goodbye in [true, false] {
            let mut world = World::new();
            let old = |host| Jvm::on(host, [before.clone(), every("dropped", "10s")]);
            let new = |host| Jvm::on(host, [after.clone()]);
            let lives = [(old("1"), 1, 645), (old("2"), 1, 705), (new("3"), 625, 1500), (new("4"), 685, 1500)];
            for (index, (jvm, from, until)) in lives.iter().enumerate() {
                world.lives(jvm, *from, *until);
                let gap = if index < 2 { old_gap } else { new_gap };
                for began in (from + 1..until - 1).filter(|secs| secs % gap == 0) {
                    let holder = if began < 644 {
                        0
                    } else if began < 704 && began % old_gap == 0 {
                        1
                    } else {
                        2
                    };
                    let is_holder = index == holder || (index == 2 && began % old_gap != 0);
                    world.runs(jvm, "a", [began], 50, if is_holder { "success" } else { "locked" });
                }
                if index < 2 {
                    world.runs(jvm, "dropped", (2..*until).step_by(10), 50, "success");
                }
                if says_goodbye {
                    world.leaves(jvm, *until);
                }
            }
            assert_eq!(world.until(1490).raised(), [""; 0], "{before} to {after}, {says_goodbye}");
            assert_eq!(world.jobs(), ["a"]);
        }
    }
}

#[test]
fn a_new_replica_with_no_lock_is_a_duplicate_if_both_stay_or_the_job_is_rare() {
    for (expression, starts, told) in [("0 * * * * *", vec![3600, 3660, 3720], 3720), ("0 0 * * * *", vec![3600], 3600)]
    {
        let mut world = World::new();
        for (host, from) in [("old", 3545), ("new", 3590)] {
            let jvm = Jvm::on(host, [cron("a", expression)]);
            world.lives(&jvm, from, 3800);
            world.runs(&jvm, "a", starts.clone(), 50, "success");
        }
        world.until(told - 1).assert_quiet();
        assert_eq!(world.until(told + 15).raised(), ["duplicate a"]);
    }
}

#[test]
fn a_deploy_that_loses_all_of_many_jobs_is_told_of() {
    let (mut world, old) = (World::new(), Jvm::on("pod-1", ["a", "b", "c", "d"].map(|name| every(name, "1h"))));
    world.lives(&old, 0, 100);
    world.leaves(&old, 100);
    world.lives(&Jvm::on("pod-2", []), 90, 200);
    assert_eq!(world.until(190).raised(), ["jobs_vanished shop"]);
}

#[test]
fn a_restart_excuses_no_rare_job_and_no_endless_restarts() {
    let mut world = World::new();
    let jobs = [cron("hourly", "0 5 * * * *"), cron("often", "0 * * * * *")];
    for (turn, id) in (0..).zip(["0", "1", "2", "3", "4", "5", "6", "7"]) {
        let jvm = Jvm::on(id, jobs.clone());
        world.lives(&jvm, turn * 60 + 10, turn * 60 + 55);
        world.leaves(&jvm, turn * 60 + 55);
    }
    world.lives(&Jvm::on("last", jobs), 490, 4000);
    assert!(world.until(480).raised().contains(&"missed often".into()));
    assert!(world.until(3990).raised().contains(&"missed hourly".into()));
}

#[test]
fn an_initial_delay_counts_from_each_start() {
    // A goodbye before the start and after it, and a kill 40 seconds before the old one falls silent.
    for (goodbye, begins) in [(Some(605), 630), (Some(605), 590), (None, 601)] {
        let job = |started| with(every("sync", "10s"), "first_due", at(started + 300));
        let (mut world, old, new) = (World::new(), Jvm::on("pod-1", [job(0)]), Jvm::on("pod-2", [job(begins)]));
        world.lives(&old, 0, 601);
        world.runs(&old, "sync", (300..=600).step_by(10), 50, "success");
        goodbye.into_iter().for_each(|secs| world.leaves(&old, secs));
        world.lives(&new, begins, 1100);
        world.until(begins + 419).assert_quiet();
        assert_eq!(world.until(begins + 421).raised(), ["missed sync"]);
    }
}

#[test]
fn a_killed_lock_holder_excuses_no_fire_time() {
    let delayed = json!({"name": "settle", "fixed_delay": "52s", "concurrency": "skip"});
    for job in [cron("settle", "0 * * * * *"), every("settle", "1m"), delayed] {
        let (mut world, holder, other) = (World::new(), Jvm::on("a", [job.clone()]), Jvm::on("b", [job.clone()]));
        world.lives(&holder, 0, 305);
        world.lives(&other, 0, 1000);
        world.runs(&holder, "settle", (0..300).step_by(60), 8000, "success");
        world.starts(&holder, "settle", 300);
        world.runs(&other, "settle", (1..900).step_by(60), 5, "locked");
        world.runs(&other, "settle", [901], 8000, "success");
        let missed = world.until(485).open(Kind::Missed).unwrap_or_else(|| panic!("{job}"));
        assert!(matches!(&missed.finding, Finding::Missed(it) if it.cause == MissCause::Locked), "{missed:?}");
        assert!(world.stored().iter().any(|run| run.status == Status::Lost));
        assert_eq!(world.until(890).raised().iter().filter(|it| *it == "missed settle").count(), 1, "{job}");
        assert!(world.until(970).open(Kind::Missed).is_none(), "{job}");
    }
}

#[test]
fn killing_one_of_two_applications_with_the_same_job_alerts_for_that_one() {
    for (killed, its_job) in [("shop", "clean"), ("crm", "crm/clean")] {
        let mut world = World::new();
        for application in ["shop", "crm"] {
            let jvm = Jvm { application, ..Jvm::on("host", [cron("clean", "*/10 * * * * *")]) };
            works(&mut world, &jvm, 1, if application == killed { 100 } else { 500 });
        }
        assert_eq!(world.until(490).raised(), [format!("host_silent {killed}"), format!("missed {its_job}")]);
        assert_eq!(world.sim.engine.open_alerts().count(), 2);
    }
}

#[test]
fn a_first_run_that_a_slow_start_held_up_is_no_duplicate_but_a_later_repeat_is() {
    let (mut world, jvm) = (World::new(), Jvm::on("pod-1", [cron("a", "*/10 * * * * *")]));
    world.lives(&jvm, 8, 400);
    // The run that was due at 0 looks early for 10.
    world.runs(&jvm, "a", [9], 50, "success");
    world.runs(&jvm, "a", (10..400).step_by(10), 50, "success");
    world.until(290).assert_quiet();
    world.runs(&jvm, "a", [301], 50, "success");
    assert_eq!(world.until(305).raised(), ["duplicate a"]);
}

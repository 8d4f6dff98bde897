//! Settings, discovery and zones.

use tickwatch::model::{Concurrency, limits};
use tickwatch::sources::xxl_job::tables::{JobRow, LogRow};
use tickwatch::time::Span;

use super::world::{JOB, World, accepted, at, ended, job};
use crate::sim::time;

#[test]
fn a_job_follows_its_row() {
    let mut world = World::watching(JobRow {
        author: "li".into(),
        description: "日终结算".into(),
        timeout_secs: 30,
        retries: 2,
        ..job("0 0 2 ? * 2")
    });
    let found = &world.sim.engine.job(JOB).unwrap().job;
    assert_eq!(found.fire_after(at(-10)), Some(at(0)), "2 is Monday");
    assert_eq!((found.rules.timeout, found.rules.retries), (Some(Span::from_secs(90)), Some(2)));
    assert_eq!((found.rules.owner.as_deref(), found.rules.description.as_deref()), (Some("li"), Some("日终结算")));
    assert_eq!(found.concurrency(), Concurrency::Forbid);
    let idle = world.look(-5).unwrap();
    assert_eq!((idle.actions, idle.position), (vec![], None));

    world.tables.jobs[0].enabled = false;
    world.poll(-4);
    world.poll(7200);
    assert_eq!(world.sim.engine.job(JOB).unwrap().job.schedule, None);

    world.tables.jobs[0] = JobRow { schedule_type: "FIX_RATE".into(), ..job("90") };
    world.write([accepted(1, 7201)]).poll(7205);
    assert_eq!(world.sim.engine.job(JOB).unwrap().job.period(), Some(Span::from_secs(90)));

    world.tables.jobs.clear();
    world.write([ended(1, 7201, 500)]).poll(7210);
    assert_eq!(world.sim.engine.job(JOB).unwrap().retired(), Some(at(7210)));
    world.assert_quiet();
}

#[test]
fn a_stopped_job_is_suspended_and_a_run_that_its_parent_triggers_is_still_judged() {
    let mut world = World::watching(JobRow { enabled: false, ..job("0 0 2 * * ?") });
    world.poll(7200);
    assert!(world.sim.engine.job(JOB).unwrap().is_suspended());
    world.assert_quiet();
    world.write([LogRow { trigger_type: "任务触发类型：父任务触发".into(), ..ended(1, 7201, 500) }]).poll(7205);
    assert_eq!(world.raised(), ["failing"]);
}

/// The job is started three seconds before 02:00, and the admin plans its first fire.
fn started(job: JobRow, first: i64) -> World {
    let mut world = World::watching(JobRow { enabled: false, ..job.clone() });
    (world.tables.jobs, world.tables.planned) = (vec![job], vec![(1, at(first))]);
    world.poll(-2);
    world
}

fn every(secs: &str) -> JobRow {
    JobRow { schedule_type: "FIX_RATE".into(), ..job(secs) }
}

#[test]
fn a_job_just_started_is_owed_from_the_admins_next_time() {
    for (job, first) in [(job("0 0 * * * ?"), 3600), (every("3600"), 3602), (every("86400"), 3600)] {
        let mut world = started(job.clone(), first);
        world.poll(first + 1);
        world.write([ended(1, first, 200)]).poll(first + 1800);
        world.assert_quiet();
        assert_eq!(world.runs()[0].fire, Some(at(first)));

        let mut world = started(job, first);
        world.sim.restart(at(-1));
        world.poll(first + 3700);
        assert_eq!(world.raised(), ["missed"]);
    }
}

#[test]
fn a_next_time_excuses_nothing_that_was_already_owed_or_is_of_another_schedule() {
    let mut world = World::watching(job("0 0 * * * ?"));
    world.tables.jobs[0].description = "reworded".into();
    world.tables.planned = vec![(1, at(3600))];
    world.poll(10);
    for mut world in [world, started(job("0 0 * * * ?"), 86_400), started(every("60"), i64::from(i32::MAX))] {
        world.poll(3700);
        assert_eq!(world.raised(), ["missed"]);
    }
}

#[test]
fn odd_rows_spoil_nothing_else() {
    let mut world = World::watching(job("0 0 2 * * ?"));
    world.tables.jobs.extend([
        JobRow { id: 2, author: "li".into(), ..job("0 0 25 * * ?") },
        JobRow { id: 3, schedule_type: "FIX_RATE".into(), retries: -1, timeout_secs: i64::MAX, ..job("0") },
        JobRow { id: 4, app: "库".repeat(64), handler: "a\n".repeat(200), ..job("") },
    ]);
    let odd = LogRow { job: 3, shard: "9/0".into(), address: "\n".into(), retries_left: i64::MIN, ..ended(1, -9, 200) };
    world.write([odd, LogRow { trigger_time: None, ..ended(2, -9, 200) }]).poll(-5);
    assert_eq!((world.sim.engine.job_count(), world.outcomes()), (4, vec!["1 success".into()]));
    for (found, problem) in world.sim.engine.jobs().map(|it| (&it.job, it.problem())) {
        assert_eq!(problem.is_some(), found.name != JOB);
        assert_eq!(limits::check_name(&found.name), Ok(()));
        assert_eq!(found.schedule.is_some(), found.name == JOB);
        assert_eq!(found.rules.labels.as_ref().unwrap().contains_key("xxl_schedule_error"), found.name != JOB);
    }
}

#[test]
fn a_wrong_cron_zone_is_an_error_that_names_the_right_one() {
    let mut world = World::new("timezone: UTC", job("0 0 2 * * ?"));
    world.tables.planned = vec![(1, at(0))];
    let error = world.look(-10).unwrap_err();
    assert!(error.contains("fit +08:00, so set `timezone`"), "{error}");
}

#[test]
fn one_stale_fire_time_is_outvoted() {
    let mut world = World::new("timezone: Asia/Shanghai", job("0 0 3 * * ?"));
    world.tables.jobs.push(JobRow { id: 2, ..job("0 0 2 * * ?") });
    world.tables.planned = vec![(1, at(0)), (2, at(0))];
    world.poll(-10);
    assert_eq!(world.sim.engine.job_count(), 2);
}

#[test]
fn a_wrong_database_zone_is_an_error_in_either_direction() {
    for (zone, side) in [("UTC", "in the future"), ("Asia/Tokyo", "before it was written")] {
        let mut world = World::new(&format!("timezone: Asia/Shanghai, database_timezone: {zone}"), job("0 0 2 * * ?"));
        world.poll(-10);
        let error = world.write([ended(1, 0, 200)]).look(5).unwrap_err();
        assert!(error.contains(side) && error.contains("`database_timezone`"), "{error}");
    }
}

#[test]
fn both_passes_of_a_repeated_hour_are_read() {
    let mut world = World::new("timezone: Europe/Berlin", JobRow { enabled: false, ..job("") });
    let first_pass = (time("2027-10-31T02:10:00+02:00") - at(0)).secs();
    world.poll(first_pass - 5);
    for (id, delay) in [(1, 2400), (2, 3605)] {
        let written = Some(time("2027-10-31T02:10:00Z"));
        world.write([LogRow { trigger_time: written, handle_time: written, ..ended(id, 0, 200) }]);
        world.poll(first_pass + delay);
    }
    assert_eq!(Vec::from_iter(world.runs().iter().map(|run| run.started)), [at(first_pass), at(first_pass + 3600)]);
}

#[test]
fn a_bad_url_is_refused_without_being_repeated() {
    let parse = |url| crate::config::parse(&format!("sources: [{{name: x, xxl_job: {{database: '{url}'}}}}]"));
    for url in
        ["jdbc:mysql://u:s3cret@db/x", "mysql://u:s3cret@db", "mysql://u:1/s3cret@db/x", "mysql://u:s3cret#@db/x"]
    {
        let error = parse(url).unwrap_err().to_string();
        assert!(error.contains("must be like mysql://") && !error.contains("s3cret"), "{error}");
    }
    assert!(!format!("{:?}", parse("mysql://u:s3cret@db/x").unwrap()).contains("s3cret"));
}

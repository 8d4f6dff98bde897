//! The agent in an executor, beside the source.

use serde_json::{Value, json};

use super::world::{World, accepted, at, ended, job};
use crate::agent::world::{Jvm, with};

fn says(world: &mut World, secs: i64, row: i64, event: Value) {
    let event = with(with(event, "job", "billing.settle.1"), "run_id", row.to_string());
    Jvm::on("executor-1", []).send(&mut world.sim, at(secs), event);
}

fn runs(world: &mut World, secs: i64, row: i64, end: Value) {
    says(world, secs, row, json!({"event": "start"}));
    says(world, secs + 1, row, with(end, "event", "end"));
}

fn jobs(world: &World) -> Vec<&str> {
    world.sim.engine.jobs().map(|job| job.job.name.as_str()).collect()
}

#[test]
fn the_row_gives_the_run_and_the_agent_adds_to_it_before_or_after_the_poll() {
    let mut world = World::watching(job("0 * * * * ?"));
    runs(&mut world, 0, 1, json!({"counts": {"rows": 7}}));
    world.write([ended(1, 0, 200)]).poll(5);
    runs(&mut world, 20, 2, json!({"status": "failure"}));
    let mut manual = ended(2, 20, 200);
    manual.trigger_type = "任务触发类型：手动触发".into();
    world.write([manual]).poll(25);
    world.assert_quiet();

    says(&mut world, 60, 3, json!({"event": "start"}));
    says(&mut world, 62, 3, json!({"event": "progress", "stack": "at Settle.run()"}));
    world.write([accepted(3, 60)]).poll(65);
    let open = world.sim.engine.job("xxl.billing.settle.1").unwrap().open_runs();
    assert_eq!(Vec::from_iter(open.iter().map(|run| run.stack())), [Some("at Settle.run()")]);
    says(&mut world, 66, 3, json!({"event": "progress", "level": "error", "message": "no ledger"}));
    says(&mut world, 66, 3, json!({"event": "end"}));
    world.write([ended(3, 60, 200)]).poll(70);

    assert_eq!(world.outcomes(), ["1 success", "2 success", "3 success"]);
    let runs = world.runs();
    assert!(runs[0].details.as_ref().unwrap().counts["rows"] == 7.0 && runs[1].manual);
    assert_eq!((runs[2].message(), world.raised()), ("no ledger", vec!["bad_result".into()]));
    assert_eq!(jobs(&world), ["xxl.billing.settle.1"]);
}

#[test]
fn errors_of_many_runs_wait_for_one_poll() {
    let mut world = World::watching(job("* * * * * ?"));
    for row in 1..=10 {
        says(&mut world, row, row, json!({"event": "progress", "level": "error", "message": "no ledger"}));
    }
    world.write((1..=10).map(|row| ended(row, row, 200))).poll(12);
    assert_eq!(world.runs().iter().filter(|run| run.logged_error).count(), 10);
}

#[test]
fn a_run_before_the_first_poll_leaves_no_second_job() {
    let mut world = World::new("timezone: Asia/Shanghai", job("0 * * * * ?"));
    runs(&mut world, 0, 1, json!({}));
    assert_eq!(jobs(&world), ["billing.settle.1"]);
    world.write([ended(1, 0, 200)]).poll(5);
    assert_eq!((jobs(&world), world.sim.engine.job_count()), (vec!["xxl.billing.settle.1"], 1));
}

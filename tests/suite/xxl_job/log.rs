//! What the rows of the log table become.

use tickwatch::sources::xxl_job::tables::{JobRow, LogRow};
use tickwatch::time::Span;

use super::world::{JOB, World, accepted, at, ended, job, refused, wall};

const NIGHTLY: &str = "0 0 2 * * ?";
const MINUTELY: &str = "0 * * * * ?";

#[test]
fn a_row_updated_in_place_is_one_run_across_a_restart() {
    let mut world = World::watching(job(NIGHTLY));
    world.write([LogRow { id: 1, job: 1, trigger_time: wall(0), ..LogRow::default() }]).poll(1);
    world.write([accepted(1, 0)]).poll(5);
    assert_eq!(world.sim.engine.job(JOB).unwrap().open_runs().len(), 1);
    world.sim.restart(at(6));
    world.write([LogRow { handle_time: wall(42), ..ended(1, 0, 200) }]).poll(45);
    world.poll(7200);
    let [run] = world.runs()[..] else { panic!("{:?}", world.outcomes()) };
    assert_eq!((run.fire, run.duration), (Some(at(0)), Some(Span::from_secs(42))));
    assert_eq!(run.host.as_deref(), Some("10.0.0.1:9999"));
    assert_eq!(world.sim.engine.open_alerts().count(), 0);
}

#[test]
fn a_result_waits_a_while_for_its_dispatch() {
    let mut world = World::watching(job(NIGHTLY));
    let early = |id| LogRow { trigger_code: 0, address: String::new(), ..ended(id, 0, 200) };
    world.write([early(1), early(2)]).poll(2);
    assert!(world.runs().is_empty());
    world.write([ended(1, 0, 200)]).poll(40);
    assert_eq!(Vec::from_iter(world.runs().iter().map(|run| run.host.is_some())), [true, false]);
}

#[test]
fn a_row_committed_after_a_higher_one_is_read_once() {
    let mut world = World::watching(job("0/10 * * * * ?"));
    world.write([ended(2, 10, 200)]).poll(12);
    world.write([ended(1, 0, 200)]).poll(17);
    assert_eq!(world.look(22).unwrap().actions, []);
    assert_eq!(world.outcomes(), ["2 success", "1 success"]);
}

#[test]
fn a_misfire_or_a_dispatch_that_never_happens_is_missed() {
    for rows in [vec![], vec![LogRow { id: 2, job: 1, trigger_time: wall(60), ..LogRow::default() }]] {
        let mut world = World::watching(job(MINUTELY));
        world.write([ended(1, 0, 200)]).poll(5);
        world.write(rows).poll(179);
        world.assert_quiet();
        world.poll(181);
        assert_eq!(world.raised(), ["missed"]);
    }
}

#[test]
fn retries_are_attempts_of_one_fire_time_in_each_language() {
    for wording in ["Job trigger type：Fail retry trigger", "任务触发类型：失败重试触发", "任務觸發類型：失敗重試觸發"]
    {
        let mut world = World::watching(JobRow { retries: 2, ..job(NIGHTLY) });
        let retry =
            |id, secs, left| LogRow { trigger_type: wording.into(), retries_left: left, ..ended(id, secs, 500) };
        world.write([LogRow { retries_left: 2, ..ended(1, 0, 500) }, retry(2, 10, 1)]).poll(15);
        world.assert_quiet();
        world.write([retry(3, 20, 0)]).poll(25);
        let attempts = Vec::from_iter(world.runs().iter().map(|run| (run.attempt, run.fire)));
        assert_eq!(attempts, [1, 2, 3].map(|attempt| (attempt, Some(at(0)))));
        assert_eq!(world.raised(), ["failing"]);
    }
}

#[test]
fn an_unscheduled_run_does_not_stand_in_for_a_coming_one() {
    for wording in ["Manual trigger", "手动触发", "手動觸發", "Parent job trigger", "父任務觸發", "API触发"]
    {
        let mut world = World::watching(job(NIGHTLY));
        world.write([LogRow { trigger_type: format!("…：{wording}"), ..ended(1, -4, 200) }]).poll(-2);
        world.poll(200);
        assert_eq!(world.raised(), ["missed"], "{wording}");
    }
}

#[test]
fn a_shard_without_a_row_is_missing() {
    let mut world = World::watching(job(NIGHTLY));
    let shard = |id| LogRow { shard: format!("{id}/3"), address: format!("http://app-{id}:9999"), ..ended(id, 0, 200) };
    world.write([shard(1), shard(2)]).poll(5);
    world.poll(200);
    assert_eq!(world.raised(), ["shard_missing"]);
}

#[test]
fn a_discarded_trigger_is_skipped() {
    let mut world = World::watching(job(MINUTELY));
    world.write([accepted(1, 0), refused(2, 60, "code：500<br>msg：block strategy effect：Discard Later")]).poll(65);
    world.write([LogRow { handle_time: wall(90), ..ended(1, 0, 200) }, ended(3, 120, 200)]).poll(200);
    assert_eq!(world.outcomes(), ["1 success", "2 skipped", "3 success"]);
    world.assert_quiet();
}

#[test]
fn an_open_run_excuses_no_misfire() {
    let mut world = World::watching(job(MINUTELY));
    world.write([accepted(1, 0), refused(2, 60, "msg：block strategy effect：Discard Later")]).poll(200);
    world.assert_quiet();
    world.poll(245);
    assert_eq!(world.raised(), ["missed"]);
}

#[test]
fn a_run_outside_the_schedule_gets_its_retries() {
    for wording in ["Parent job trigger", "手动触发", "Api trigger"] {
        for schedule_type in ["NONE", "CRON"] {
            for (last, wanted) in [(Some(200), vec![]), (Some(500), vec!["failing"]), (None, vec!["failing"])] {
                let child = JobRow { retries: 1, schedule_type: schedule_type.into(), ..job("0 0 9 * * ?") };
                let mut world = World::watching(child);
                let row = |id, wording: &str, code| LogRow {
                    trigger_type: format!("…：{wording}"),
                    retries_left: 2 - id,
                    ..ended(id, id * 10, code)
                };
                world.write([row(1, wording, 500)]).poll(15);
                world.assert_quiet();
                world.write(last.map(|code| row(2, "Fail retry trigger", code))).poll(25);
                world.poll(3600);
                assert_eq!(world.raised(), wanted, "{wording}, {schedule_type}, {last:?}");
            }
        }
    }
}

#[test]
fn failures_give_their_reason_as_text() {
    let banner = "<br><br><span style=\"color:#F39C12;\" > >>>>>>>>>>>失败重试触发<<<<<<<<<<< </span><br>";
    let failed = |message: &str| LogRow { handle_msg: message.into(), ..ended(1, 0, 500) };
    for (row, reason) in [
        (refused(1, 0, &format!("code：500<br>msg：no handler{banner}")), "code：500\nno handler"),
        (refused(1, 0, ""), "the dispatch failed"),
        (failed("任务结果丢失，标记失败"), "任务结果丢失，标记失败"),
        (failed("Error\n\tat a.B.<init>(B.java:1)"), "Error\n\tat a.B.<init>(B.java:1)"),
        (ended(1, 0, 502), "the job ran past its timeout"),
    ] {
        let mut world = World::watching(job(NIGHTLY));
        world.write([row]).poll(5);
        assert_eq!((world.runs()[0].message(), world.raised()), (reason, vec!["failing".into()]));
    }
}

#[test]
fn a_dispatch_that_timed_out_may_still_succeed() {
    let mut world = World::watching(job(NIGHTLY));
    world.write([refused(1, 0, "msg：Read timed out")]).poll(5);
    world.poll(10);
    world.write([LogRow { trigger_code: 500, ..ended(1, 0, 200) }]).poll(15);
    assert_eq!(world.outcomes(), ["1 failure", "1 success"]);
    assert_eq!((world.raised(), world.sim.engine.open_alerts().count()), (vec!["failing".into()], 0));
}

#[test]
fn a_row_that_stays_open_is_stuck_and_at_last_forgotten() {
    let mut world = World::watching(JobRow { timeout_secs: 60, ..job(NIGHTLY) });
    world.write([accepted(1, 0)]).poll(5);
    world.poll(125);
    assert_eq!(world.raised(), ["stuck"]);
    world.poll(8 * 86_400);
    assert!(world.sim.positions.get("xxl").unwrap().contains(r#""awaited":{}"#));
}

#[test]
fn a_purge_closes_open_runs_and_repeats_none() {
    let mut world = World::watching(job(MINUTELY));
    world.write([ended(1, 0, 200), accepted(2, 60)]).poll(65);
    world.tables.log.remove(&2);
    world.poll(70);
    world.tables.log.clear();
    world.poll(75);
    world.write([ended(3, 120, 200)]).poll(125);
    assert_eq!(world.outcomes(), ["1 success", "2 skipped", "3 success"]);
    world.assert_quiet();
}

#[test]
fn a_truncated_table_is_read_again_even_if_it_has_grown_past_the_position() {
    for count in [1, 3] {
        let mut world = World::watching(job(MINUTELY));
        world.write([ended(1, 0, 200), accepted(2, 60)]).poll(65);
        world.tables.log.clear();
        world.write((1..=count).map(|id| ended(id, 60 + id * 60, 200))).poll(65 + count * 60);
        let again = (1..=count).map(|id| format!("{id} success"));
        assert_eq!(world.outcomes(), Vec::from_iter(["1 success".into(), "2 skipped".into()].into_iter().chain(again)));
        world.assert_quiet();
    }
}

#[test]
fn history_is_bounded_and_pages_nobody() {
    let mut world = World::new("timezone: Asia/Shanghai", job(NIGHTLY));
    world.write((1..=10_500).map(|id| ended(id, (id - 20_000) * 60, 500))).write([accepted(10_501, -86_400)]).poll(-10);
    world.write([ended(10_502, 0, 200)]).poll(5);
    world.poll(50_000);
    assert_eq!(world.runs().len(), 10_001);
    world.assert_quiet();
    assert!(world.sim.positions.get("xxl").unwrap().len() < 300);
}

#[test]
fn the_position_is_bounded() {
    let mut world = World::watching(job(NIGHTLY));
    world.write((1..=5000).map(|n| LogRow { trigger_code: 0, ..accepted(n * 1000, 0) })).poll(5);
    assert!(world.sim.positions.get("xxl").unwrap().len() < 50_000);
}

//! Databases that earlier versions wrote, and copies of them.

mod copy;
mod story;

use serde_json::json;

use crate::support::fixture::{FORMAT_1, FORMAT_2, Fixture};
use crate::support::migration::{assert_same_history, assert_whole, migrate_through_kills};
use crate::support::{Reply, outcome, until};

fn served(name: &str) -> Fixture {
    let mut fixture = Fixture::unpack(name);
    fixture.sidecar.launch();
    fixture
}

#[test]
fn format_2_opens_whole() {
    let fixture = served(FORMAT_2);
    assert_whole(&fixture, &fixture.url("tickwatch.db"));
}

#[test]
fn format_1_migrates_whole() {
    let fixture = served(FORMAT_1);
    assert_whole(&fixture, &fixture.url("tickwatch.db"));
    assert_eq!(fixture.sql("SELECT name FROM sqlite_master WHERE name LIKE 'format1%'"), [""; 0]);
}

#[test]
fn days_outlast_their_runs_and_misses_become_rows() {
    let fixture = served(FORMAT_1);
    let days = |job: &str| {
        let columns = "day, expected, succeeded, failed, missed, other";
        fixture
            .sql(&format!("SELECT {columns} FROM daily_summary WHERE job = '{job}' AND day < '2026-03-03' ORDER BY 1"))
    };
    // Of its first day, retention had left 19 successes, and no alert.
    assert_eq!(days("aged"), ["2026-01-20|1|23|2|1|1", "2026-02-24|0|1|0|0|0"]);
    assert_eq!(days("gone"), ["2026-03-02|3|1|0|2|0"]);
    assert_eq!(days("hiccup"), ["2026-03-02|3|2|0|1|0"]);
    assert_eq!(days("everywhere"), ["2026-03-02|2|1|0|1|0"]);
    // Its one run came a week after its fire time.
    assert_eq!(days("dead-1"), ["2026-02-23|0|1|0|0|0", "2026-03-02|1|0|0|1|0"]);
    assert_eq!(days("twice"), ["2026-03-02|1|2|0|0|0"]);
    let misses = "SELECT job, host, substr(scheduled_at, 12, 5), cause FROM miss_history WHERE status = 'missed'
        AND job IN ('everywhere', 'gone', 'starved', 'tolerant') ORDER BY 1, 3";
    assert_eq!(
        fixture.sql(misses),
        [
            "everywhere|web-2|02:00|unknown",
            "gone||02:02|unknown",
            "gone||02:05|unknown",
            "starved||02:00|pool_blocked",
            "tolerant||02:00|unknown"
        ]
    );
}

#[test]
fn a_removed_job_is_retired_with_its_runs() {
    let fixture = served(FORMAT_1);
    let nameless = format!("removed-{:016x}", xxhash_rust::xxh3::xxh3_64(b"forgotten"));
    for (name, runs) in [("removed", 2), (nameless.as_str(), 1)] {
        assert_eq!(fixture.sidecar.get(&format!("/api/v1/jobs/{name}")).json()["state"], "retired");
        assert_eq!(fixture.sidecar.runs(name).len(), runs);
    }
}

#[test]
fn a_job_that_polling_had_found_is_its_sources_to_list_and_to_retire() {
    let fixture = served(FORMAT_1);
    let job = |name: &str| fixture.sidecar.get(&format!("/api/v1/jobs/shop.Jobs.{name}")).json();
    let list = |names: &[&str]| {
        let task = |name| json!({"runnable": {"target": format!("shop.Jobs.{name}")}, "expression": "0 0 4 * * *"});
        let tasks = json!({"cron": Vec::from_iter(names.iter().map(task)), "fixedDelay": [], "fixedRate": []});
        fixture.stand_in.answer_with(move |request| match request.uri.path() {
            "/shop/scheduledtasks" => Reply::new(200, &tasks),
            "/shop/prometheus" => Reply::new(200, "process_start_time_seconds{application=\"store\"} 1\n"),
            _ => Reply::new(503, ""),
        });
    };
    list(&["report", "new"]);
    until("the inventory", || job("new")["application"] == "store");
    assert_eq!((&job("report")["application"], &job("report")["editable"]), (&json!("store"), &json!(false)));
    assert_ne!(job("report")["state"], "retired");
    list(&["new"]);
    until("the job to retire", || job("report")["state"] == "retired");
}

#[test]
fn runs_that_no_checkpoint_covered_are_not_counted_twice() {
    let mut fixture = Fixture::unpack(FORMAT_1);
    fixture.sql("INSERT INTO runs SELECT id + 500, block, job, started, data FROM runs");
    fixture.sidecar.launch();
    assert_eq!(fixture.sql("SELECT succeeded FROM daily_summary WHERE job = 'steady'"), ["5"]);
}

#[test]
fn a_migration_that_is_killed_at_each_step_ends_the_same_and_in_little_room() {
    let [mut calm, mut killed] = [(); 2].map(|()| Fixture::unpack(FORMAT_1));
    [&calm, &killed].into_iter().for_each(|fixture| fixture.add_runs(60_000, 3));
    let size = |fixture: &Fixture| fixture.sidecar.path("tickwatch.db").metadata().unwrap().len();
    let (before, database) = (size(&calm), killed.url("tickwatch.db"));
    calm.sidecar.launch();
    calm.sidecar.stop();
    assert!(calm.sidecar.log().contains("migrating runs: 60083 to go"));
    assert!(size(&calm) < before * 5 / 4, "it grew from {before} to {} bytes", size(&calm));
    let bulk = "SELECT SUM(expected), SUM(succeeded) FROM daily_summary WHERE job LIKE 'bulk-%'";
    assert_eq!(calm.sql(bulk), ["60000|60000"]);

    assert!(migrate_through_kills(&mut killed.sidecar, &database) >= 4);
    assert_same_history(&database, &calm.url("tickwatch.db"));
    assert_whole(&killed, &database);
}

#[test]
fn what_cannot_be_read_is_set_aside_and_costs_only_itself() {
    let mut fixture = Fixture::unpack(FORMAT_1);
    fixture.sql(
        "UPDATE state SET data = x'c1' WHERE name IN ('engine', 'job/steady', 'alerts/gone', 'host/dead');
         UPDATE runs SET data = 'edited' WHERE id = (SELECT MIN(id) FROM runs);
         UPDATE alerts SET data = x'93' WHERE id = (SELECT MIN(id) FROM alerts);
         UPDATE days SET data = x'' WHERE rowid = 1; UPDATE attempts SET data = x'00' WHERE rowid = (SELECT MIN(rowid) FROM attempts);
         INSERT INTO outbox (receiver, data) VALUES ('chat', x'00'); INSERT INTO inbox (taken, data) VALUES (1, x'c1')",
    );
    fixture.sidecar.launch();
    let tables = "SELECT substr(name, 1, instr(name, '/') - 1), COUNT(*) FROM set_aside GROUP BY 1 ORDER BY 1";
    assert_eq!(fixture.sql(tables), ["alerts|1", "attempts|1", "days|1", "inbox|1", "outbox|1", "runs|1", "state|4"]);
    let sidecar = &fixture.sidecar;
    assert!(sidecar.log().contains("set aside \"runs/"));
    assert_eq!((sidecar.runs("steady").len(), sidecar.runs("in-the-inbox").len()), (5, 1));
    assert_eq!(sidecar.get("/api/v1/jobs/slow").json()["baseline_ms"], 1000);
    assert!(sidecar.alerts().iter().any(|alert| alert["job"] == "gone" && alert["acknowledged_at"].is_string()));
}

#[test]
fn check_and_backup_leave_a_database_unmigrated() {
    let fixture = Fixture::unpack(FORMAT_1);
    let before = std::fs::read(fixture.sidecar.path("tickwatch.db")).unwrap();
    for command in [&["check", "-c", "tickwatch.yaml"][..], &["backup", "saved.db"]] {
        let (status, _, error) = outcome(&mut fixture.sidecar.command(command));
        assert_eq!((status, error.as_str()), (0, ""));
    }
    assert!(std::fs::read(fixture.sidecar.path("tickwatch.db")).unwrap() == before);
    let saved = "SELECT version, (SELECT COUNT(*) FROM runs) FROM tickwatch_format";
    assert_eq!(crate::support::sql::run(&fixture.url("saved.db"), saved), ["1|83"]);
}

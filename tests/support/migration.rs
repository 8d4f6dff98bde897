//! What a migration and a copy must keep, on either database.

use std::time::Duration;

use serde_json::{Value, json};
use tickwatch::views::segment;

use super::fixture::Fixture;
use super::{Sidecar, sql, until};

/// When the story of the fixtures ends, and a little more.
const END_MS: i64 = 1_772_417_400_000;

#[track_caller]
fn assert_fields(what: &str, then: &Value, now: &Value, fields: &[&str]) {
    for field in fields {
        assert_eq!(now[field], then[field], "{field} of {what}");
    }
}

/// Holds a running sidecar to what the API said when the fixture was frozen, as far as time has not changed that.
pub fn assert_whole(fixture: &Fixture, database: &str) {
    let sidecar = &fixture.sidecar;
    assert_eq!(sql::run(database, "SELECT name, reason FROM set_aside"), [""; 0]);
    for then in fixture.said("jobs", "jobs") {
        assert_job(fixture, database, then);
    }
    for then in fixture.said("alerts?state=all&limit=1000", "alerts") {
        assert_alert(fixture, then);
    }
    let silences = sidecar.list("/api/v1/silences", "silences");
    for then in fixture.said("silences", "silences") {
        let id = then["id"].as_str().unwrap();
        let stored = sql::run(database, &format!("SELECT reason FROM silences WHERE id = '{id}'"));
        assert_eq!(json!(stored), json!([then["reason"]]));
        if then["active"] == true {
            let now = silences.iter().find(|now| now["id"] == id).unwrap();
            assert_fields(id, then, now, &["from", "until", "reason", "active"]);
            assert_eq!(now["match"]["job"], then["match"]["job"]);
        }
    }

    let told =
        |path: &str| fixture.stand_in.requests().into_iter().filter(|it| it.uri.path() == path).collect::<Vec<_>>();
    until("the unsent notice", || told("/pager").iter().any(|request| request.body.contains("db down")));
    sidecar.send(r#"{"job":"declined","event":"end"}"#);
    until("the end of an alert from before", || {
        fixture.stand_in.alerts().iter().any(|alert| alert["job"] == "declined" && alert["state"] == "resolved")
    });
    for alert in fixture.stand_in.alerts().iter().filter(|alert| alert["state"] == "firing") {
        assert!(!["gone", "empty", "twice", "hushed"].map(Value::from).contains(&alert["job"]), "told again: {alert}");
    }
    sidecar.append("app.log", "{\"job\":\"later\",\"event\":\"end\"}\n");
    until("the log to go on from its position", || sidecar.runs("later").len() == 1);
    assert_eq!((sidecar.runs("logged").len(), sidecar.runs("backfilled").len()), (2, 1));
}

fn assert_job(fixture: &Fixture, database: &str, then: &Value) {
    let name = then["name"].as_str().unwrap();
    let path = format!("jobs/{}", segment(name));
    let now = fixture.sidecar.get(&format!("/api/v1/{path}")).json();
    let settings = ["name", "schedule", "timezone", "owner", "labels", "pool", "configured", "editable", "source"];
    let learnt = ["baseline_ms", "recent_durations_ms", "last_success_at", "last_start_at", "last_host"];
    assert_fields(name, then, &now, &[&settings[..], &learnt].concat());
    assert_eq!(now["state"] == "paused", then["state"] == "paused", "{name}");

    let runs = fixture.sidecar.runs(name);
    let runs_then = fixture.said(&format!("{path}/runs?limit=1000"), "runs");
    assert_eq!(runs.len(), runs_then.len(), "{name}");
    for then in runs_then {
        // The runs that the inbox makes are numbered after those that a test has added.
        let is_renumbered = |run: &&Value| run["id"].as_u64() > Some(1000) && run["started_at"] == then["started_at"];
        let now = runs
            .iter()
            .find(|run| run["id"] == then["id"])
            .or_else(|| runs.iter().find(is_renumbered))
            .unwrap_or_else(|| panic!("{name} lacks {then}"));
        let all: Vec<&str> = then.as_object().unwrap().keys().map(String::as_str).filter(|key| *key != "id").collect();
        let is_open = then["status"] == "running";
        assert_fields(name, then, now, if is_open { &["run_id", "host", "started_at", "scheduled_at"] } else { &all });
    }

    // Sums, since format 1 counted a run on the day that it arrived.
    let days = fixture.said(&format!("{path}/stats?range=30d"), "buckets");
    for count in ["succeeded", "failed", "missed"] {
        let then: i64 = days.iter().map(|day| day[count].as_i64().unwrap()).sum();
        let select = format!(
            "SELECT CAST(COALESCE(SUM({count}), 0) AS BIGINT) FROM daily_summary
             WHERE job = '{name}' AND day BETWEEN '2026-02-01' AND '2026-03-02'"
        );
        let now: i64 = sql::run(database, &select)[0].parse().unwrap();
        // Its failed attempt has waited in vain for a retry.
        assert!(now == then || name == "retrying", "{name} has {now} {count}, and had {then}");
    }
}

fn assert_alert(fixture: &Fixture, then: &Value) {
    let path = format!("/api/v1/alerts/{}", then["id"]);
    let (then, now) = (&fixture.answers[&path], fixture.sidecar.get(&path).json());
    let subject = ["kind", "job", "host", "pool", "source", "receiver", "started_at", "acknowledged_at"];
    assert_fields(&path, then, &now, &subject);
    // These are about tickwatch's own surroundings, or end with time.
    let may_end = ["delivery_failing", "source_down", "clock_skew", "pool_saturated", "host_silent", "slow"];
    if !may_end.map(Value::from).contains(&then["kind"]) {
        let rest = ["state", "severity", "cause", "resolved_at", "due_at", "error", "runs_lost", "owner", "labels"];
        assert_fields(&path, then, &now, &rest);
    }
    for attempt in then["deliveries"].as_array().unwrap() {
        let is_it = |kept: &Value| ["receiver", "reason", "error"].iter().all(|field| kept[field] == attempt[field]);
        let is_in_the_inbox = attempt["at"].as_str() >= Some("2026-03-02T02:06:32Z");
        assert!(is_in_the_inbox || now["deliveries"].as_array().unwrap().iter().any(is_it), "{path} lacks {attempt}");
    }
}

#[track_caller]
pub fn assert_same_history(one: &str, other: &str) {
    let (one, other) = (history(one), history(other));
    let only =
        |these: &[String], those: &[String]| Vec::from_iter(these.iter().filter(|row| !those.contains(row)).cloned());
    assert!(one == other, "only one has {:?}, and only the other {:?}", only(&one, &other), only(&other, &one));
}

/// The history up to the end of the story, as either database gives it. A removed job's runs go in the background.
fn history(database: &str) -> Vec<String> {
    let selects = [
        "SELECT name, COUNT(*), CAST(SUM(flags) AS BIGINT), MAX(details) FROM runs JOIN jobs ON jobs.id = job
            WHERE started_at < END AND status <> 5 AND name NOT IN ('billing.Jobs.invoice', 'in-the-inbox', 'doomed')
            GROUP BY 1",
        "SELECT name, day, expected, succeeded, failed, missed, timed, total_ms FROM days JOIN jobs ON jobs.id = job
            WHERE day < END / 86400000",
        "SELECT job, host, first_at, last_at, fire_times, cause FROM misses WHERE kind = 'missed' AND first_at < END",
        "SELECT id, job_id, kind, started_at, acknowledged_at FROM alerts WHERE started_at < END",
        "SELECT alert, receiver, outcome, attempts FROM deliveries WHERE last_at < END AND outcome = 'failed'",
    ];
    let mut rows = sql::run(database, &selects.join(";").replace("END", &END_MS.to_string()));
    rows.sort_unstable();
    rows
}

pub fn serve(sidecar: &mut Sidecar, database: &str) {
    sidecar.launch_with(|command| _ = command.args(["--database", database]));
}

/// Kills the migration of a database again and again, ever later after each step that it logs. Returns how often.
pub fn migrate_through_kills(sidecar: &mut Sidecar, database: &str) -> usize {
    let steps = ["the database from format 1", "migrating alerts", "migrating attempts", "migrating runs"];
    let steps = steps.into_iter().chain(["migrating runs"; 5]).chain(["reading days", "migrating days"]);
    let mut kills = 0;
    for (round, step) in steps.chain(["migrating days", "migrating inbox"]).enumerate() {
        let mut command = sidecar.command(&["serve", "-c", "tickwatch.yaml", "--listen", "127.0.0.1:0"]);
        command.args(["--database", database]).stderr(std::fs::File::create(sidecar.path("stderr.txt")).unwrap());
        let mut child = command.spawn().unwrap();
        while ![step, "migrating inbox", "listening on"].iter().any(|line| sidecar.log().contains(line)) {
            assert!(child.try_wait().unwrap().is_none(), "it exited: {}", sidecar.log());
            std::thread::sleep(Duration::from_millis(1));
            // An earlier round may have finished this step.
            if round < 9 && sidecar.log().contains(if round < 3 { "migrating runs" } else { "reading days" }) {
                break;
            }
        }
        let pause = if step == "migrating runs" { (round as u64 - 2) * 130 } else { round as u64 % 3 * 4 };
        std::thread::sleep(Duration::from_millis(pause));
        child.kill().unwrap();
        child.wait().unwrap();
        kills +=
            usize::from(!["migrated the database", "listening on"].iter().any(|line| sidecar.log().contains(line)));
    }
    serve(sidecar, database);
    kills
}

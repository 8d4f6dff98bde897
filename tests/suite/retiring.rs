//! Retired, renamed and removed jobs, through the API, the pages and the commands.

use serde_json::{Value, json};

use crate::support::{Hook, Sidecar, eventually, outcome, until};

const BOTH: &str = "jobs: [{name: old, every: 1h}, {name: new, every: 1h}]";
const ONE: &str = "jobs: [{name: new, every: 1h}]";

fn job(sidecar: &Sidecar, name: &str) -> Value {
    sidecar.get(&format!("/api/v1/jobs/{name}")).json()
}

/// Six successes, which make a baseline.
fn succeed(sidecar: &Sidecar, job: &str) {
    let run = |id| json!({"job": job, "event": "end", "duration_ms": 1000, "run_id": id, "trigger": "manual"});
    sidecar.send(Value::from_iter((0..6).map(run)));
}

fn retire_old(sidecar: &Sidecar) {
    sidecar.write("tickwatch.yaml", ONE);
    until("the job to retire", || job(sidecar, "old")["state"] == "retired");
}

#[test]
fn a_retired_job_leaves_the_lists_and_the_metrics_and_keeps_its_page() {
    let sidecar = Sidecar::start(BOTH);
    succeed(&sidecar, "old");
    sidecar.send(json!({"job": "old", "event": "end", "status": "failure"}));
    let id = sidecar.await_alert("failing")["id"].clone();
    retire_old(&sidecar);

    let old = job(&sidecar, "old");
    assert!(old["retired_at"].is_string() && old["next_run_at"].is_null() && old["baseline_ms"] == 1000, "{old}");
    assert_eq!(sidecar.runs("old").len(), 7);
    for (path, is_there) in [
        ("/api/v1/jobs", false),
        ("/api/v1/jobs?state=retired", true),
        ("/metrics", false),
        ("/", false),
        ("/?state=retired", true),
    ] {
        let text = sidecar.get(path).text;
        assert_eq!(text.contains("\"old\"") || text.contains("jobs/old"), is_there, "{path}");
    }
    assert!(sidecar.get("/").text.contains("1 retired") && sidecar.get("/jobs/old").text.contains("It retired"));
    let alert = eventually("the alert's end", || {
        Some(sidecar.get(&format!("/api/v1/alerts/{id}")).json()).filter(|alert| alert["state"] == "resolved")
    });
    assert_eq!(alert["retired"], true);
    assert!(sidecar.get(&format!("/alerts/{id}")).text.contains(">retired</span>"));

    let said = |args: &[&str]| outcome(&mut sidecar.command(args)).1;
    assert!(!said(&["status"]).contains("old") && said(&["status", "--retired"]).contains("old"));
    assert!(said(&["alerts", "--all"]).contains("retired"));
}

#[test]
fn an_include_file_that_is_empty_for_a_moment_changes_nothing() {
    let (hook, jobs) = (Hook::start(), "jobs: [{name: old, cron: '0 2 * * *'}, {name: parked, every: 1s}]");
    let config = |marker| {
        format!(
            "include: more.yaml\njobs: [{{name: {marker}}}]\nreceivers: [{{name: r, webhook: {{url: '{}'}}}}]",
            hook.url
        )
    };
    let mut sidecar = Sidecar::prepare(&config("first"));
    sidecar.write("more.yaml", jobs);
    sidecar.launch();
    succeed(&sidecar, "old");
    sidecar.send(json!({"job": "old", "event": "end", "status": "failure"}));
    sidecar.post("/api/v1/jobs/parked/pause", "");
    let id = sidecar.await_alert("failing")["id"].clone();
    for (content, marker) in [("", "second"), (jobs, "third")] {
        sidecar.write("more.yaml", content);
        sidecar.write("tickwatch.yaml", config(marker));
        until("the reload", || job(&sidecar, marker)["name"] == marker);
        let (old, parked) = (job(&sidecar, "old"), job(&sidecar, "parked"));
        assert_eq!(json!([old["state"], old["baseline_ms"], parked["state"]]), json!(["critical", 1000, "paused"]));
    }
    assert_eq!(sidecar.await_alert("failing")["id"], id);
    assert!(hook.requests().iter().all(|request| !request.json().to_string().contains("\"resolved\"")));
}

#[test]
fn a_job_is_renamed_with_its_history_once_nobody_declares_the_old_name() {
    let mut sidecar = Sidecar::start(BOTH);
    succeed(&sidecar, "old");
    let (status, _, errors) = outcome(&mut sidecar.command(&["rename", "old", "new"]));
    assert!(status == 1 && errors.contains("the config file"), "{errors}");
    retire_old(&sidecar);
    for (args, reason) in [(["old", "old"], "its name already"), (["olb", "x"], "no job"), (["old", " "], "empty")] {
        let (status, _, errors) = outcome(sidecar.command(&["rename"]).args(args));
        assert!(status == 2 && errors.contains(reason), "{errors}");
    }
    sidecar.send(json!({"job": "new", "event": "end"}));
    let (status, said, errors) = outcome(&mut sidecar.command(&["rename", "old", "new"]));
    assert!(status == 0 && said.contains("Renamed old to new"), "{errors}");
    sidecar.kill();
    sidecar.launch();
    assert_eq!((sidecar.runs("new").len(), &job(&sidecar, "new")["baseline_ms"]), (7, &json!(1000)));
    assert_eq!(sidecar.get("/api/v1/jobs/old").status, 404);
}

#[test]
fn a_removed_job_is_forgotten_with_its_history() {
    let sidecar = Sidecar::start(BOTH);
    succeed(&sidecar, "old");
    assert_eq!(outcome(&mut sidecar.command(&["remove", "old"])).0, 1);
    retire_old(&sidecar);
    assert_eq!([0, 1].map(|_| outcome(&mut sidecar.command(&["remove", "old"])).0), [0, 2]);
    sidecar.send(json!({"job": "old", "event": "end"}));
    assert_eq!((sidecar.runs("old").len(), &job(&sidecar, "old")["baseline_ms"]), (1, &Value::Null));
}

#[test]
fn an_applications_job_can_be_renamed_or_removed_only_once_no_live_instance_lists_it() {
    let sidecar = Sidecar::start("");
    let jobs = json!([{"name": "a", "every": "1h"}, {"name": "b", "every": "1h"}]);
    let instance = json!({"application": "shop", "instance": "1", "heartbeat": "30s", "jobs": jobs});
    sidecar.post("/api/v1/instances", &instance);
    let refusal = sidecar.post("/api/v1/jobs/a/rename", json!({"to": "c"}));
    assert!(refusal.status == 409 && refusal.text.contains("`shop`"), "{refusal:?}");
    assert_eq!(outcome(&mut sidecar.command(&["remove", "b"])).0, 1);
    sidecar.post("/api/v1/instances/goodbye", &instance);
    assert_eq!(sidecar.post("/api/v1/jobs/a/rename", json!({"to": "c"})).json()["name"], "c");
    assert_eq!(outcome(&mut sidecar.command(&["remove", "b"])).0, 0);
    assert_eq!(sidecar.get("/api/v1/jobs/b").status, 404);
    assert_eq!(sidecar.get("/api/v1/instances").json(), json!({"instances": []}));
}

#[test]
fn a_job_that_vanished_with_all_the_others_can_be_renamed_at_once() {
    let sidecar = Sidecar::start(BOTH);
    succeed(&sidecar, "old");
    sidecar.write("tickwatch.yaml", "jobs: [{name: moved, every: 1h}]");
    until("the reload", || job(&sidecar, "moved")["name"] == "moved");
    assert_eq!(sidecar.post("/api/v1/jobs/old/rename", json!({"to": "moved"})).json()["baseline_ms"], 1000);
}

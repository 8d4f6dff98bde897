//! The commands that show what a server knows, and those that describe tickwatch itself.

use serde_json::{Value, json};

use crate::support::{Sidecar, outcome, repo_file, tickwatch, until};

#[test]
fn status_exits_1_while_an_alert_fires_and_runs_and_alerts_tell_of_it() {
    let mut sidecar = Sidecar::start("jobs: [{name: a/b, cron: '0 2 * * *', timezone: Asia/Shanghai}]");
    let run = |args: &[&str]| outcome(&mut sidecar.command(args));
    let as_json =
        |args: &[&str]| serde_json::from_str::<Value>(&run(&[args, &["--format", "json"]].concat()).1).unwrap();
    let (status, out, _) = run(&["status"]);
    assert!(status == 0 && out.contains("02:00:00") && out.contains("1 job, 0 alerts firing"), "{out}");

    sidecar.send(json!({"job": "a/b", "event": "end", "status": "failure", "message": "db \u{1b}[2Jdown"}));
    sidecar.await_alert("failing");
    for (args, expected) in [(&["status"][..], 1), (&["alerts"], 0), (&["runs", "a/b"], 0)] {
        let (status, out, _) = run(args);
        assert!(status == expected && out.contains("down") && !out.contains('\u{1b}'), "{args:?}: {out}");
    }
    assert_eq!(as_json(&["status"])["jobs"][0]["state"], "critical");
    assert_eq!(as_json(&["alerts", "--job", "other"]), json!({"alerts": []}));

    sidecar.send(json!({"job": "a/b", "event": "end"}));
    until("status to exit 0", || run(&["status"]).0 == 0);
    assert_eq!(run(&["alerts"]).1, "No alerts.\n");
    until("the resolved alert", || as_json(&["alerts", "--all"])["alerts"][0]["state"] == "resolved");
    let latest = as_json(&["runs", "a/b", "-n", "1"]);
    assert!(latest["runs"][0]["status"] == "success" && latest["runs"][1].is_null(), "{latest}");
    assert_eq!(run(&["runs", "other"]).0, 2);

    sidecar.stop();
    let (status, _, errors) = outcome(&mut sidecar.command(&["status"]));
    assert!(status == 1 && errors.contains("cannot reach"), "{errors}");
}

#[test]
fn completions_and_the_schema_are_printed() {
    for shell in ["bash", "zsh", "fish"] {
        let (status, script, _) = outcome(tickwatch().args(["completions", shell]));
        assert!(status == 0 && script.contains("test-notify"), "{shell}");
    }
    let printed = outcome(tickwatch().arg("schema").env("TZ", "Asia/Tokyo")).1;
    assert!(printed == std::fs::read_to_string(repo_file("config/schema.json")).unwrap());
}

//! The protocol for instances.

use serde_json::{Value, json};
use tickwatch::engine::inventory_print;
use tickwatch::model::{Action, Inventory, ListedJob, Presence};
use tickwatch::time::Span;

use crate::sim::{Sim, time};
use crate::support::{Answer, Sidecar};

fn inventory(application: &str, instance: &str, jobs: Value) -> Value {
    json!({"application": application, "instance": instance, "host": "h", "heartbeat": "30s", "jobs": jobs})
}

fn report(sidecar: &Sidecar, application: &str, instance: &str, jobs: Value) -> Answer {
    sidecar.post("/api/v1/instances", inventory(application, instance, jobs))
}

fn hourly(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"name": name, "every": "1h"})).collect()
}

fn goodbye(sidecar: &Sidecar, application: &str, instance: &str) -> u16 {
    sidecar.post("/api/v1/instances/goodbye", json!({"application": application, "instance": instance})).status
}

fn job(sidecar: &Sidecar, name: &str) -> Value {
    sidecar.get(&format!("/api/v1/jobs/{}", tickwatch::views::segment(name))).json()
}

fn names(sidecar: &Sidecar, query: &str) -> Value {
    sidecar.list(&format!("/api/v1/jobs?{query}"), "jobs").iter().map(|job| job["name"].clone()).collect()
}

fn instances(sidecar: &Sidecar) -> Value {
    let row = |it: &Value| json!([it["application"], it["instance"], it["state"], it["jobs"]]);
    sidecar.list("/api/v1/instances", "instances").iter().map(row).collect()
}

#[test]
fn a_rolling_deploy_retires_a_job_when_the_last_replica_that_had_it_leaves() {
    let mut sidecar = Sidecar::start("");
    let answer = report(&sidecar, "shop", "old", hourly(&["a", "b", "c"]));
    assert_eq!((answer.status, answer.json()), (200, json!({"jobs": 3, "problems": []})));
    report(&sidecar, "shop", "new", hourly(&["a", "b"]));
    sidecar.send(json!({"job": "a", "event": "start", "application": "shop", "instance": "old"}));
    sidecar.kill();
    sidecar.launch();
    assert_eq!(instances(&sidecar), json!([["shop", "new", "live", 2], ["shop", "old", "live", 3]]));
    assert_eq!((names(&sidecar, ""), &job(&sidecar, "c")["application"]), (json!(["a", "b", "c"]), &json!("shop")));
    assert!(sidecar.get("/hosts").text.contains("<code>old</code>"));

    assert_eq!([goodbye(&sidecar, "shop", "old"), goodbye(&sidecar, "shop", "unknown")], [204, 204]);
    assert_eq!((names(&sidecar, ""), names(&sidecar, "state=retired")), (json!(["a", "b"]), json!(["c"])));
    assert_eq!(sidecar.runs("a")[0]["status"], "lost");
}

#[test]
fn two_applications_never_share_a_job() {
    let sidecar = Sidecar::start("");
    report(&sidecar, "shop", "1", hourly(&["cleanup"]));
    report(&sidecar, "crm", "1", hourly(&["cleanup"]));
    sidecar.send(json!({"job": "cleanup", "event": "end", "application": "crm", "instance": "1"}));
    assert_eq!((sidecar.runs("cleanup").len(), sidecar.runs("crm/cleanup").len()), (0, 1));
    assert_eq!(sidecar.list("/api/v1/instances?application=crm", "instances").len(), 1);
}

#[test]
fn a_bad_job_is_listed_with_its_problem_and_spoils_no_other() {
    let sidecar = Sidecar::start("");
    report(&sidecar, "shop", "1", hourly(&["good", "cron", "zone", "grace", "typo", "pool", "url", "due", "own"]));
    let jobs = json!([
        {"name": "good", "every": "2h", "problem": null},
        {"name": "cron", "cron": "0 25 * * *", "owner": "ops"},
        {"name": "zone", "cron": "0 2 * * *", "timezone": "Mars"},
        {"name": "grace", "every": "1h", "grace": 5, "labels": {"a": []}},
        {"name": "typo", "every": "1h", "ownr": "ops"},
        {"name": "pool", "every": "1h", "pool": "a\u{0}b"},
        {"name": "url", "every": "1h", "rerun_url": sidecar.url},
        {"name": "due", "every": "1h", "first_due": "soon"},
        {"name": "own", "every": "1h", "problem": "no such user, PGPASSWORD=hunter2"},
        {"name": "two\nlines", "every": "1h"},
        {"name": "good"},
        {"every": "1h"},
        7,
    ]);
    let answer = report(&sidecar, "shop", "1", jobs).json();
    let listed = Vec::from_iter(answer["problems"].as_array().unwrap().iter().map(|it| it["listed"] == true));
    assert_eq!((&answer["jobs"], listed), (&json!(10), [[true; 8].as_slice(), &[false; 3]].concat()), "{answer}");
    for (name, is_scheduled, reason) in [
        ("cron", false, "hour"),
        ("zone", false, "Mars"),
        ("grace", true, "labels.a"),
        ("typo", true, "ownr"),
        ("pool", true, "control characters"),
        ("url", true, "only the config file"),
        ("due", true, "first_due"),
        ("own", true, "no such user, PGPASSWORD=***"),
        ("two lines", false, "line breaks"),
    ] {
        let job = job(&sidecar, name);
        assert!(job["problem"].as_str().is_some_and(|problem| problem.contains(reason)), "{job}");
        assert_eq!((job["schedule"].is_object(), &job["state"]), (is_scheduled, &json!("waiting")), "{job}");
    }
    let (good, cron) = (job(&sidecar, "good"), job(&sidecar, "cron"));
    assert_eq!(json!([good["schedule"]["every"], good["problem"], cron["owner"]]), json!(["2h", null, "ops"]));
    assert!(sidecar.get("/jobs/own").text.contains("no such user"));
    assert!(sidecar.get("/api/v1/sources").text.contains("listed twice"));
}

#[test]
fn a_bad_inventory_is_refused_by_its_field_and_changes_nothing() {
    let sidecar = Sidecar::start("");
    let good = inventory("shop", "1", hourly(&["a"]));
    assert_eq!(sidecar.post("/api/v1/instances", format!("\u{feff}{good:#}\r\n")).status, 200);
    for (key, value, reason) in [
        ("jobs", Value::Null, "jobs"),
        ("jobs", json!(vec![0; 10_001]), "limit of 10000"),
        ("heartbeat", json!("2h"), "from 1s to 1h"),
        ("heartbeat", json!(30), "heartbeat"),
        ("application", json!(" "), "application: must not be empty"),
        ("instance", json!("a\u{0}"), "instance: must not"),
        ("host", json!("h".repeat(201)), "host: is longer"),
    ] {
        let mut body = inventory("shop", "1", json!([]));
        body[key] = value;
        let answer = sidecar.post("/api/v1/instances", body);
        assert!(answer.status == 400 && answer.text.contains(reason), "{answer:?}");
    }
    for body in ["", "[]", "{}", r#"{"application":"shop","instance":"1","heartbeat":"1m"}"#, &format!("{good}{good}")]
    {
        assert_eq!(sidecar.post("/api/v1/instances", body).status, 400, "{body}");
    }
    assert_eq!(names(&sidecar, ""), json!(["a"]));
}

#[test]
fn a_limited_token_cannot_retire_another_teams_jobs_or_end_its_instances() {
    let mut sidecar = Sidecar::start(
        "tokens: [{token: admin, scope: admin}, {token: limited, scope: ingest, jobs: ['billing.*', shared]},
                  {token: prefixed, scope: ingest, prefix: staging.}]",
    );
    sidecar.token = Some("admin".into());
    report(&sidecar, "payroll", "1", hourly(&["pay"]));
    report(&sidecar, "shared", "1", hourly(&["theirs"]));

    sidecar.token = Some("limited".into());
    for application in ["payroll", "shared"] {
        assert_eq!(report(&sidecar, application, "1", json!([])).status, 403);
        assert_eq!(goodbye(&sidecar, application, "1"), 403);
    }
    let answer = report(&sidecar, "billing", "1", hourly(&["billing.a", "pay", "new"])).json();
    assert_eq!((&answer["jobs"], &answer["problems"][1]["listed"]), (&json!(1), &json!(false)), "{answer}");
    sidecar.send(json!({"job": "billing.a", "event": "end", "application": "payroll", "instance": "1"}));

    sidecar.token = Some("prefixed".into());
    assert_eq!(report(&sidecar, "payroll", "1", hourly(&["pay"])).status, 200);
    sidecar.send(json!({"job": "pay", "event": "end", "application": "payroll", "instance": "1"}));
    assert_eq!(goodbye(&sidecar, "payroll", "1"), 204);

    sidecar.token = Some("admin".into());
    assert_eq!(names(&sidecar, ""), json!(["billing.a", "pay", "staging.pay", "theirs"]));
    assert_eq!(["billing.a", "pay", "staging.pay"].map(|job| sidecar.runs(job).len()), [1, 0, 1]);
    let wanted = json!([
        ["staging.payroll", "1", "stopped", 1],
        ["billing", "1", "live", 1],
        ["payroll", "1", "live", 1],
        ["shared", "1", "live", 1]
    ]);
    assert_eq!(instances(&sidecar), wanted);
}

#[test]
fn an_event_whose_application_is_no_name_is_still_taken() {
    let sidecar = Sidecar::start("");
    sidecar.send(json!({"job": "a", "event": "end", "application": {"name": "shop"}, "instance": "10.0.0.1:80"}));
    assert_eq!(sidecar.runs("a").len(), 1);
}

#[test]
fn a_repeated_inventory_keeps_its_instance_alive_and_is_not_stored_again() {
    let start = time("2027-03-01T10:00:00Z");
    let (mut sim, beat) = (Sim::new("", start), Span::from_secs(30));
    let inventory = Inventory {
        application: "shop".into(),
        instance: "1".into(),
        presence: Presence::Heartbeat(beat),
        jobs: vec![ListedJob { name: "a".into(), ..ListedJob::default() }],
        ..Inventory::default()
    };
    let print = inventory_print(&inventory.jobs);
    let heartbeat = || Action::Heartbeat { application: "shop".into(), instance: "1".into() };
    assert!(!sim.engine.is_repeat(&inventory, print));
    sim.act(start, Action::Inventory(inventory.clone().into()));
    (1..=20).for_each(|count| sim.act(start + beat * count, heartbeat()));
    assert!(sim.story().is_empty() && sim.engine.is_repeat(&inventory, print));
    assert!(!sim.engine.is_repeat(&inventory, inventory_print(&[])));
    assert!(!sim.engine.is_repeat(&Inventory { host: Some("h".into()), ..inventory.clone() }, print));

    sim.advance(start + beat * 30);
    assert!(sim.engine.open_alerts().count() == 1 && !sim.engine.is_repeat(&inventory, print));
    sim.act(start + beat * 30, heartbeat());
    assert_eq!(sim.engine.open_alerts().count(), 0);
}

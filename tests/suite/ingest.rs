//! What the event endpoint and pings take, and what they refuse.

use std::io::Write;

use reqwest::Method;
use serde_json::json;

use crate::support::{Answer, Sidecar};

#[test]
fn every_shape_of_body_is_read() {
    let sidecar = Sidecar::start("");
    let event = r#"{"job":"a","event":"end"}"#;
    let bodies = [
        (event.replace('}', r#","counts":{"rows":"3","none":null}}"#), 1),
        (format!("[{event},\n{event}]"), 2),
        (format!("\u{feff}{event}\r\n\r\n{event}\r\n"), 2),
        ("{\n  \"job\": \"a\",\n  \"event\": \"END\"\n}\n".to_owned(), 1),
    ];
    for (body, count) in bodies {
        assert_eq!(sidecar.post("/api/v1/events", &body).json(), json!({"accepted": count}), "{body}");
    }
    assert_eq!(sidecar.runs("a").len(), 6);
    assert_eq!(sidecar.get("/api/v1/jobs/a").json()["schedule"], json!(null));
}

#[test]
fn a_bad_event_names_its_field_and_the_rest_are_kept() {
    let sidecar = Sidecar::start("");
    let bad = [
        ("job", json!({"event": "end"})),
        ("job", json!({"job": "库".repeat(201), "event": "end"})),
        ("event", json!({"job": "a", "event": "finish"})),
        ("at", json!({"job": "a", "event": "end", "at": "03/04/2027"})),
        ("at", json!({"job": "a", "event": "end", "at": "2999-01-01T00:00:00Z"})),
        ("duration_ms", json!({"job": "a", "event": "end", "duration_ms": -1})),
        ("shard", json!({"job": "a", "event": "end", "shard": {"index": 4, "total": 4}})),
        ("schedule", json!({"job": "a", "event": "start", "schedule": {"cron": "0 0 30 2 *"}})),
    ];
    let good = json!({"job": "库".repeat(200), "event": "end"});
    let answer = sidecar.post("/api/v1/events", json!(bad.iter().map(|it| &it.1).chain([&good]).collect::<Vec<_>>()));
    assert_eq!((answer.status, &answer.json()["accepted"]), (400, &json!(1)));
    for (index, (field, _)) in bad.iter().enumerate() {
        let rejected = &answer.json()["rejected"][index];
        assert!(rejected["index"] == index && rejected["error"].as_str().unwrap().starts_with(field), "{rejected}");
    }
    assert_eq!(sidecar.runs(&"库".repeat(200)).len(), 1);
}

#[test]
fn pings_pair_and_keep_the_end_of_their_output() {
    let sidecar = Sidecar::start("");
    sidecar.get("/ping/db%2Fbackup/start?rid=7");
    assert_eq!(sidecar.runs("db/backup")[0]["status"], "running");
    sidecar.post("/ping/db%2Fbackup/3?rid=7", format!("{}the end", "é".repeat(20_000)));
    let runs = sidecar.runs("db/backup");
    let message = runs[0]["message"].as_str().unwrap();
    assert_eq!((runs.len(), &runs[0]["status"], &runs[0]["exit_code"]), (1, &json!("failure"), &json!(3)));
    assert!(message.ends_with("éthe end") && message.starts_with('é') && message.len() <= 10 << 10);
    assert_eq!(sidecar.get("/ping/a/256").status, 400);
}

#[test]
fn the_size_limit_counts_unpacked_bytes() {
    let sidecar = Sidecar::start("");
    let send = |padding: usize| {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        write!(packer, "{{\"job\":\"a\",\"event\":\"end\"}}{}", " ".repeat(padding)).unwrap();
        let request = sidecar.request(Method::POST, "/api/v1/events").header("content-encoding", "gzip");
        Answer::of(request.body(packer.finish().unwrap()))
    };
    assert_eq!(send(1000).status, 200);
    let refusal = send(16 << 20);
    assert!(refusal.status == 413 && refusal.text.contains("16 MiB"), "{refusal:?}");
}

#[test]
fn lists_come_in_pages() {
    let sidecar = Sidecar::start("");
    for index in 0..5 {
        sidecar.send(
            json!([{"job": format!("job-{index}"), "event": "end", "exit_code": 1}, {"job": "many", "event": "end"}]),
        );
    }
    for (path, key, total) in [("jobs", "jobs", 6), ("jobs/many/runs", "runs", 5), ("alerts", "alerts", 5)] {
        let (mut seen, mut cursor) = (std::collections::BTreeSet::new(), Some(String::new()));
        while let Some(query) = cursor {
            let page = sidecar.get(&format!("/api/v1/{path}?limit=2{query}")).json();
            assert!(page[key].as_array().unwrap().iter().all(|item| seen.insert(item.to_string())));
            cursor = page["next"].as_str().map(|next| format!("&cursor={next}"));
        }
        assert_eq!(seen.len(), total, "{path}");
    }
}

#[test]
fn healthchecks_urls_work_with_and_without_their_prefix() {
    const UUID: &str = "5bf66975-d4c7-4bf5-bcc8-b8d8a82ea278";
    let sidecar = Sidecar::start(&format!("tokens: [{{token: key, scope: admin}}]\njobs: [{{name: a, uuid: {UUID}}}]"));
    let start = sidecar.post(&format!("/{UUID}/start?rid={}", UUID.to_uppercase()), "");
    assert_eq!((start.status, &*start.text, &start.headers["ping-body-limit"]), (200, "OK", &10240.into()));
    for (path, status) in [
        (format!("/ping/{UUID}/2?rid={UUID}"), 200),
        (format!("/ping/{UUID}/"), 200),
        (format!("/ping/{UUID}/256"), 400),
        (format!("/ping/{UUID}?rid="), 400),
        (format!("/ping/{}", UUID.replace('5', "6")), 404),
        ("/key/fresh/start?create=1".into(), 201),
        ("/ping/key/fresh?create=1".into(), 200),
        ("/wrong/fresh".into(), 404),
    ] {
        assert_eq!(sidecar.post(&path, "").status, status, "{path}");
    }
    let mut sidecar = sidecar;
    sidecar.token = Some("key".into());
    assert_eq!(sidecar.runs("a").iter().map(|run| &run["status"]).collect::<Vec<_>>(), ["success", "failure"]);
    assert_eq!(sidecar.get("/api/v1/jobs/fresh").json()["schedule"]["every"], "1d");
    assert!(!sidecar.get("/api/v1/jobs/a").text.contains(UUID), "a UUID is a credential");
}

#[test]
fn without_tokens_a_ping_key_is_passed_over_and_a_typo_is_not() {
    let sidecar = Sidecar::start("");
    assert_eq!(sidecar.get("/ping/fqOOd6-F4MMNuCEnzTU01w/backup").status, 200);
    assert_eq!(sidecar.get("/ping/backup/strat").status, 400);
    assert_eq!(sidecar.list("/api/v1/jobs", "jobs").iter().map(|job| &job["name"]).collect::<Vec<_>>(), ["backup"]);
}

#[test]
fn a_scrape_of_many_jobs_heads_each_family_once() {
    let sidecar = Sidecar::start("");
    sidecar.send(
        (0..1200).map(|job| format!("{}\n", json!({"job": format!("j{job}"), "event": "end"}))).collect::<String>(),
    );
    sidecar.send(json!({"job": "j1100", "event": "end", "duration_ms": 0}));
    let text = sidecar.get("/metrics").text;
    let count = |start: &str| text.lines().filter(|line| line.starts_with(start)).count();
    assert_eq!(
        ["# TYPE tickwatch_running ", "tickwatch_running{", "# TYPE tickwatch_last_duration"].map(count),
        [1, 1200, 1]
    );
}

fn statuses(sidecar: &Sidecar, job: &str) -> Vec<String> {
    sidecar.runs(job).iter().rev().map(|run| run["status"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_ping_is_credited_to_no_other_job() {
    let sidecar = Sidecar::start("jobs: [{name: backup}, {name: billing/backup}]");
    for (path, status) in [
        ("/ping/billing/backup", 200),
        ("/ping/billing/backup/fail", 200),
        ("/ping/payroll/backup", 400),
        ("/ping/payroll/backup?create=1", 400),
        ("/ping/nightly-billing-export/backup", 400),
        ("/ping/backup/failed", 400),
        ("/ping//fail", 400),
        ("/ping//1", 400),
    ] {
        assert_eq!(sidecar.get(path).status, status, "{path}");
    }
    assert_eq!(statuses(&sidecar, "billing/backup"), ["success", "failure"]);
    assert_eq!((sidecar.runs("backup").len(), sidecar.list("/api/v1/jobs", "jobs").len()), (0, 2));
}

#[test]
fn a_tokens_prefix_keeps_its_slugs_apart() {
    let mut sidecar =
        Sidecar::start("tokens: [{token: live, scope: admin}, {token: trial, scope: ingest, prefix: staging.}]");
    for (path, status) in
        [("/ping/live/backup/fail", 200), ("/trial/backup", 200), ("/ping/trial/start", 400), ("/ping/live/0", 400)]
    {
        assert_eq!(sidecar.get(path).status, status, "{path}");
    }
    sidecar.token = Some("trial".into());
    sidecar.send(json!({"job": "backup", "event": "end", "status": "skipped"}));
    sidecar.token = Some("live".into());
    assert_eq!(statuses(&sidecar, "backup"), ["failure"]);
    assert_eq!(statuses(&sidecar, "staging.backup"), ["success", "skipped"]);
}

#[test]
fn a_ping_may_state_its_outcome_in_its_query() {
    let sidecar = Sidecar::start("");
    let cases = [
        ("?status=up&msg=OK&ping=", "success"),
        ("?status=down&msg=offline", "failure"),
        ("?state=run&series=1", "running"),
        ("?State=FAIL", "failure"),
        ("?state=complete&status_code=3", "failure"),
        ("?success=false&error=timeout", "failure"),
        ("?success=true&colour=red", "success"),
        ("/fail?status=up", "failure"),
        ("/start?status=up", "running"),
    ];
    for (index, (ending, status)) in cases.into_iter().enumerate() {
        sidecar.get(&format!("/ping/job-{index}{ending}"));
        assert_eq!(statuses(&sidecar, &format!("job-{index}")), [status], "{ending}");
    }
    assert_eq!(sidecar.runs("job-1")[0]["message"], "offline");
    for query in ["status=broken", "status=", "success=maybe", "status_code=x"] {
        assert_eq!(sidecar.get(&format!("/ping/other?{query}")).status, 400, "{query}");
    }
}

#[test]
fn every_way_in_masks_secrets() {
    let sidecar = Sidecar::start("logs: [{name: log, path: app.log, format: events}]");
    let said = "cannot reach postgres://app:marigold@db/shop";
    sidecar.post("/ping/a/fail", said);
    sidecar.send(json!({"job": "b", "event": "end", "message": said}));
    sidecar.append("app.log", format!("{}\n", json!({"job": "c", "event": "end", "message": said})));
    // The name that gives it away lies before the cut.
    sidecar.post("/ping/d", format!("password={}{}", "marigold".repeat(20), " x".repeat(5_100)));
    for job in ["a", "b", "c"] {
        let run = crate::support::eventually("a run", || sidecar.runs(job).pop());
        assert_eq!(run["message"], "cannot reach postgres://app:***@db/shop");
    }
    assert!(!sidecar.runs("d")[0].to_string().contains("marigold"));
}

#[test]
fn another_spelling_is_the_same_job_but_no_way_round_a_token() {
    let mut sidecar = Sidecar::start(
        "tokens: [{token: all, scope: admin}, {token: few, scope: ingest, jobs: DB*}]\njobs: [{name: db-backup}]",
    );
    assert_eq!(sidecar.get("/ping/few/DB-Backup").status, 403);
    sidecar.token = Some("all".into());
    sidecar.get("/ping/DB-Backup");
    sidecar.send(json!({"job": "ｄｂ－backup", "event": "end"}));
    assert_eq!((sidecar.runs("db-backup").len(), sidecar.list("/api/v1/jobs", "jobs").len()), (2, 1));
    assert!(sidecar.get("/api/v1/jobs/db_bakup").text.contains("did you mean `db-backup`?"));
}

#[test]
fn a_miss_names_the_job_that_nearly_has_its_name() {
    let start = crate::sim::time("2027-03-01T01:00:00Z");
    let mut sim = crate::sim::Sim::new("jobs: [{name: db-backup, cron: '0 2 * * *', timezone: UTC}]", start);
    sim.post(crate::sim::time("2027-03-01T02:00:01Z"), &json!({"job": "db_backup", "event": "end"}));
    sim.advance(crate::sim::time("2027-03-01T04:00:00Z"));
    assert!(sim.opened()[0].diagnosis().facts.contains("db_backup: did you mean that?"));
}

#[test]
fn the_api_refuses_a_parameter_that_it_does_not_know() {
    let sidecar = Sidecar::start("");
    let refusal = sidecar.get("/api/v1/alerts?stat=all");
    assert!(refusal.status == 400 && refusal.text.contains("did you mean `state`?"), "{refusal:?}");
    assert_eq!(sidecar.get("/api/v1/hosts?colour=").status, 400);
    assert_eq!(sidecar.post("/api/v1/events?job=a", r#"{"job":"b","event":"end"}"#).status, 400);
    assert_eq!(sidecar.get("/ping/a?colour=red").status, 200);
}

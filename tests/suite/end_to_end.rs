//! The real binary, from an event to a message.

use std::collections::BTreeSet;

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use tickwatch::clock;
use tickwatch::time::Span;

use crate::support::{Hook, Reply, Sidecar, Smtp, eventually, until};

const JOBS: &str = "
jobs:
  - {name: absent, every: 200ms, grace: 100ms, owner: payments}
  - {name: broken, failures: 2}
pools:
  - {name: workers, for: 100ms}
";

fn receivers(hook: &Hook, smtp: &Smtp) -> String {
    format!(
        "receivers:
  - {{name: hook, group_wait: 0s, webhook: {{url: '{}'}}}}
  - {{name: mail, group_wait: 0s, email: {{smtp: '{}', from: tickwatch@example.com, to: ops@example.com}}}}
",
        hook.url, smtp.url
    )
}

fn cause_five_alerts(report: impl Fn(Value)) {
    for duration in [1000, 1000, 1000, 1000, 1000, 19000] {
        report(json!({"job": "report", "event": "end", "duration_ms": duration}));
    }
    for run in ["a", "b"] {
        report(json!({"job": "broken", "event": "end", "run_id": run, "exit_code": 3, "message": "db <b>down</b>"}));
    }
    report(json!({"job": "early", "event": "end", "host": "app-1", "at": clock::now() + Span::HOUR}));
    for age in [Span::SECOND, Span::ZERO] {
        report(
            json!({"event": "pool", "pool": "workers", "size": 2, "active": 2, "queued": 5, "at": clock::now() - age}),
        );
    }
}

fn assert_five_arrive(hook: &Hook, smtp: &Smtp) {
    for kind in ["missed", "slow", "failing", "clock_skew", "pool_saturated"] {
        hook.await_alert("firing", kind);
    }
    assert_eq!(hook.await_alert("firing", "missed")["owner"], "payments");
    for words in ["absent missed a run", "report is slow", "broken is failing", "wrong clock", "no free thread"] {
        until(words, || smtp.mails().iter().any(|mail| mail.text.contains(words) && mail.html.contains(words)));
    }
    let failing = smtp.mails().into_iter().find(|mail| mail.text.contains("broken is failing")).unwrap();
    assert!(failing.text.contains("exit status 3: db <b>down</b>") && !failing.html.contains("<b>down"), "{failing:?}");
}

#[test]
fn five_alerts_arrive_from_http() {
    let (hook, smtp) = (Hook::start(), Smtp::start());
    let sidecar = Sidecar::start(&format!("{JOBS}{}", receivers(&hook, &smtp)));
    cause_five_alerts(|event| sidecar.send(event));
    assert_five_arrive(&hook, &smtp);

    assert_eq!(sidecar.get("/ping/broken").status, 200);
    assert_eq!(hook.await_alert("resolved", "failing")["runs_lost"], 2);
    until("the recovery mail", || smtp.mails().iter().any(|mail| mail.text.contains("broken has succeeded again")));
}

#[test]
fn five_alerts_arrive_from_a_log() {
    let (hook, smtp) = (Hook::start(), Smtp::start());
    let mut sidecar =
        Sidecar::prepare(&format!("{JOBS}{}logs: [{{name: app, path: '*.jsonl'}}]", receivers(&hook, &smtp)));
    sidecar.write("app.jsonl", "");
    sidecar.launch();
    hook.await_alert("firing", "missed");
    sidecar.append("app.jsonl", "not an event\n");
    cause_five_alerts(|event| sidecar.append("app.jsonl", format!("{event}\n")));
    assert_five_arrive(&hook, &smtp);
    assert_eq!(sidecar.metric("tickwatch_source_rejected_total"), Some(1.0));

    sidecar.kill();
    sidecar.append("app.jsonl", "{\"job\":\"report\",\"event\":\"end\"}\n");
    sidecar.launch();
    until("the line written meanwhile, and no other again", || sidecar.runs("report").len() == 7);
}

#[test]
fn a_crash_forgets_nothing_and_repeats_nothing() {
    let hook = Hook::answering(|_| Reply::new(503, "away"));
    let receiver = format!("receivers: [{{name: hook, group_wait: 0s, webhook: {{url: '{}'}}}}]", hook.url);
    let mut sidecar = Sidecar::start(&format!(
        "jobs: [{{name: twice, failures: 2}}, {{name: steady, concurrency: allow}}]\n{receiver}"
    ));
    for _ in 0..5 {
        sidecar.send(json!({"job": "steady", "event": "end", "duration_ms": 60_000}));
    }
    sidecar.send(json!({"job": "steady", "event": "start", "run_id": "open"}));
    sidecar.get("/ping/twice/fail");
    sidecar.get("/ping/once/fail");
    let before = sidecar.await_alert("failing");

    sidecar.kill();
    hook.answer_with(|_| Reply::new(200, "ok"));
    sidecar.launch();
    assert_eq!(hook.await_alert("firing", "failing")["id"], before["id"]);
    let steady = sidecar.get("/api/v1/jobs/steady").json();
    assert_eq!((&steady["baseline_ms"], &steady["running"]), (&json!(60_000), &json!(1)));
    assert_eq!(sidecar.metric("tickwatch_runs_total{job_name=\"steady\",status=\"success\"}"), Some(5.0));
    sidecar.get("/ping/twice/fail");
    let jobs = eventually("the second failure to count with the first", || {
        let jobs: Vec<String> = hook.alerts().iter().map(|alert| alert["job"].to_string()).collect();
        (jobs.len() >= 2).then_some(jobs)
    });
    assert_eq!(jobs, ["\"once\"", "\"twice\""]);
    let ids: BTreeSet<String> = hook.requests().iter().map(|request| request.header("webhook-id").into()).collect();
    assert_eq!(ids.len(), 2, "a retry keeps its id");
    sidecar.stop();
}

#[test]
fn a_bad_config_leaves_the_old_one_running() {
    let sidecar = Sidecar::start("jobs: [{name: first, every: 1h}]");
    sidecar.write("tickwatch.yaml", "jobs: [{name: first, evry: 1h}]");
    until("the metric", || sidecar.metric("tickwatch_config_last_reload_successful") == Some(0.0));
    assert_eq!(sidecar.get("/api/v1/jobs/first").status, 200);

    sidecar.write("tickwatch.yaml", "jobs: [{name: second, every: 1h}]");
    sidecar.signal(Signal::SIGHUP);
    until("the new job", || sidecar.get("/api/v1/jobs/second").status == 200);
    assert!(!sidecar.get("/metrics").text.contains("first\""), "a removed job's series disappear");
    assert_eq!(sidecar.metric("tickwatch_config_last_reload_successful"), Some(1.0));
}

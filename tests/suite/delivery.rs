//! Delivery and its controls, through the real binary.

use serde_json::{Value, json};

use crate::support::{Hook, Reply, Sidecar, Smtp, eventually, outcome, until};

fn webhook(name: &str, hook: &Hook) -> String {
    format!("{{name: {name}, group_wait: 0s, webhook: {{url: '{}'}}}}", hook.url)
}

#[test]
fn a_hanging_receiver_delays_no_other_and_a_refusing_one_is_reported() {
    let [hanging, refusing, good] = [0, 401, 200].map(|status| Hook::answering(move |_| Reply::new(status, "")));
    let receivers = [webhook("hanging", &hanging), webhook("refusing", &refusing), webhook("good", &good)];
    let sidecar =
        Sidecar::start(&format!("receivers: [{}]", receivers.join(", ")).replacen("0s,", "0s, timeout: 1h,", 1));
    sidecar.get("/ping/a/fail");
    let id = good.await_alert("firing", "failing")["id"].clone();
    assert_eq!(good.await_alert("firing", "delivery_failing")["receiver"], "refusing");
    let deliveries = eventually("both attempts", || {
        Some(sidecar.list(&format!("/api/v1/alerts/{id}"), "deliveries")).filter(|all| all.len() >= 2)
    });
    assert!(deliveries.iter().any(|it| it["receiver"] == "refusing" && it["error"].as_str().unwrap().contains("401")));
}

#[test]
fn a_backlog_outlives_a_crash_and_arrives_as_one_summary() {
    let chat = Hook::answering(|_| Reply::new(503, ""));
    let mut sidecar =
        Sidecar::start(&format!("receivers: [{{name: chat, group_wait: 0s, slack: {{url: '{}'}}}}]", chat.url));
    sidecar.send(
        (0..300)
            .map(|job| format!("{}\n", json!({"job": format!("job-{job}"), "event": "end", "exit_code": 1})))
            .collect::<String>(),
    );
    sidecar.get("/ping/job-7");
    until("a failed attempt", || !chat.requests().is_empty());
    sidecar.kill();
    chat.answer_with(|_| Reply::new(200, "ok"));
    sidecar.launch();
    until("an empty outbox", || sidecar.metric("tickwatch_outbox_notices") == Some(0.0));
    let delivered: Vec<_> = chat.requests().into_iter().filter(|request| request.status == 200).collect();
    assert!(delivered.len() == 1 && delivered[0].body.contains("300 alerts: 299 failing, 1 resolved"), "{delivered:?}");
}

#[test]
fn one_notice_that_is_refused_does_not_take_the_others_with_it() {
    let hook = Hook::answering(|request| Reply::new(if request.body.contains("poison") { 400 } else { 200 }, ""));
    let sidecar = Sidecar::start(&format!("receivers: [{}]", webhook("hook", &hook)));
    sidecar.send(json!(["a", "b", "poison", "c", "d"].map(|job| json!({"job": job, "event": "end", "exit_code": 1}))));
    until("the other four", || hook.alerts().len() == 4);
    assert_eq!(sidecar.metric("tickwatch_notices_dropped_total"), Some(1.0));
}

fn failure(job: &str, output: &str) -> Value {
    json!({"job": job, "event": "end", "exit_code": 1, "message": output})
}

/// The bodies that were answered with success.
fn taken(hook: &Hook) -> Vec<String> {
    hook.requests().into_iter().filter(|request| request.status < 300).map(|request| request.body).collect()
}

#[test]
fn a_refused_message_goes_again_without_its_output_and_then_without_its_links() {
    for (blocked, keeps_link) in [("casino", true), ("example", false)] {
        let chat =
            Hook::answering(move |request| Reply::new(if request.body.contains(blocked) { 400 } else { 202 }, ""));
        let sidecar = Sidecar::start(&format!(
            "external_url: https://tickwatch.example\nreceivers: [{{name: chat, group_wait: 0s, teams: {{url: '{}'}}}}]",
            chat.url
        ));
        sidecar.send(json!([failure("crawler", "GET http://casino.example failed"), failure("payroll", "db down")]));
        let body = eventually("a message", || taken(&chat).pop());
        assert!(["crawler", "payroll", "output left out"].iter().all(|words| body.contains(words)), "{body}");
        assert_eq!(body.contains("tickwatch.example"), keeps_link);
        assert!(sidecar.alerts().iter().all(|alert| alert["kind"] == "failing"));
    }
}

#[test]
fn a_webhook_loses_only_the_output_that_it_refuses() {
    let hook = Hook::answering(|request| Reply::new(if request.body.contains("DROP TABLE") { 403 } else { 200 }, ""));
    let sidecar = Sidecar::start(&format!("receivers: [{}]", webhook("hook", &hook)));
    sidecar.send(json!([failure("migrate", "DROP TABLE failed"), failure("payroll", "db down")]));
    until("both", || hook.alerts().len() == 2);
    assert_eq!(hook.alerts().iter().filter(|alert| alert["error"] == "db down").count(), 1);
}

#[test]
fn a_receiver_that_refuses_everything_loses_nothing() {
    let hook = Hook::answering(|_| Reply::new(400, ""));
    let sidecar = Sidecar::start(&format!("receivers: [{}]", webhook("hook", &hook)));
    sidecar.get("/ping/first/fail");
    sidecar.await_alert("delivery_failing");
    hook.answer_with(|_| Reply::new(200, ""));
    sidecar.get("/ping/second/fail");
    until("both", || hook.alerts().len() == 2);
    until("its recovery", || sidecar.alerts().len() == 2);
}

#[test]
fn a_dead_address_is_reported_and_one_that_is_put_off_gets_its_mail_later() {
    let mut is_greylisted = true;
    let smtp = Smtp::refusing(move |text| match text {
        "RCPT TO:<left@example.com>" => Some("550 5.1.1 user unknown"),
        "RCPT TO:<grey@example.com>" => std::mem::take(&mut is_greylisted).then_some("450 4.2.0 greylisted"),
        _ => None,
    });
    let sidecar = Sidecar::start(&format!(
        "receivers: [{{name: team, group_wait: 0s, email: {{smtp: '{}', from: a@example.com,
          to: [left@example.com, dev@example.com, grey@example.com]}}}}]",
        smtp.url
    ));
    sidecar.get("/ping/payroll/fail");
    assert!(sidecar.await_alert("delivery_failing")["summary"].as_str().unwrap().contains("left@example.com"));
    until("the second mail", || smtp.mails().len() == 2);
    let mails = smtp.mails();
    assert_eq!([&mails[0].to[..], &mails[1].to[..]], [["dev@example.com"], ["grey@example.com"]]);
    assert!([&mails[0].text, &mails[0].html].iter().all(|part| part.contains("Not delivered to left@example.com")));
    until("an empty outbox", || sidecar.metric("tickwatch_outbox_notices") == Some(0.0));
}

#[test]
fn a_critical_alert_overtakes_warnings_but_not_its_own_earlier_notices() {
    let pager = Hook::answering(|_| Reply::new(503, ""));
    let sidecar = Sidecar::start(&format!(
        "receivers: [{{name: pager, group_wait: 0s, pagerduty: {{url: '{}', routing_key: key}}}}]",
        pager.url
    ));
    let warning = |job: &str| json!({"job": job, "event": "end", "status": "failure", "failure_class": "business"});
    sidecar.send(Value::from_iter((0..50).map(|number| warning(&format!("export-{number}")))));
    sidecar.send(warning("payroll"));
    sidecar.get("/ping/payroll");
    sidecar.get("/ping/payroll/fail");
    until("the backlog", || sidecar.metric("tickwatch_outbox_notices") == Some(53.0));
    pager.answer_with(|_| Reply::new(202, ""));
    until("every event", || taken(&pager).len() == 53);
    let events: Vec<Value> = taken(&pager).iter().map(|body| serde_json::from_str(body).unwrap()).collect();
    assert!(events[..3].iter().all(|event| event["dedup_key"].as_str().unwrap().starts_with("payroll/")));
    let steps = [&events[0]["payload"]["severity"], &events[1]["event_action"], &events[2]["payload"]["severity"]];
    assert_eq!(steps, ["warning", "resolve", "critical"]);
}

#[test]
fn silence_ack_and_pause_work_by_command_and_survive_a_crash() {
    let hook = Hook::start();
    let mut sidecar = Sidecar::start(&format!("receivers: [{}]", webhook("hook", &hook)));
    let say = |sidecar: &Sidecar, line: &str| {
        let (status, out, errors) = outcome(&mut sidecar.command(&line.split(' ').collect::<Vec<_>>()));
        assert_eq!(status, 0, "{line}: {errors}");
        out
    };
    let made = say(&sidecar, "silence quiet-* --for 1h --reason deploy");
    sidecar.get("/ping/paused");
    say(&sidecar, "pause paused");
    sidecar.get("/ping/loud/fail");
    say(&sidecar, "ack loud");
    sidecar.kill();
    sidecar.launch();
    for job in ["quiet-1", "paused", "last"] {
        sidecar.get(&format!("/ping/{job}/fail"));
    }
    let heard = || {
        hook.alerts()
            .iter()
            .map(|alert| alert["job"].as_str().unwrap().to_owned())
            .collect::<std::collections::BTreeSet<_>>()
    };
    until("the last", || heard().contains("last"));
    assert_eq!(Vec::from_iter(heard()), ["last", "loud"]);
    assert!(sidecar.alerts().iter().all(|it| it["acknowledged_at"].is_string() == (it["job"] == "loud")));
    assert!(
        say(&sidecar, "silence --list").contains("job=quiet-*")
            && say(&sidecar, "resume paused").starts_with("Resumed")
    );
    say(&sidecar, made.split_once("tickwatch ").unwrap().1.trim());
    until("what is still wrong", || heard().contains("quiet-1"));
    assert_eq!(outcome(&mut sidecar.command(&["silence", "--for", "1h", "--reason", "all"])).0, 2);
}

#[test]
fn the_digest_counts_yesterday_and_the_heartbeat_beats() {
    let (smtp, heart) = (Smtp::start(), Hook::start());
    let mut sidecar = Sidecar::prepare(&format!(
        "heartbeat_url: {}\nlogs: [{{name: old, path: old.log}}]
receivers: [{{name: mail, match: [], digest: '* * * * * *', email: {{smtp: '{}', from: a@example.com, to: b@example.com}}}}]",
        heart.url, smtp.url
    ));
    let yesterday = tickwatch::clock::now() - tickwatch::time::Span::DAY;
    sidecar.write("old.log", format!("{}\n", json!({"job": "<b>", "event": "end", "exit_code": 1, "at": yesterday})));
    sidecar.launch();
    let mail = eventually("the digest", || smtp.mails().into_iter().find(|mail| mail.subject.contains("1 failed")));
    assert!(mail.text.contains("<b>: 0 succeeded, 1 failed") && !mail.html.contains("<b>"), "{mail:?}");
    until("the heartbeat", || !heart.requests().is_empty());
}

#[test]
fn check_says_who_would_hear() {
    let folder = Sidecar::prepare(
        "jobs: [{name: a, owner: pay}, {name: b}]
receivers: [{name: pager, match: {owner: pay, severity: critical}, slack: {url: 'http://127.0.0.1'}}]",
    );
    let out = outcome(&mut folder.command(&["check", "--config", "tickwatch.yaml"])).1;
    assert!(out.contains("tells: pager (critical only)") && out.contains("warning: b: nobody would hear"), "{out}");
}

//! The API beyond reporting: editing, running again, and reading.

use reqwest::Method;
use serde_json::{Value, json};
use tickwatch::time::Span;

use crate::support::{Answer, Hook, Reply, Sidecar, eventually};

fn put(sidecar: &Sidecar, job: &str, settings: Value) -> Answer {
    Answer::of(sidecar.request(Method::PUT, &format!("/api/v1/jobs/{job}")).json(&settings))
}

fn delete(sidecar: &Sidecar, path: &str) -> u16 {
    Answer::of(sidecar.request(Method::DELETE, &format!("/api/v1/{path}"))).status
}

/// One field of each item, and how many pages it took. `path` has a query.
fn paged(sidecar: &Sidecar, path: &str, key: &str, field: &str) -> (Value, usize) {
    let get = |cursor: &str| sidecar.get(&format!("/api/v1/{path}&cursor={cursor}")).json();
    let after = |page: &Value| Some(get(&tickwatch::views::segment(page["next"].as_str()?)));
    let pages: Vec<Value> = std::iter::successors(Some(get("")), after).collect();
    (pages.iter().flat_map(|page| page[key].as_array().unwrap()).map(|item| item[field].clone()).collect(), pages.len())
}

#[test]
fn a_job_is_added_replaced_kept_across_a_restart_and_removed() {
    let mut sidecar = Sidecar::start("");
    assert_eq!(put(&sidecar, "a%2Fb", json!({"cron": "0 2 * * *", "owner": "ops"})).status, 201);
    assert_eq!(put(&sidecar, "a%2Fb", json!({"every": "1h"})).status, 200);
    sidecar.stop();
    sidecar.launch();
    let job = sidecar.get("/api/v1/jobs/a%2Fb").json();
    assert_eq!(json!([job["name"], job["schedule"]["every"], job["owner"]]), json!(["a/b", "1h", null]));
    assert_eq!([delete(&sidecar, "jobs/a%2Fb"), delete(&sidecar, "jobs/a%2Fb")], [204, 404]);
}

#[test]
fn bad_settings_and_the_config_files_jobs_are_refused() {
    let sidecar = Sidecar::start("jobs: [{name: owned, every: 1h}]");
    for (job, settings, status, reason) in [
        ("owned", json!({"every": "2h"}), 409, "the config file"),
        ("a", json!({"rerun_url": sidecar.url}), 400, "only the config file"),
        ("a", json!({"uuid": "5f0c2c1e-8a52-4a53-9d0b-0d6c1f6b7a10"}), 400, "only the config file"),
        ("a", json!({"cron": "0 25 * * *"}), 400, "hour"),
        ("a", json!({"cron": "0 2 * * *", "every": "1h"}), 400, "only one"),
        ("a", json!({"evry": "1h"}), 400, "evry"),
        ("a", json!({"notify": ["nobody"]}), 400, "no receiver"),
        ("a", json!({"pool": "a\u{0}b"}), 400, "pool: must not contain"),
        ("a", json!({"owner": "o".repeat(201)}), 400, "owner: is longer"),
        ("a", json!({"hosts": ["h", "h"]}), 400, "listed twice"),
        ("a", json!({"depends_on": ["a"]}), 400, "the job itself"),
        ("a", json!({"labels": {"": "v"}}), 400, "labels: must not be empty"),
        ("a", json!({"expect": {"a\nb": {"min": 1}}}), 400, "expect: must not contain"),
        ("a", json!({"description": "a\u{0}"}), 400, "NUL"),
        ("a", json!({"runbook": "r".repeat(11_000)}), 400, "limit of 10240 bytes"),
        ("a", json!({"depends_on": vec!["b"; 1001]}), 400, "limit of 1000 items"),
        ("a%0Ab", json!({}), 400, "line breaks"),
        (&"n".repeat(201), json!({}), 400, "200 characters"),
    ] {
        let answer = put(&sidecar, job, settings);
        assert!(answer.status == status && answer.text.contains(reason), "{answer:?}");
    }
    assert_eq!(delete(&sidecar, "jobs/owned"), 409);
    assert_eq!(paged(&sidecar, "jobs?", "jobs", "name").0, json!(["owned"]));
}

#[test]
fn an_event_sets_no_rerun_url_and_no_uuid() {
    let (sidecar, hook, uuid) = (Sidecar::start(""), Hook::start(), "5f0c2c1e-8a52-4a53-9d0b-0d6c1f6b7a10");
    let schedule = json!({"every": "1h", "rerun_url": hook.url, "uuid": uuid});
    sidecar.send(json!({"job": "a", "event": "register", "rerun_url": hook.url, "uuid": uuid}));
    sidecar.post("/api/v1/events", json!({"job": "a", "event": "register", "schedule": schedule}));
    sidecar.send(json!({"job": "a", "event": "end", "status": "failure"}));
    sidecar.await_alert("failing");
    assert_eq!(sidecar.post("/api/v1/jobs/a/rerun", "").status, 409);
    assert_eq!((sidecar.get(&format!("/ping/{uuid}")).status, hook.requests().len()), (404, 0));
}

#[test]
fn rerun_calls_the_url_once_follows_no_redirect_and_keeps_the_url_to_itself() {
    let hook = Hook::start();
    let sidecar = Sidecar::start(&format!("jobs: [{{name: a, rerun_url: '{}/hunter2'}}]", hook.url));
    assert_eq!(sidecar.post("/api/v1/jobs/a/rerun", "").status, 204);
    assert_eq!(hook.requests()[0].json(), json!({"job": "a"}));
    hook.answer_with(|_| Reply::new(307, "").with("location", "/elsewhere"));
    let redirected = sidecar.post("/api/v1/jobs/a/rerun", "");
    assert_eq!((redirected.status, hook.requests().len()), (502, 2));
    assert_eq!(sidecar.post("/api/v1/jobs/b/rerun", "").status, 404);
    for text in [redirected.text, sidecar.get("/api/v1/jobs/a").text, sidecar.get("/jobs/a").text] {
        assert!(!text.contains("hunter2"), "{text}");
    }
}

#[test]
fn stats_count_runs_and_give_their_durations() {
    let sidecar = Sidecar::start("");
    for (millis, status) in [(10, "success"), (20, "success"), (30, "success"), (40, "failure")] {
        sidecar.send(json!({"job": "a", "event": "end", "duration_ms": millis, "status": status}));
    }
    sidecar.await_alert("failing");
    for (range, days) in [("24h", None), ("7d", Some(7)), ("30d", Some(30))] {
        let stats = sidecar.get(&format!("/api/v1/jobs/a/stats?range={range}")).json();
        let buckets = stats["buckets"].as_array().unwrap();
        let total = |key: &str| buckets.iter().map(|bucket| bucket[key].as_u64().unwrap()).sum::<u64>();
        assert_eq!((total("succeeded"), total("failed"), &stats["success_rate"]), (3, 1, &json!(0.75)), "{stats}");
        assert!(
            days.is_none_or(|days| days == buckets.len()) && stats["durations"].as_array().unwrap().len() == 4,
            "{stats}"
        );
    }
}

#[test]
fn stats_count_misses_which_leave_no_run() {
    let sidecar = Sidecar::start("jobs: [{name: a, every: 1s, grace: 1s}]");
    sidecar.await_alert("missed");
    let stats = eventually("the miss to be counted", || {
        Some(sidecar.get("/api/v1/jobs/a/stats?range=24h").json()).filter(|stats| stats["success_rate"] == 0.0)
    });
    assert!(stats["buckets"].as_array().unwrap().iter().all(|it| it["missed"] == it["expected"]), "{stats}");
}

#[test]
fn the_timeline_has_a_lane_for_each_pool_and_then_each_host() {
    let sidecar = Sidecar::start("pools: [{name: p, size: 1}]\njobs: [{name: holder, pool: p}]");
    let earlier = tickwatch::clock::now() - Span::HOUR;
    sidecar.send(json!([
        {"job": "holder", "event": "start", "host": "h2", "at": earlier},
        {"job": "old", "event": "end", "host": "h1", "at": earlier},
        {"job": "new", "event": "end", "host": "h1"},
    ]));
    let lanes = |query: &str| -> Value {
        let jobs = |lane: &Value| Value::from_iter(lane["jobs"].as_object().unwrap().keys().cloned());
        let all = sidecar.list(&format!("/api/v1/timeline?{query}"), "lanes");
        all.iter().map(|lane| json!([lane["pool"], lane["host"], lane["size"], jobs(lane)])).collect()
    };
    eventually("the runs", || sidecar.runs("new").pop());
    assert_eq!(lanes(""), json!([["p", "h2", 1, ["holder"]], [null, "h1", null, ["new"]]]));
    assert_eq!(lanes("host=h1&span=2h"), json!([[null, "h1", null, ["new", "old"]]]));
    assert_eq!(lanes("pool=none"), json!([]));
}

#[test]
fn preview_gives_five_fire_times_or_points_at_the_wrong_field() {
    let sidecar = Sidecar::start("");
    let next = sidecar.list("/api/v1/preview?cron=0+2+*+*+*&timezone=Asia/Shanghai", "next");
    assert!(next.len() == 5 && next.iter().all(|time| time.as_str().unwrap().contains("T18:00:00")), "{next:?}");
    for (query, reason) in [("cron=0+25+*+*+*", "^^"), ("every=0s", "zero"), ("timezone=Mars", "Mars")] {
        let answer = sidecar.get(&format!("/api/v1/preview?{query}"));
        assert!(answer.status == 400 && answer.text.contains(reason), "{answer:?}");
    }
}

#[test]
fn search_needs_every_word_in_any_case_and_takes_none_as_a_pattern() {
    let sidecar = Sidecar::start(
        "jobs: [{name: Billing, owner: ops, labels: {tier: gold}}, {name: c++, owner: ops}, {name: 对账, description: Books}]",
    );
    for (words, found) in [
        ("OPS", json!(["Billing", "c++"])),
        ("ops+bill", json!(["Billing"])),
        ("tier%3Dgold", json!(["Billing"])),
        ("c%2B%2B", json!(["c++"])),
        ("books", json!(["对账"])),
        (".*", json!([])),
        ("ops&state=paused", json!([])),
    ] {
        assert_eq!(paged(&sidecar, &format!("jobs?q={words}"), "jobs", "name").0, found, "{words}");
    }
}

#[test]
fn paging_gives_each_job_run_and_alert_once() {
    let sidecar = Sidecar::start("defaults: {concurrency: allow}");
    let failure = |job| json!({"job": job, "event": "end", "status": "failure"});
    sidecar.send(Value::from_iter(["a", "b&c", "d", "e"].map(failure)));
    sidecar.send(Value::from_iter((1..=5).map(|millis| json!({"job": "f", "event": "end", "duration_ms": millis}))));
    eventually("every alert and run", || sidecar.runs("f").get(4).and(sidecar.alerts().get(3)).cloned());
    assert_eq!(paged(&sidecar, "jobs?limit=2", "jobs", "name"), (json!(["a", "b&c", "d", "e", "f"]), 3));
    assert_eq!(paged(&sidecar, "jobs/f/runs?limit=2", "runs", "duration_ms"), (json!([1, 2, 3, 4, 5]), 3));
    assert_eq!(paged(&sidecar, "alerts?limit=2", "alerts", "id"), (json!([4, 3, 2, 1]), 2));
}

#[test]
fn extreme_queries_are_answered_or_refused_without_a_panic() {
    let sidecar = Sidecar::start("jobs: [{name: a, every: 1h}]");
    let spans = ["0s", "1ms", "99y", "9999y", "292000000y", "-1s", "x"];
    let times = ["0000-01-01T00:00:00Z", "1970-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "0", "-9223372036854775808"];
    let numbers = ["0", "-1", "65535", "18446744073709551615"];
    let mut paths = Vec::new();
    for root in ["", "/api/v1"] {
        for span in spans {
            paths.extend(times.map(|time| format!("{root}/timeline?span={span}&until={time}")));
            paths.push(format!("{root}/preview?every={span}&sort=every&schedule={span}"));
            sidecar.post("/api/v1/silences", json!({"job": "a", "for": span, "reason": "r"}));
            put(&sidecar, span, json!({"every": span, "grace": span}));
            paths.push(format!("{root}/jobs/{span}"));
        }
        for number in numbers {
            let lists = ["/", "/alerts", "/jobs/a"];
            paths.extend(lists.map(|it| format!("{root}{it}?state=all&limit={number}&cursor={number}")));
            paths.extend([format!("/?page={number}"), format!("{root}/alerts/{number}")]);
            paths.push(format!("/api/v1/jobs/a/runs?limit={number}&cursor={number}"));
        }
    }
    for path in paths.iter().map(String::as_str).chain(["/silences"]) {
        assert!(matches!(sidecar.get(path).status, 200 | 400 | 404), "{path}");
    }
    assert!(!sidecar.log().contains("panicked"));
}

//! One sender's mistake is its own: floods of names, a token's reach, resends and large requests.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};
use tickwatch::model::{Action, Kind, Origin, limits};
use tickwatch::sources::events::SentEvent;
use tickwatch::time::{Span, Timestamp};

use crate::sim::{Sim, time};
use crate::support::Sidecar;

fn second(seconds: i64) -> Timestamp {
    time("2026-01-05T00:00:00Z") + Span::from_secs(seconds)
}

fn flood(sim: &mut Sim, at: i64, count: usize, event: impl Fn(usize) -> Value) {
    let events = (0..count).map(|n| SentEvent::parse(&event(n).to_string()).unwrap().check(second(at)).unwrap());
    sim.act(second(at), Action::Events { origin: Origin::Batch, events: events.collect() });
}

fn dropped(sim: &Sim, reason: &str) -> u64 {
    sim.engine.dropped().find(|(name, _)| *name == reason).unwrap().1
}

fn warning(sim: &Sim, limit: &str) -> Option<String> {
    Some(sim.engine.alert(Kind::MonitorFault, &format!("limit on {limit}"), None)?.diagnosis().facts)
}

fn lines(count: usize, event: impl Fn(usize) -> String) -> String {
    (0..count).map(|n| event(n) + "\n").collect()
}

#[test]
fn a_family_is_what_comes_before_the_number() {
    let names = ["export-a41f-2", "job-00001", "j17", "report-2847-xkcdp", "backup", "42", "导出-7"];
    assert_eq!(names.map(limits::family), ["export-", "job-", "j", "report-", "backup", "", "导出-"]);
}

#[test]
fn pod_names_push_out_only_each_other_and_their_job_is_named() {
    let jobs = ["a", "b", "c"].map(|name| json!({"name": name, "every": "1m", "grace": "5s", "hosts": ["db-1"]}));
    let mut sim = Sim::new(&json!({"jobs": jobs}).to_string(), second(0));
    flood(&mut sim, 1, 3, |n| json!({"job": jobs[n]["name"], "event": "end", "host": "db-1"}));
    sim.post(second(2), &json!({"job": "quiet", "event": "end", "host": "web-1"}));
    flood(&mut sim, 200, 10_600, |n| json!({"job": "noisy", "event": "register", "host": format!("pod-{n}")}));
    assert!(sim.engine.alert(Kind::HostSilent, "db-1", Some(&"db-1".into())).is_some());
    assert!(sim.engine.host("web-1").is_some() && sim.engine.hosts().count() <= limits::HOSTS + 1);
    assert_eq!(dropped(&sim, "host_forgotten") as usize + sim.engine.hosts().count(), 10_602);
    sim.restart(second(201));
    assert!(warning(&sim, "hosts").unwrap().contains("\"noisy\""));
    sim.advance(second(86_400 + 201));
    assert_eq!(warning(&sim, "hosts"), None);
}

#[test]
fn a_flood_of_pools_keeps_no_other_pool_out() {
    let mut sim = Sim::new("", second(0));
    let sample = |pool: &str, host: String| json!({"event": "pool", "pool": pool, "host": host, "active": 1});
    sim.post(second(1), &sample("early", "web".into()));
    flood(&mut sim, 2, limits::POOLS, |n| sample(&format!("run-{n}"), "batch".into()));
    sim.post(second(3), &sample("late", "web".into()));
    assert_eq!(sim.engine.pools().filter(|pool| pool.host.as_deref() == Some("web")).count(), 2);
    assert_eq!(dropped(&sim, "pool_forgotten") as usize + sim.engine.pools().count(), limits::POOLS + 2);
    assert!(warning(&sim, "pools").unwrap().contains("\"run-*\""));
}

#[test]
fn a_resend_is_known_after_a_busy_minute_and_a_restart() {
    let mut sim = Sim::new("", second(0));
    let run = json!({"job": "payroll", "event": "end", "run_id": "r", "at": second(1)});
    sim.post(second(1), &run);
    flood(&mut sim, 2, 60, |n| json!({"job": "payroll", "event": "end", "run_id": n}));
    flood(&mut sim, 3, 103_000, |n| json!({"job": "busy", "event": "progress", "run_id": n, "at": 1_767_571_203}));
    sim.restart(second(4));
    sim.post(second(5), &run);
    assert_eq!(sim.runs.values().filter(|(_, run)| run.run_id.as_deref() == Some("r")).count(), 1);
}

#[test]
fn at_the_job_limit_the_flood_is_refused_and_every_other_sender_is_stored() {
    let sidecar = Sidecar::start("");
    let register = |name: String| format!(r#"{{"job":"{name}","event":"register"}}"#);
    sidecar.send(json!({"job": "job-declared-1", "event": "register", "schedule": {"every": "1d"}}));
    sidecar.send(lines(4, |n| json!({"job": "job-0", "event": "end", "run_id": n}).to_string()));
    let answer = sidecar.post("/api/v1/events", lines(100_000, |n| register(format!("job-{n}")))).json();
    assert!(answer["accepted"] == 99_999 && answer["rejected"][0]["error"].as_str().unwrap().contains("100000 jobs"));
    assert!(sidecar.await_alert("monitor_fault")["summary"].as_str().unwrap().contains("\"job-*\""));
    assert_eq!((sidecar.get("/ping/job-99000").status, sidecar.get("/ping/job-123456").status), (200, 400));

    let teams = ["a", "b", "c", "d"];
    std::thread::scope(|scope| {
        for team in teams {
            let sidecar = &sidecar;
            scope.spawn(move || sidecar.send(lines(200, |n| register(format!("{team}-{n}")))));
        }
    });
    let kept = teams.iter().flat_map(|team| [format!("{team}-0"), format!("{team}-199")]);
    for name in kept.chain(["job-0".into(), "job-declared-1".into()]) {
        assert_eq!(sidecar.get(&format!("/api/v1/jobs/{name}")).status, 200, "{name}");
    }
    assert_eq!(sidecar.metric("tickwatch_dropped_total"), Some(800.0));
}

#[test]
fn a_limited_token_touches_no_other_teams_pool_or_host() {
    let mut sidecar = Sidecar::start(
        "tokens: [{token: of-a, scope: ingest, jobs: a.*}, {token: of-all, scope: admin}]
jobs: [{name: b.job, every: 1h, pool: b.pool, hosts: [listed]}]",
    );
    let skewed = |job: &str, host: &str| json!({"job": job, "event": "start", "host": host, "pool": "b.pool", "sent_at": "2020-01-01T00:00:00Z"});
    sidecar.token = Some("of-all".into());
    sidecar.send(skewed("b.other", "theirs"));
    sidecar.send(json!({"event": "pool", "pool": "b.pool", "host": "theirs", "active": 1}));
    let seen =
        |sidecar: &Sidecar| sidecar.metric(r#"tickwatch_host_last_seen_timestamp_seconds{host="theirs"}"#).unwrap();
    let before = seen(&sidecar);

    sidecar.token = Some("of-a".into());
    ["listed", "own"].into_iter().for_each(|host| sidecar.send(skewed("a.x", host)));
    sidecar.send(json!({"job": "a.x", "event": "end", "host": "theirs", "sent_at": tickwatch::clock::now()}));
    sidecar.send(json!({"event": "pool", "pool": "a.pool", "host": "theirs", "active": 0}));
    let jobs = json!([{"name": "a.y", "every": "1h", "pool": "b.pool"}]);
    let instance = json!({"application": "a", "instance": "1", "host": "theirs", "heartbeat": "30s", "jobs": jobs});
    assert_eq!(sidecar.post("/api/v1/instances", &instance).json()["problems"][0]["listed"], true);
    assert_eq!(sidecar.post("/api/v1/instances/goodbye", &instance).status, 204);

    sidecar.token = Some("of-all".into());
    let mut hosts: Vec<String> = sidecar.alerts().iter().map(|it| format!("{} {}", it["kind"], it["host"])).collect();
    hosts.retain(|it| it.contains("clock_skew"));
    hosts.sort();
    assert_eq!(hosts, [r#""clock_skew" "own""#, r#""clock_skew" "theirs""#]);
    assert_eq!(seen(&sidecar), before);
    assert_eq!(sidecar.metric(r#"tickwatch_pool_active{pool="b.pool""#), Some(1.0));
    assert_eq!(sidecar.metric(r#"tickwatch_dropped_total{reason="foreign_pool"}"#), Some(3.0));
}

#[cfg(target_os = "linux")]
fn megabytes(sidecar: &Sidecar, field: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", sidecar.pid())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    line.trim_matches(|it: char| !it.is_ascii_digit()).parse::<u64>().unwrap() >> 10
}

#[cfg(target_os = "linux")]
#[test]
fn a_request_of_tiny_items_takes_little_more_memory_than_its_bytes() {
    let sidecar = Sidecar::start("");
    let before = megabytes(&sidecar, "VmHWM");
    let events = r#"{"job":"a","event":"register"},"#.repeat(300_000);
    assert_eq!(sidecar.post("/api/v1/events", format!("[{events}0]")).json()["accepted"], 300_000);
    let jobs = "0,".repeat(2_000_000);
    let inventory = format!(r#"{{"application":"a","instance":"1","heartbeat":"30s","jobs":[{jobs}0]}}"#);
    assert_eq!(sidecar.post("/api/v1/instances", inventory).status, 400);
    let grown = megabytes(&sidecar, "VmHWM") - before;
    assert!(grown < 50, "{grown} MB");
}

#[cfg(target_os = "linux")]
#[test]
fn failing_names_restart_in_bounded_memory_and_unread_scrapes_share_a_copy() {
    let mut sidecar = Sidecar::start("");
    let empty = megabytes(&sidecar, "VmHWM");
    sidecar.send(lines(20_000, |n| format!(r#"{{"job":"export-{n}","event":"end","status":"failure"}}"#)));
    sidecar.stop();
    sidecar.launch();
    let (peak, before) = (megabytes(&sidecar, "VmHWM") - empty, megabytes(&sidecar, "VmRSS"));
    assert!(peak < 110, "{peak} MB");
    let _unread = [(); 10].map(|()| {
        let mut stream = TcpStream::connect(sidecar.address()).unwrap();
        write!(stream, "GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        stream.read_exact(&mut [0; 12]).unwrap();
        stream
    });
    let grown = megabytes(&sidecar, "VmRSS").saturating_sub(before);
    assert!(grown < 40, "{grown} MB");
    assert_eq!(sidecar.metric("tickwatch_alert_firing"), Some(20_000.0));
}

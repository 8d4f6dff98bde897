//! A full disk, overload and runaway jobs, through the real binary.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::support::{Hook, Sidecar, durability, sql, until};

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_refuses_events_tells_the_receivers_and_recovers() {
    let hook = Hook::start();
    let sidecar = Sidecar::start(&durability::config("sqlite://tickwatch.db", &hook));
    sidecar.get("/ping/a");
    sidecar.limit_files(1);
    let refusal = sidecar.get("/ping/a");
    assert!(refusal.status == 503 && refusal.headers.contains_key("retry-after"), "{refusal:?}");
    hook.await_alert("firing", "store_down");
    assert_eq!((sidecar.get("/readyz").status, sidecar.get("/healthz").status), (503, 200));
    assert_eq!(sidecar.metric("tickwatch_store_up"), Some(0.0));

    sidecar.limit_files(nix::libc::RLIM_INFINITY);
    until("readiness", || sidecar.get("/readyz").status == 200);
    assert_eq!((sidecar.get("/ping/a").status, sidecar.runs("a").len()), (200, 2));
    hook.await_alert("resolved", "store_down");
}

#[test]
fn an_unreadable_record_and_inbox_row_are_set_aside_and_the_server_starts() {
    let hook = Hook::start();
    let mut sidecar = Sidecar::start(&durability::config("sqlite://tickwatch.db", &hook));
    ["/ping/a", "/ping/b"].into_iter().for_each(|path| assert_eq!(sidecar.get(path).status, 200));
    sidecar.stop();
    let url = format!("sqlite://{}", sidecar.path("tickwatch.db").display());
    let spoil = "UPDATE state SET data = 'text' WHERE name = (SELECT MIN(name) FROM state WHERE name LIKE 'job/%');
        INSERT INTO inbox (taken, data) VALUES (1, x'ff00')";
    sql::run(&url, spoil);
    sidecar.launch();
    assert_eq!(hook.await_alert("firing", "monitor_fault")["cause"], "set_aside");
    assert_eq!((sidecar.metric("tickwatch_set_aside_total"), sidecar.runs("b").len()), (Some(2.0), 1));
    assert!(sidecar.log().contains("set aside") && sidecar.get("/ping/a").status == 200);

    sidecar.kill();
    sidecar.launch();
    assert_eq!(sidecar.metric("tickwatch_set_aside_total"), Some(0.0));
    let kept = sql::run(&url, "SELECT origin, hex(data) FROM set_aside ORDER BY origin");
    assert_eq!(kept, ["inbox|FF00", "state|74657874"]);
}

#[test]
fn large_bodies_past_the_budget_get_429_while_small_ones_pass() {
    let sidecar = Sidecar::start("");
    let begin = |bytes: usize| {
        let mut stream = TcpStream::connect(sidecar.address()).unwrap();
        write!(stream, "POST /api/v1/events HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n", bytes + 1)
            .unwrap();
        stream.write_all(&vec![b' '; bytes]).unwrap();
        stream
    };
    let unfinished = [(); 3].map(|()| begin((16 << 20) - 1));
    unfinished.iter().for_each(|stream| stream.set_nonblocking(true).unwrap());
    let mut answer = [0; 1000];
    until("a refusal", || unfinished.iter().any(|mut stream| stream.read(&mut answer).is_ok()));
    assert!(answer.starts_with(b"HTTP/1.1 429") && String::from_utf8_lossy(&answer).contains("retry-after"));
    let large = format!("{}{}", json!({"job": "a", "event": "end"}), " ".repeat(15 << 20));
    assert_eq!(sidecar.get("/ping/small").status, 200);
    drop(unfinished);
    until("room again", || sidecar.post("/api/v1/events", &large).status == 200);
}

#[test]
fn a_job_that_only_ever_starts_is_throttled_and_others_are_not() {
    let sidecar = Sidecar::start("");
    let starts: String =
        (0..5000).map(|run| format!("{}\n", json!({"job": "runaway", "event": "start", "run_id": run}))).collect();
    let answer = sidecar.post("/api/v1/events", starts).json();
    assert!(
        answer["accepted"] == 4000
            && answer["rejected"][0]["error"].as_str().unwrap().contains("limit of 2000 runs open")
    );
    until("429", || {
        sidecar.get(&format!("/ping/runaway/start?rid={}", tickwatch::clock::now().millis())).status == 429
    });
    assert_eq!((sidecar.get("/ping/other/start").status, sidecar.get("/ping/runaway?rid=3999").status), (200, 200));
}

#[test]
fn a_declared_size_past_the_limit_is_refused_before_it_is_sent() {
    let sidecar = Sidecar::start("");
    let (mut stream, mut status) = (TcpStream::connect(sidecar.address()).unwrap(), [0; 12]);
    write!(stream, "POST /ping/a HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n", 1_u64 << 40).unwrap();
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 413");
}

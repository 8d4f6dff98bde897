//! tickwatch with its defaults against Pushgateway with its consistency check off, in turn on the same cores.

use std::fmt::Write;
use std::process::{Command, Stdio};

use crate::fleet::{BATCH, Beat, CONNECTIONS, Fleet};
use crate::load::{self, Outcome};
use crate::measure::{median_ms, memory_mb};
use crate::support::{Sidecar, free_port, http, until};

const JOBS: u64 = 10_000;
const STORED_RUNS: u64 = 1_000_000;
const SECONDS: u64 = 10;

/// The median time of a scrape in milliseconds, and its series.
fn scrape(address: &str) -> (f64, usize) {
    let (client, mut body) = (http(), Default::default());
    let took = median_ms(9, || body = client.get(format!("http://{address}/metrics")).send().unwrap().bytes().unwrap());
    (took, body.split(|byte| *byte == b'\n').filter(|line| line.first().is_some_and(|first| *first != b'#')).count())
}

/// Its load, scrape and memory. It is told what a job's script would push: five series in all.
fn pushgateway() -> (Outcome, (f64, usize), f64) {
    let address = format!("127.0.0.1:{}", free_port());
    let mut child = Command::new("prometheus-pushgateway")
        .args(["--push.disable-consistency-check", "--persistence.file=", "--web.listen-address", &address])
        .stderr(Stdio::null())
        .spawn()
        .expect("install Debian's prometheus-pushgateway");
    until("Pushgateway", || std::net::TcpStream::connect(&address).is_ok());
    let fleet = Fleet::of(JOBS);
    let load = load::post(&address, CONNECTIONS, load::for_seconds(SECONDS), |number, path, body| {
        let Beat { job, is_end, .. } = fleet.next();
        write!(path, "/metrics/job/job-{job}").unwrap();
        match is_end {
            false => writeln!(body, "job_last_start_seconds {number}").unwrap(),
            true => writeln!(body, "job_last_success_seconds {number}\njob_duration_seconds 1.5").unwrap(),
        }
    });
    let figures = (load, scrape(&address), memory_mb(child.id(), "VmRSS").unwrap());
    child.kill().unwrap();
    child.wait().unwrap();
    figures
}

pub fn compare() {
    let (theirs, their_scrape, their_memory) = pushgateway();
    let fleet = Fleet::of(JOBS);
    let sidecar = Sidecar::start(&fleet.config(""));
    fleet.store_runs(&sidecar, STORED_RUNS);
    let (json, pings) = (fleet.singles(&sidecar, SECONDS), fleet.pings(&sidecar, SECONDS));
    let our_scrape = scrape(sidecar.address());
    let our_memory = memory_mb(sidecar.pid(), "VmRSS").unwrap();
    let batches = fleet.batches(&sidecar, load::for_seconds(SECONDS));

    println!("{:<36}{:>12}{:>12}{:>8}", "", "tickwatch", "Pushgateway", "ratio");
    for (what, ours, theirs) in [
        ("JSON events a second", json.per_second, theirs.per_second),
        ("pings a second", pings.per_second, theirs.per_second),
        ("p99 of JSON events, ms", json.p99_ms, theirs.p99_ms),
        ("p99 of pings, ms", pings.p99_ms, theirs.p99_ms),
        ("memory after load and scrapes, MB", our_memory, their_memory),
        ("scrape, ms", our_scrape.0, their_scrape.0),
        ("series in it", our_scrape.1 as f64, their_scrape.1 as f64),
    ] {
        println!("{what:<36}{ours:>12.1}{theirs:>12.1}{:>8.2}", ours / theirs);
    }
    println!("{:<36}{:>12.0}", "events a second in batches", batches.per_second * BATCH as f64);
    let sent = STORED_RUNS * 2 + json.requests + pings.requests + batches.requests * BATCH;
    let counted = sidecar.metric("tickwatch_runs_total").unwrap() * 2.0 + sidecar.metric("tickwatch_running").unwrap();
    assert_eq!(counted as u64, sent, "every acknowledged event has been judged, so there is no backlog");
}

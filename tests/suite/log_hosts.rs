//! Cron and journal lines of many hosts that run the same thing.

use crate::log_formats::{DONE, journal, read};
use crate::support::{Sidecar, outcome, until};

/// An empty host is left out.
fn start(host: &str) -> String {
    format!("Jan  2 02:00:01 {host} CRON[71]: (root) CMD (rotate # rotate)\n").replace("01  ", "01 ")
}

/// `job host` of each run.
fn credited(log: &str, jobs: &str, lines: &str) -> Vec<String> {
    let runs = read(log, jobs, lines.as_bytes());
    runs.iter().map(|(job, run)| format!("{job} {}", run.host.as_deref().unwrap_or("-"))).collect()
}

const JOBS: &str = "{name: a, command: 'rotate # rotate', unit: backup, hosts: [web1]},
  {name: b, command: 'rotate # rotate', unit: backup, hosts: [Web2.eu.example.com]},
  {name: c, command: 'rotate # rotate', unit: backup, hosts: [web3.eu.example.com, 10.0.0.1]}";

#[test]
fn a_line_goes_to_the_job_of_its_host_however_that_is_spelled() {
    let hosts = ["WEB1.example.com", "web2", "web10", "web3.us.example.com", "10.0.0.10", "10.0.0.1"];
    let wanted = ["a web1", "b Web2.eu.example.com", "c 10.0.0.1"];
    assert_eq!(credited("format: cron", JOBS, &hosts.map(start).concat()), wanted);
    let lines = hosts.map(|host| journal("", host, 1, DONE, "Finished b."));
    assert_eq!(credited("format: systemd", JOBS, &lines.concat()), wanted);
}

#[test]
fn the_logs_host_stands_in_for_the_lines() {
    assert_eq!(credited("format: cron, host: web2", JOBS, &start("")), ["b Web2.eu.example.com"]);
    assert_eq!(credited("format: cron, host: web2", JOBS, &start("web1")), ["a web1"]);
    let jobs = "{name: eu, command: 'rotate # rotate', hosts: [db.eu]}, {name: us, command: 'rotate # rotate', hosts: [db.us]}";
    assert_eq!(credited("format: cron, host: db.eu", jobs, &start("db")), ["eu db.eu"]);
}

#[test]
fn a_job_that_is_matched_by_name_keeps_to_its_hosts() {
    let lines = ["web2", "web1"].map(start).concat();
    assert_eq!(credited("format: cron, discover: false", "{name: rotate, hosts: [web1]}", &lines), ["rotate web1"]);
    let lines = ["web2", "web1"].map(|host| journal("", host, 1, DONE, "Finished b.")).concat();
    assert_eq!(credited("format: systemd", "{name: backup, hosts: [web1]}", &lines), ["backup web1"]);
}

#[test]
fn each_host_has_its_own_discovered_job() {
    let lines = ["web1", "WEB2"].map(start).concat();
    assert_eq!(credited("format: cron", "", &lines), ["rotate web1", "rotate@web2 WEB2"]);
}

#[test]
fn a_discovered_name_keeps_its_host_across_files_and_restarts() {
    let mut sidecar =
        Sidecar::prepare("logs: [{name: a, path: '*.cron', format: cron}, {name: b, path: b, format: cron}]");
    sidecar.write("web2.cron", start("web2"));
    sidecar.write("b", start("web3"));
    sidecar.launch();
    until("two hosts", || sidecar.runs("rotate").len() == 1 && sidecar.runs("rotate@web3").len() == 1);
    sidecar.stop();
    sidecar.write("web1.cron", start("web1"));
    sidecar.launch();
    until("the third host", || sidecar.runs("rotate@web1").len() == 1);
}

fn replay(jobs: &str, lines: &str) -> (i32, String, String) {
    let folder = Sidecar::prepare(&format!("logs: [{{name: a, path: a, format: cron}}]\njobs: [{jobs}]"));
    folder.write("a", lines);
    outcome(&mut folder.command(&[
        "replay",
        "-c",
        "tickwatch.yaml",
        "--log",
        "a",
        "--until",
        "2027-01-04T12:00:00Z",
        "a",
    ]))
}

#[test]
fn one_hosts_ends_promise_none_for_another() {
    let lines = [start("web1"), start("web2"), start("web1").replace("CMD", "END")].concat();
    let (_, out, errors) = replay(JOBS, &lines);
    assert!(out.contains("3 of 3 lines matched") && out.contains("No alert would"), "{out}{errors}");
}

#[test]
fn a_line_that_could_be_of_two_hosts_is_refused() {
    let (status, _, errors) = replay(JOBS, &start(""));
    assert!(status == 2 && errors.contains("run on different hosts: set the log's `host`"), "{errors}");
}

#[test]
fn a_failure_among_starts_ends_when_a_whole_run_has_not_failed() {
    let day = |day, pid| format!("Jan  {day} 02:00:00 web1 cron.info crond[9]: USER root pid {pid} cmd rotate\n");
    let is_open = |days: &[String]| replay(JOBS, &days.concat()).1.contains("still open at the end");
    assert!(is_open(&[day(1, 0), day(2, 5)]));
    assert!(!is_open(&[day(1, 0), day(2, 5), day(3, 6)]));
    assert!(is_open(&[day(1, 0), day(2, 5), day(3, 0), day(4, 6)]));
}

#[test]
fn check_refuses_two_jobs_that_one_line_could_match() {
    for (one, other, is_valid) in [
        ("command: x", "command: ' x'", false),
        ("command: x, hosts: [web1]", "command: x, hosts: [web2, WEB1.example.com]", false),
        ("command: x, hosts: [web1]", "command: x", false),
        ("command: x --password=hunter2", "command: x --password=***", false),
        ("command: x, cron: '*/7 * * * *'", "command: x, cron: '14 2 1 3 *'", false),
        ("unit: x", "unit: x.service", false),
        ("command: x, hosts: [db.eu]", "command: x, hosts: [db.us]", true),
        ("command: x, user: root", "command: x, user: app", true),
        ("command: x, cron: '0 2 * * *'", "command: x, cron: '0 14 * * *'", true),
        ("unit: x, hosts: [web1]", "unit: x, hosts: [web2]", true),
    ] {
        let folder = Sidecar::prepare(&format!(
            "logs: [{{name: c, path: c, format: cron}}, {{name: j, path: j, format: systemd}}]
jobs: [{{name: a, {one}}}, {{name: b, {other}}}]"
        ));
        let (status, _, errors) = outcome(&mut folder.command(&["check", "-c", "tickwatch.yaml"]));
        assert_eq!((status == 0, errors.contains("`a` and `b`")), (is_valid, !is_valid), "{one}; {other}: {errors}");
        assert!(!errors.contains("hunter2"));
    }
}

//! Logs followed by the real binary, and replayed by it.

use std::io::Write;
use std::process::Stdio;

use serde_json::json;
use tickwatch::clock;
use tickwatch::time::Span;

use crate::support::{Sidecar, outcome, until};

fn end(job: &str, status: &str, age: Span) -> String {
    format!("{}\n", json!({"job": job, "event": "end", "status": status, "at": clock::now() - age}))
}

#[test]
fn old_history_pages_nobody_and_a_later_file_is_found() {
    let mut sidecar = Sidecar::prepare("logs: [{name: app, path: '*.log'}]");
    sidecar.write("old.log", end("old", "failure", Span::DAY));
    sidecar.launch();
    until("the old run", || sidecar.runs("old").len() == 1);
    sidecar.write("new.log", end("new", "failure", Span::ZERO));
    assert_eq!(sidecar.await_alert("failing")["job"], "new");
    assert_eq!(sidecar.alerts().len(), 1);
}

#[test]
fn a_pipe_is_a_log_and_its_end_is_one_alert() {
    let mut sidecar = Sidecar::prepare("logs: [{name: pipe, path: '-'}]\njobs: [{name: a, every: 2s, grace: 1s}]");
    let (reader, mut writer) = std::io::pipe().unwrap();
    sidecar.launch_with(|command| _ = command.stdin(Stdio::from(reader)));
    writer.write_all(end("a", "success", Span::ZERO).as_bytes()).unwrap();
    drop(writer);
    until("a fire time to go unobserved", || sidecar.metric("tickwatch_unobserved_runs_total") > Some(0.0));
    assert_eq!(sidecar.runs("a").len(), 1);
    assert_eq!(sidecar.alerts().iter().map(|alert| &alert["kind"]).collect::<Vec<_>>(), ["source_down"]);
}

#[test]
fn replay_shows_what_matched_in_a_packed_log() {
    let folder = Sidecar::prepare(
        "logs: [{name: app, path: x, format: pattern, start: 'go (?<job>\\w+)', end: 'done (?<rows>\\S+)'}]",
    );
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    let lines = ["00 go sync", "01 chatter", "05 done 12", "06 go sync", "07 done many"];
    lines.iter().for_each(|line| writeln!(packer, "2027-01-02 02:00:{line}").unwrap());
    folder.write("app.log.gz", packer.finish().unwrap());
    let (status, out, errors) =
        outcome(&mut folder.command(&["replay", "-c", "tickwatch.yaml", "--log", "app", "app.log.gz"]));
    assert!(status == 0 && out.contains("3 of 5 lines matched") && out.contains("app.log.gz:3"), "{out}{errors}");
    assert!(out.contains("5 s") && out.contains("rows=12") && out.contains("running"), "{out}");
    assert!(errors.contains("app.log.gz:5: skipped: rows: `many` is not a number"), "{errors}");
}

#[test]
fn a_log_whose_lines_never_match_says_so() {
    let mut sidecar = Sidecar::prepare("logs: [{name: app, path: app.log, format: pattern, end: 'done (?<job>\\w+)'}]");
    sidecar.write("app.log", "finished sync\n");
    sidecar.launch();
    let warning = |sidecar: &Sidecar| sidecar.get("/api/v1/sources").json()["sources"][0]["warning"].clone();
    until("the warning", || warning(&sidecar).as_str().is_some_and(|text| text.contains("replay --log app")));
    assert!(sidecar.get("/sources").text.contains("no line has matched"));
    assert!(outcome(&mut sidecar.command(&["status"])).2.contains("log app: no line has matched"));
    sidecar.append("app.log", "done sync\n");
    until("the warning to go", || warning(&sidecar).is_null());

    sidecar.stop();
    sidecar.append("app.log", "chatter\n");
    sidecar.launch();
    until("the line", || sidecar.get("/api/v1/sources").json()["sources"][0]["lines"] == 1);
    assert!(warning(&sidecar).is_null());
}

fn replay(log: &str, lines: &str, options: &[&str]) -> (i32, String, String) {
    let folder = Sidecar::prepare(&format!("logs: [{{name: a, path: a, {log}}}]"));
    folder.write("a", lines);
    let file = std::fs::File::options().write(true).open(folder.path("a")).unwrap();
    file.set_modified(crate::sim::time("2024-04-01T00:00:00Z").utc().into()).unwrap();
    outcome(folder.command(&["replay", "-c", "tickwatch.yaml", "--log", "a", "a"]).args(options))
}

#[test]
fn replay_invents_no_date() {
    for (log, line) in [
        ("format: pattern, job: a, end: done, timestamp: '%H:%M:%S'", "02:00:01 done\n"),
        ("format: pattern, job: a, end: done", "02:00:01 done\n"),
        ("format: cron", "crond: USER root pid  15 cmd x\n"),
    ] {
        let (status, out, errors) = replay(log, line, &[]);
        assert!(status == 2 && out.is_empty() && errors.contains("the line has no date"), "{out}{errors}");
    }
    let (status, _, errors) = replay("format: json", r#"{"job":"a","event":"done","ts":12.5}"#, &[]);
    assert!(status == 2 && errors.contains("reads as 1970"), "{errors}");
}

#[test]
fn replay_says_which_year_it_took_for_syslog() {
    let lines = "Mar  1 02:00:01 h CRON[5]: (root) CMD (x)\nMar  9 02:00:01 h CRON[6]: (root) CMD (x)\n";
    let (_, out, errors) = replay("format: cron", lines, &[]);
    assert!(out.contains("from 2024-03-01") && errors.contains("gives no year"), "{out}{errors}");
    let (_, out, errors) = replay("format: cron", lines, &["--until", "2021-03-05"]);
    assert!(out.contains("Replayed 1 event of 1 job, from 2021-03-01") && errors.is_empty(), "{out}{errors}");
    assert_eq!(replay("format: cron", "2024-03-01T02:00:01Z h CRON[5]: (root) CMD (x)\n", &[]).2, "");
}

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

//! The commands that work on files.

use std::io::{BufWriter, Write};
use std::process::Stdio;
use std::time::Duration;

use tickwatch::time::{Span, Timestamp};

use crate::fleet::Fleet;
use crate::measure::{median_ms, memory_mb, timed};
use crate::support::{Sidecar, until};

/// The seconds that a command takes, and its peak memory in MB.
fn run(folder: &Sidecar, args: &[&str]) -> (f64, f64) {
    let (peak, took) = timed(|| {
        let (mut child, mut peak) = (folder.command(args).stdout(Stdio::null()).spawn().unwrap(), 0.0);
        while child.try_wait().unwrap().is_none() {
            peak = memory_mb(child.id(), "VmHWM").unwrap_or(peak);
            std::thread::sleep(Duration::from_millis(1));
        }
        assert!(child.wait().unwrap().success(), "{args:?}");
        peak
    });
    (took.as_secs_f64(), peak)
}

pub fn replay() {
    const JOBS: i64 = 1000;
    let jobs = (0..JOBS).map(|job| format!("  - {{name: job-{job}, cron: '*/5 * * * *', timezone: Europe/Berlin}}\n"));
    let folder = Sidecar::prepare(&format!("jobs:\n{}", jobs.collect::<String>()));
    for events in [400_000, 4_000_000] {
        let mut file = BufWriter::new(std::fs::File::create(folder.path("events.jsonl")).unwrap());
        for number in 0..events {
            let (job, round) = (number % JOBS, number / JOBS);
            let (event, after) = if round % 2 == 0 { ("start", 0) } else { ("end", 20_000) };
            let at = Timestamp::from_secs(1_800_000_000) + Span::from_millis(round / 2 * 300_000 + after + job);
            let (run, host) = (round / 2, job % 50);
            writeln!(
                file,
                r#"{{"job":"job-{job}","event":"{event}","at":"{at}","run_id":"r{run}","host":"app-{host}"}}"#
            )
            .unwrap();
        }
        drop(file);
        let (seconds, peak) = run(&folder, &["replay", "--config", "tickwatch.yaml", "events.jsonl"]);
        println!("{events} events: {:.0} a second, in {peak:.0} MB", events as f64 / seconds);
    }
}

pub fn wrapper() {
    let sidecar = Sidecar::start("");
    let time = |mut command: std::process::Command| median_ms(201, || assert!(command.status().unwrap().success()));
    let (bare, wrapped) =
        (time(std::process::Command::new("true")), time(sidecar.command(&["run", "--job", "a", "--", "true"])));
    assert_eq!(sidecar.runs("a").len(), 201);
    println!("`true` takes {bare:.1} ms, and {wrapped:.1} ms under `run`");
}

pub fn config() {
    for jobs in [10_000, 100_000] {
        let (fleet, mut sidecar) = (Fleet::of(jobs), Sidecar::prepare(""));
        sidecar.write(
            "crontab",
            (0..jobs)
                .map(|job| format!("{} {} * * * /opt/job-{job}.sh --all\n", job % 60, job % 24))
                .collect::<String>(),
        );
        sidecar.write("tickwatch.yaml", fleet.config(""));
        let ((import, _), (check, peak)) =
            (run(&sidecar, &["import", "crontab", "crontab"]), run(&sidecar, &["check", "--config", "tickwatch.yaml"]));
        let start = timed(|| sidecar.launch()).1;
        let (status, _) = run(&sidecar, &["status"]);
        let reload = timed(|| {
            sidecar.signal(nix::sys::signal::Signal::SIGHUP);
            until("the reload", || sidecar.log().contains("reloaded"));
            sidecar.get("/ping/job-1")
        })
        .1;
        println!(
            "{jobs} jobs: import {import:.2} s, check {check:.2} s in {peak:.0} MB, first start {start:.2?}, reload {reload:.2?}, status {status:.2} s"
        );
    }
}

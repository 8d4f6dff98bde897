//! Spring's, the JDK's and Quartz's jobs in one JVM, on each version of Boot.

use super::depot::{BOOT_2, BOOT_3, BOOT_4, Depot, EXCEPTION, assert_one_line_from_the_agent, mend};
use super::watcher::Watcher;
use crate::programs::Program;
use crate::support::until;

const SETTLE: &str = "depot.Jobs.settle";
const EXPORT: &str = "depot.Jobs.export";
const STAND_BY: &str = "depot.Jobs.standBy";
const GRUMBLE: &str = "depot.Jobs.grumble";
const WARM_UP: &str = "depot.Jobs.warmUp";
const SEND: &str = "depot.Mail.send";
const REPRICE: &str = "depot.Tasks.reprice";
const NORTH: &str = "depot.Report.north";
const SOUTH: &str = "depot.Report.south";
const REORDER: &str = "stock.reorder.2";
const AUDIT: &str = "stock.audit.3";
const THROWING: [&str; 8] =
    [SETTLE, "depot.Jobs.sweep", "depot.Jobs.dispatch", SEND, REPRICE, NORTH, "billing.remind", "stock.recount.1"];
const LOGGING: [(&str, &str); 3] = [
    ("depot.Jobs.logback", "Caught for Logback"),
    ("depot.Jobs.log4j", "Caught for Log4j"),
    ("depot.Jobs.jul", "Caught for JUL"),
];
const DYING: [(&str, &[&str]); 4] = [
    ("depot.Tasks.poll", &[EXCEPTION]),
    ("depot.Reaper", &[EXCEPTION, "Timer"]),
    ("depot.Bystander", &[EXCEPTION, "Timer"]),
    ("fragile", &["ERROR"]),
];

fn every_job_is_found_and_no_housekeeping(watcher: &Watcher) {
    let others = [EXPORT, STAND_BY, GRUMBLE, SOUTH, REORDER, AUDIT];
    let running = [&THROWING[..], &LOGGING.map(|job| job.0), &DYING.map(|job| job.0), &others].concat();
    // Enough for a baseline.
    for job in &running {
        watcher.await_runs(job, "success", 6);
    }
    watcher.assert_jobs(&[&running[..], &[WARM_UP]].concat());
    assert_eq!(watcher.job(WARM_UP)["state"], "waiting");
    for (job, kind, schedule) in [
        (SETTLE, "cron", "* * * * * *"),
        ("depot.Jobs.sweep", "fixed_delay", "1s"),
        ("depot.Jobs.dispatch", "every", "1s"),
        (REPRICE, "cron", "* * * * * *"),
        (NORTH, "cron", "* * * * * *"),
        ("depot.Tasks.poll", "fixed_delay", "1s"),
        (REORDER, "cron", "0/2 * * * * ?"),
    ] {
        assert_eq!(watcher.job(job)["schedule"][kind], schedule, "{job}");
    }
    assert_eq!(watcher.job(SETTLE)["timezone"], "Asia/Shanghai");
    assert_eq!(watcher.job(SETTLE)["pool"], "depot/taskScheduler");
    assert_eq!(watcher.runs(EXPORT, "success")[0]["counts"]["parcels"].as_f64(), Some(12.0));
    let sent = watcher.runs(SEND, "success");
    assert!(sent.iter().all(|run| run["duration_ms"].as_u64() >= Some(190)), "not followed to its end: {sent:?}");
    watcher.assert_raised(&[]);
}

fn code_says_why_it_did_nothing(watcher: &Watcher, depot: &Program) {
    for (fault, status) in [("holiday", "skipped"), ("follower", "locked")] {
        depot.write(fault, "");
        watcher.await_runs(STAND_BY, status, 1);
        mend(depot, fault);
        watcher.await_more_runs(STAND_BY, 1);
    }
}

fn failures_are_seen_however_they_are_hidden(watcher: &Watcher, depot: &Program) {
    let faults = ["fail", "fail-north", "stocktake"];
    for fault in faults {
        depot.write(fault, "");
    }
    for job in THROWING {
        watcher.await_alert("failing", job, &[EXCEPTION]);
    }
    for (job, message) in LOGGING {
        watcher.await_alert("bad_result", job, &[message, EXCEPTION]);
    }
    watcher.await_alert("slow", EXPORT, &["depot.Jobs.export(Jobs.java:", "BLOCKED", r#"thread "stocktake""#]);
    for fault in faults {
        mend(depot, fault);
    }
    watcher.await_calm();
}

fn edits_are_followed(watcher: &Watcher, depot: &Program) {
    watcher.sidecar.write("cron", "0 0 0 29 2 *");
    for edit in ["cancel", "add", "pause", "delete"] {
        depot.write(edit, "");
    }
    until("the new cron", || watcher.job(REPRICE)["schedule"]["cron"] == "0 0 0 29 2 *");
    watcher.await_state(SOUTH, "retired");
    watcher.await_state(AUDIT, "retired");
    watcher.await_state(REORDER, "suspended");
    watcher.await_runs("depot.Report.west", "success", 1);
}

fn a_task_that_is_killed_says_so(watcher: &Watcher, depot: &Program) {
    depot.write("die", "");
    for (job, parts) in DYING {
        let alert = watcher.await_alert("failing", job, parts);
        assert_eq!((&alert["cause"], &alert["severity"]), (&"halted".into(), &"critical".into()), "{alert}");
    }
}

fn is_watched(depot: &Depot) {
    let watcher = Watcher::start();
    watcher.sidecar.write("cron", "* * * * * *");
    let depot = depot.launch(&watcher, "a", "jobs,tasks,quartz", &[]);
    every_job_is_found_and_no_housekeeping(&watcher);
    code_says_why_it_did_nothing(&watcher, &depot);
    failures_are_seen_however_they_are_hidden(&watcher, &depot);
    edits_are_followed(&watcher, &depot);
    a_task_that_is_killed_says_so(&watcher, &depot);

    // Past the grace of all that no longer runs.
    watcher.await_more_runs(GRUMBLE, 14);
    let failing = THROWING.into_iter().chain(DYING.map(|job| job.0)).map(|job| ("failing", job));
    let expected = failing.chain(LOGGING.map(|job| ("bad_result", job.0))).chain([("slow", EXPORT)]);
    watcher.assert_raised(&expected.collect::<Vec<_>>());
    assert_eq!(watcher.sidecar.alerts().len(), DYING.len());
    assert_one_line_from_the_agent(&depot);
}

#[test]
fn boot_2_on_java_8_is_watched() {
    is_watched(&BOOT_2);
}

#[test]
fn boot_3_is_watched() {
    is_watched(&BOOT_3);
}

#[test]
fn boot_4_is_watched() {
    is_watched(&BOOT_4);
}

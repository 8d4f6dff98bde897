//! The starter beside the agent, and where it cannot run.

use super::depot::{BOOT_2, BOOT_4, await_line};
use super::replicas::{EVICT, HAND_WRITTEN, REFRESH, SHEDLOCK};
use super::watcher::Watcher;
use crate::shop::STARTER;

#[test]
fn with_the_starter_too_each_run_is_reported_once() {
    let watcher = Watcher::start();
    let _depot = BOOT_4.launch(&watcher, "a", "locks,quartz", &[&format!("-Dloader.path={}", *STARTER)]);
    // Two reports of each run would be a duplicate.
    for job in [SHEDLOCK, "billing.remind"] {
        watcher.await_runs(job, "success", 8);
    }
    let quartz = ["billing.remind", "fragile", "stock.recount.1", "stock.reorder.2", "stock.audit.3"];
    watcher.assert_jobs(&[&quartz[..], &[SHEDLOCK, HAND_WRITTEN, REFRESH, EVICT]].concat());
    assert_eq!(watcher.sidecar.list("/api/v1/instances", "instances").len(), 1);
    watcher.assert_raised(&[]);
}

#[test]
fn on_boot_2_the_starter_stands_aside_with_a_warning() {
    let watcher = Watcher::start();
    let mut depot = BOOT_2.launch_bare(&watcher, "a", "old", &[&format!("-Dloader.path={}", *STARTER)]);
    depot.write("hold", "");
    await_line(&mut depot, "The archive is held.");
    let log = depot.log();
    assert_eq!(log.lines().filter(|line| line.contains("tickwatch") && line.contains("agent")).count(), 1, "{log}");
    watcher.assert_jobs(&[]);
}

//! Two replicas of one application.

use super::depot::{BOOT_2, BOOT_3, EXCEPTION, assert_one_line_from_the_agent, mend};
use super::watcher::Watcher;
use crate::support::{free_port, until};

pub const SHEDLOCK: &str = "depot.Locks.invoice";
pub const HAND_WRITTEN: &str = "depot.Locks.reconcile";
pub const REFRESH: &str = "depot.Locks.refresh";
pub const EVICT: &str = "depot.Locks.evict";
const UNLOCKED: &str = "depot.Unlocked.pay";

#[test]
fn only_the_cron_job_with_no_lock_is_a_duplicate_and_no_replica_hides_a_failure() {
    let watcher = Watcher::start();
    let replicas = ["a", "b"].map(|host| BOOT_2.launch(&watcher, host, "locks,unlocked", &[]));
    for job in [SHEDLOCK, HAND_WRITTEN] {
        watcher.await_runs(job, "locked", 3);
        watcher.await_runs(job, "success", 3);
    }
    watcher.await_alert("duplicate", UNLOCKED, &[]);
    watcher.assert_jobs(&[SHEDLOCK, HAND_WRITTEN, REFRESH, EVICT, UNLOCKED]);
    watcher.assert_raised(&[("duplicate", UNLOCKED)]);

    replicas[1].write("fail-here", "");
    for replica in &replicas {
        replica.write("fail-locked", "");
    }
    for job in [SHEDLOCK, HAND_WRITTEN, REFRESH] {
        watcher.await_alert("failing", job, &[EXCEPTION]);
    }
    watcher.assert_raised(&[
        ("duplicate", UNLOCKED),
        ("failing", SHEDLOCK),
        ("failing", HAND_WRITTEN),
        ("failing", REFRESH),
    ]);
}

#[test]
fn clustered_quartz_is_one_set_of_jobs() {
    const THROWING: [&str; 2] = ["billing.remind", "stock.recount.1"];
    let (watcher, database) = (Watcher::start(), format!("-Ddatabase={}", free_port()));
    let first = BOOT_3.launch(&watcher, "a", "quartz", &[&database]);
    let second = BOOT_3.launch(&watcher, "b", "quartz", &[&database, "-Dfirst=false"]);
    let jobs = [THROWING[0], THROWING[1], "stock.reorder.2", "stock.audit.3", "fragile"];
    until("a run on the second replica", || {
        jobs.iter().flat_map(|job| watcher.runs(job, "success")).any(|run| run["host"] == "b")
    });
    watcher.await_more_runs(THROWING[0], 3);
    watcher.assert_jobs(&jobs);
    watcher.assert_raised(&[]);
    assert!(first.log().contains("watching 5 jobs"), "the first inventory is whole, though Quartz was still starting");

    // Each edit is made on one replica, and the other must learn of it from the database.
    first.write("pause", "");
    second.write("delete", "");
    for replica in [&first, &second] {
        replica.write("fail", "");
        replica.write("die", "");
    }
    watcher.await_state("stock.reorder.2", "suspended");
    watcher.await_state("stock.audit.3", "retired");
    assert_eq!(watcher.await_alert("failing", "fragile", &["ERROR"])["cause"], "halted");
    for job in THROWING {
        watcher.await_alert("failing", job, &[EXCEPTION]);
    }
    for replica in [&first, &second] {
        mend(replica, "fail");
    }

    // Past the grace of all that no longer runs.
    watcher.await_more_runs(THROWING[0], 15);
    second.write("resume", "");
    watcher.await_more_runs("stock.reorder.2", 1);
    watcher.await_state("stock.reorder.2", "ok");
    watcher.assert_raised(&[("failing", THROWING[0]), ("failing", THROWING[1]), ("failing", "fragile")]);
    assert_one_line_from_the_agent(&first);
    assert_one_line_from_the_agent(&second);
}

//! A new release takes over from an old one.

use super::depot::{BOOT_3, await_line, terminate};
use super::replicas::{EVICT, HAND_WRITTEN, REFRESH, SHEDLOCK};
use super::watcher::Watcher;

const REMOVED: &str = "depot.OldRelease.archive";
const OLD_NAME: &str = "depot.OldRelease.tally";
const NEW_NAME: &str = "depot.NewRelease.tally";

#[test]
fn a_rolling_deploy_that_renames_and_removes_jobs_pages_nobody() {
    let watcher = Watcher::start();
    let mut old = BOOT_3.launch(&watcher, "old", "locks,old", &[]);
    watcher.await_runs(REMOVED, "success", 2);
    let _new = BOOT_3.launch(&watcher, "new", "locks,new", &[]);
    watcher.await_runs(SHEDLOCK, "locked", 2);
    watcher.await_runs(NEW_NAME, "success", 2);
    watcher.assert_jobs(&[SHEDLOCK, HAND_WRITTEN, REFRESH, EVICT, REMOVED, OLD_NAME, NEW_NAME]);

    old.write("hold", "");
    await_line(&mut old, "The archive is held.");
    terminate(&old);
    watcher.await_state(REMOVED, "retired");
    watcher.await_state(OLD_NAME, "retired");
    let last = &watcher.sidecar.runs(REMOVED)[0];
    assert_eq!(last["status"], "failure", "the interrupted run's end was not sent: {last}");

    // Past the grace of the retired jobs.
    watcher.await_more_runs(NEW_NAME, 14);
    watcher.assert_jobs(&[SHEDLOCK, HAND_WRITTEN, REFRESH, EVICT, NEW_NAME]);
    watcher.assert_raised(&[]);
}

//! ElasticJob and XXL-JOB, on the Boot and Java that their users mostly have.

use std::collections::BTreeSet;

use super::depot::{BOOT_2, EXCEPTION, assert_one_line_from_the_agent, mend};
use super::watcher::{Watcher, text};

const SHIP: &str = "depot-executor.ship.1";
const WEIGH: &str = "depot-executor.weigh.2";
const PACK: &str = "depot-executor.pack.3";

#[test]
fn one_failing_shard_and_a_failing_handler_are_told_from_their_neighbours() {
    let watcher = Watcher::start();
    let depot = BOOT_2.launch(&watcher, "a", "elastic,xxl", &[]);
    let jobs = ["restock", "label", SHIP, WEIGH, PACK];
    for job in jobs {
        watcher.await_runs(job, "success", 9);
    }
    watcher.assert_jobs(&jobs);
    assert_eq!(watcher.job("restock")["schedule"]["cron"], "0/3 * * * * ?");
    let shards = |status| watcher.runs("restock", status).iter().map(|run| run["shard"].to_string()).collect();
    let all: BTreeSet<_> = shards("success");
    assert_eq!(all.len(), 3, "{all:?}");
    // The log's id, which is how a run is matched with its row.
    assert!(watcher.runs(SHIP, "success").iter().any(|run| text(&run["run_id"]) == "1003"));
    watcher.assert_raised(&[]);

    depot.write("fail", "");
    depot.write("fail-restock-1", "");
    watcher.await_alert("failing", "restock", &[EXCEPTION]);
    watcher.await_alert("failing", SHIP, &[EXCEPTION]);
    watcher.await_alert("failing", WEIGH, &["the scales are off"]);
    assert_eq!(shards("failure").len(), 1);
    mend(&depot, "fail");
    mend(&depot, "fail-restock-1");
    watcher.await_calm();
    watcher.assert_raised(&[("failing", "restock"), ("failing", SHIP), ("failing", WEIGH)]);
    assert_one_line_from_the_agent(&depot);
}

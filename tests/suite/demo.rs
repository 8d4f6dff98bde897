//! `tickwatch demo`.

use std::fs::{self, File};

use crate::support::{Sidecar, eventually, tickwatch, until};

#[test]
fn the_demo_has_a_month_of_history_goes_on_running_and_keeps_nothing() {
    let (mut demo, scratch) = (Sidecar::prepare(""), tempfile::tempdir().unwrap());
    let mut command = tickwatch();
    command.args(["demo", "--listen", "127.0.0.1:0"]).env("TMPDIR", scratch.path());
    let log = File::create(demo.path("stderr.txt")).unwrap();
    demo.launch_command(command.stdout(log.try_clone().unwrap()).stderr(log), "The demo is at ", ". ");
    for kind in ["wrong_schedule", "slowing"] {
        demo.await_alert(kind);
    }
    let days = demo.list("/api/v1/jobs/exchange-rates/stats?range=30d", "buckets");
    assert!(days.len() == 30 && days[..29].iter().all(|day| day["succeeded"].as_u64() > Some(80)), "{days:?}");
    let past = demo.list("/api/v1/alerts?state=all", "alerts");
    let has = |kind: &str| past.iter().any(|alert| alert["kind"] == kind);
    assert!(
        ["missed", "failing", "duplicate", "shard_missing"].into_iter().all(has) && !has("monitor_gap"),
        "{past:?}"
    );
    for job in demo.list("/api/v1/jobs", "jobs") {
        for range in ["24h", "7d", "30d"] {
            let path = format!("/jobs/{}?range={range}", job["name"].as_str().unwrap());
            assert_eq!(demo.get(&path).status, 200, "{path}");
        }
    }
    let latest = eventually("a run", || demo.runs("send-invoices").into_iter().next());
    until("a live event", || demo.runs("send-invoices")[0] != latest);
    demo.stop();
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
}

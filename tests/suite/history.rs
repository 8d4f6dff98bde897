//! The history and its figures, on SQLite.

use serde_json::{Value, json};
use tickwatch::time::{Span, Timestamp};

use crate::support::{Sidecar, figures, history, until};

fn with_database(check: impl FnOnce(&str)) {
    let folder = tempfile::tempdir().unwrap();
    check(&format!("sqlite://{}/history.db", folder.path().display()));
}

/// `SEEDS=500` makes it a long run.
#[test]
fn every_figure_equals_a_count_of_what_was_sent() {
    let seeds = std::env::var("SEEDS").map_or(4, |seeds| seeds.parse().unwrap());
    (0..seeds).for_each(|seed| with_database(|url| figures::check(url, seed)));
}

#[test]
fn the_views_give_the_history_in_the_apis_words() {
    with_database(history::check_views);
}

#[test]
fn a_row_that_cannot_be_read_is_set_aside_and_stops_nothing() {
    with_database(history::check_unreadable_rows);
}

#[test]
fn a_wrong_clock_neither_triggers_nor_blocks_retention() {
    with_database(history::check_retention);
}

fn ended(job: &str, at: Timestamp, succeeded: bool) -> Value {
    json!({"job": job, "event": "end", "run_id": at.millis(), "at": at, "exit_code": u8::from(!succeeded), "duration_ms": 0})
}

/// Successes and failures.
fn totals(sidecar: &Sidecar, job: &str, query: &str) -> [u64; 2] {
    let buckets = sidecar.list(&format!("/api/v1/jobs/{job}/stats?{query}"), "buckets");
    ["succeeded", "failed"].map(|key| buckets.iter().map(|bucket| bucket[key].as_u64().unwrap()).sum())
}

#[test]
fn a_sender_sees_exact_figures_at_once_for_any_range() {
    let (sidecar, now) = (Sidecar::start("defaults: {timezone: Asia/Kolkata}"), tickwatch::clock::now());
    let ago = |seconds: i64| now - Span::from_secs(seconds);
    sidecar.send(Value::from_iter((1..=4000).map(|run| ended("busy", ago(run * 20), run <= 2000))));
    sidecar.send(json!([ended("edge", ago(86_400 + 1), false), ended("edge", ago(86_400 - 300), false)]));
    sidecar.send(Value::from_iter((1..30).map(|day| ended("nightly", ago(day * 86_400), day % 10 != 2))));
    assert_eq!((totals(&sidecar, "busy", "range=24h"), totals(&sidecar, "edge", "range=24h")), ([2000, 2000], [0, 1]));
    assert_eq!(totals(&sidecar, "busy", &format!("from={}&until={}", ago(40_100), ago(39_900))), [5, 5]);
    assert_eq!(totals(&sidecar, "nightly", &format!("from={}&until={}", ago(22 * 86_400), ago(2 * 86_400))), [18, 2]);
    assert_eq!(totals(&sidecar, "nightly", &format!("range=7d&until={now}")), [5, 1]);
    let busy = sidecar.get("/api/v1/jobs/busy/stats?range=24h").json();
    assert!(busy["daily_medians"] == true && busy["durations"].as_array().unwrap().len() >= 11, "{busy}");
    for query in
        [format!("from={now}&until={now}"), format!("from={}", ago(500 * 86_400)), format!("from={now}&range=7d")]
    {
        assert_eq!(sidecar.get(&format!("/api/v1/jobs/busy/stats?{query}")).status, 400, "{query}");
    }
    for query in [
        "until=0000-01-01T00:00:00Z",
        "until=9999-12-31T23:59:59Z&range=24h",
        "from=1969-12-01T00:00:00Z&until=1970-02-01T00:00:00Z",
    ] {
        assert_eq!(totals(&sidecar, "busy", query), [0, 0], "{query}");
    }
}

#[test]
fn a_backfill_hides_no_recent_run_and_counts_on_its_own_days() {
    let (sidecar, now) = (Sidecar::start(""), tickwatch::clock::now());
    sidecar.send(Value::from_iter((0..10).map(|run| ended("etl", now - Span::from_millis(run), true))));
    sidecar.send(Value::from_iter((0..5000).map(|run| ended("etl", now - Span::DAY * 20 + Span::MINUTE * run, true))));
    assert_eq!((totals(&sidecar, "etl", "range=7d"), totals(&sidecar, "etl", "range=30d")), ([10, 0], [5010, 0]));
    assert_eq!(sidecar.runs("etl")[0]["started_at"], json!(now));
    assert_eq!(sidecar.list("/api/v1/timeline", "lanes")[0]["jobs"]["etl"].as_array().unwrap().len(), 10);
}

#[test]
fn retention_gives_the_space_back() {
    let sidecar = Sidecar::start("retention: 5s\njobs: [{name: a}]");
    let output = "line of output\n".repeat(600);
    sidecar.send(Value::from_iter(
        (0..1000).map(|_| json!({"job": "a", "event": "end", "exit_code": 1, "message": output})),
    ));
    let size = || sidecar.path("tickwatch.db").metadata().unwrap().len();
    until("the runs to be stored", || size() > 5 << 20);
    until("the file to shrink", || size() < 1 << 20);
}

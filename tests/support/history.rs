//! What must hold of the history on either database. Each suite runs these on its own.

use serde_json::json;
use tickwatch::engine::Record;
use tickwatch::model::{Counted, HistoryEntry, JobId, Miss, MissKind, Reason, Run, Status};
use tickwatch::store::retention::TrustedClock;
use tickwatch::store::{Attempt, Checkpoint, Store, TOMBSTONE_REVISIONS};
use tickwatch::time::{Span, Timestamp};

use super::sql::run as sql;
use super::{Hook, Sidecar, until};

/// The views, through the real binary.
pub fn check_views(url: &str) {
    let mut sidecar = Sidecar::start(&format!("database: '{url}'\njobs: [{{name: dead, every: 1s, grace: 1s}}]"));
    sidecar.send(json!({
        "job": "backup", "event": "end", "run_id": "a", "host": "db-1", "duration_ms": 1500, "exit_code": 3,
        "message": "it's \u{0} full", "counts": {"rows": 2}, "attempt": 2, "trigger": "manual",
    }));
    let alert = sidecar.await_alert("failing")["id"].clone();
    let acknowledged = sidecar.post(&format!("/api/v1/alerts/{alert}/ack"), "").json()["acknowledged_at"].clone();
    sidecar.send(json!({"job": "backup", "event": "end", "run_id": "b", "host": "db-1", "duration_ms": 0}));
    sidecar.send(json!({"job": "backup", "event": "end", "at": "2020-02-03T04:05:06.789Z", "duration_ms": 0}));
    sidecar.send(json!({"job": "gone", "event": "end", "exit_code": 1}));
    sidecar.await_alert("missed");
    assert!(sidecar.request(reqwest::Method::DELETE, "/api/v1/jobs/gone").send().unwrap().status().is_success());
    until("the removal to be stored", || sql(url, "SELECT target FROM actions WHERE action = 'remove'") == ["gone"]);
    until("the removed job's rows to go", || sql(url, "SELECT name FROM jobs ORDER BY name") == ["backup", "dead"]);
    sidecar.stop();
    sidecar.launch();
    let resolved = sidecar.get(&format!("/api/v1/alerts/{alert}")).json();
    assert!(acknowledged.is_string() && resolved["state"] == "resolved", "{resolved}");
    assert_eq!(resolved["acknowledged_at"], acknowledged);

    let row = |columns: &str, rest: &str| sql(url, &format!("SELECT {columns} FROM {rest}"));
    assert_eq!(
        row(
            "job, host, run_id, duration_ms, exit_code, attempt, \"trigger\", failure_class, message, counts",
            "run_history WHERE status = 'failure' AND NOT slow"
        ),
        ["backup|db-1|a|1500|3|2|manual|system|it's \u{fffd} full|{\"rows\":2.0}"]
    );
    let then = "started_at > '2020-02-02' AND ended_at < '2020-02-05' AND CAST(started_at AS TEXT) LIKE '2020-02-0_ %:06.789%'";
    assert_eq!(row("job, status", &format!("run_history WHERE {then}")), ["backup|success"]);
    assert_eq!(row("job, succeeded, max_duration_ms", "daily_summary WHERE day = '2020-02-03'"), ["backup|1|0"]);
    assert_eq!(row("job, status, fire_times", "miss_history ORDER BY scheduled_at LIMIT 1"), ["dead|missed|1"]);
    assert_eq!(
        row(
            "job, state, ended_as",
            "alert_history WHERE kind = 'failing' AND acknowledged_at <= resolved_at AND summary LIKE 'backup failed%'"
        ),
        ["backup|resolved|recovered"]
    );
    assert_eq!(row("action, target", "actions ORDER BY id"), [format!("acknowledge|{alert}"), "remove|gone".into()]);
    assert_eq!(sql(url, "SELECT COUNT(*) FROM runs"), ["3"]);
}

/// One row of each sort is spoilt while the server is stopped.
pub fn check_unreadable_rows(url: &str) {
    let hook = Hook::start();
    let config = super::durability::config(url, &hook);
    let mut sidecar = Sidecar::start(&config);
    for job in ["a", "b"] {
        sidecar.send(json!([{"job": job, "event": "end", "exit_code": 1}]));
        sidecar.send(json!([{"job": job, "event": "end"}]));
    }
    sidecar.stop();
    sql(url, "UPDATE runs SET details = '[' WHERE id = 1");
    sql(url, "UPDATE alerts SET evidence = '{\"Unheard\":1}' WHERE id = 2");
    sql(url, "INSERT INTO outbox (receiver, data) SELECT 'hook', data FROM tallies LIMIT 1");
    sidecar.launch();
    assert_eq!((sidecar.runs("a").len(), sidecar.runs("b").len()), (1, 2));
    assert_eq!(sidecar.list("/api/v1/alerts?state=resolved&job=a", "alerts").len(), 1);
    assert_eq!(sidecar.list("/api/v1/alerts?state=resolved&job=b", "alerts").len(), 0);
    sidecar.send(json!({"job": "c", "event": "end", "exit_code": 1}));
    until("the next alert", || hook.alerts().iter().any(|alert| alert["job"] == "c"));
    assert_eq!(sql(url, "SELECT origin FROM set_aside ORDER BY origin"), ["alerts", "outbox", "runs"]);
    assert!(sidecar.log().contains("set aside \"1\" of runs"), "{}", sidecar.log());
}

fn run(id: u64, job: u64, at: Timestamp, status: Status) -> HistoryEntry {
    let counted = Counted { at, day: at.day(), status, duration: None, expected: false };
    HistoryEntry::Run {
        job: JobId(job),
        run: Run { id, status, started: at, ..Run::default() },
        counted,
        replaces: None,
    }
}

/// Retention, and the other things that must not pile up.
pub fn check_retention(url: &str) {
    const RETENTION: Span = Span::from_days(30);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let store = runtime.block_on(Store::open(&url.into())).unwrap();
    let count = |rows: &str| sql(url, &format!("SELECT COUNT(*) FROM {rows}"))[0].parse::<u64>().unwrap();
    let commit = |checkpoint: Checkpoint, records: Vec<Record>| {
        let mut records = Some(records);
        runtime.block_on(store.commit(checkpoint, || records.take())).unwrap();
    };
    let now = tickwatch::clock::now();
    let year = Span::from_days(365);

    // A run of each job a day for 100 days, newest first and in many blocks, and some that a wrong clock dated.
    let named = |(id, name): (u64, &str)| HistoryEntry::Job { job: JobId(id), name: name.into(), retired: None };
    let mut history: Vec<HistoryEntry> = [(1, "good"), (2, "bad"), (3, "stopped")].map(named).into();
    history.push(run(1, 1, now + year, Status::Success));
    for day in 0..100 {
        let (at, id) = (now - Span::HOUR - Span::DAY * day, 10 + 5000 * day as u64);
        history.extend([run(id, 1, at, Status::Success), run(id + 1, 2, at, Status::Failure)]);
        history.push(run(id + 2, 3, at - Span::DAY * 25, Status::Success));
        let (kind, day) = (MissKind::Missed, at.day());
        let miss = Miss { job: JobId(2), host: None, kind, first: at, last: at, count: 1, day, cause: None };
        history.push(HistoryEntry::Miss(miss));
    }
    history.push(run(900_000, 2, now - year * 2, Status::Failure));
    commit(Checkpoint { revision: 1, history, ..Checkpoint::default() }, Vec::new());
    let left = || ["good", "bad", "stopped"].map(|job| count(&format!("run_history WHERE job = '{job}'")));
    let pass = |clock: &mut TrustedClock, wall, elapsed| {
        runtime.block_on(store.expire(&clock.read(wall, elapsed, RETENTION))).unwrap();
        runtime.block_on(store.save_trusted_clock(clock)).unwrap();
    };

    let mut clock = TrustedClock::starting_at(now);
    pass(&mut clock, now, Span::ZERO);
    assert_eq!((left(), count("miss_history"), count("daily_summary WHERE job = 'bad'")), ([31, 30, 20], 30, 100));
    let oldest = now - Span::HOUR - Span::DAY * 44;
    assert_eq!(count(&format!("runs WHERE started_at = {} AND job = 3", oldest.millis())), 1, "the latest are spared");
    let all_time = runtime.block_on(store.figures_by_job(now - year..now)).unwrap();
    assert_eq!((all_time[&JobId(2)].failed, all_time[&JobId(2)].missed), (100, 100), "figures outlast the rows");

    // A year ahead, across a restart, and then a year behind.
    pass(&mut clock, now + year, Span::SECOND);
    let mut clock = runtime.block_on(store.trusted_clock(now + year)).unwrap();
    pass(&mut clock, now + year + Span::MINUTE, Span::MINUTE);
    pass(&mut clock, now - year, Span::SECOND);
    pass(&mut clock, now, Span::SECOND);
    assert_eq!(left(), [31, 30, 20]);
    pass(&mut clock, now + RETENTION, RETENTION);
    assert_eq!((left(), count("misses")), ([20, 0, 20], 0));
    assert!(count("run_minutes") <= 40 && count(&format!("runs WHERE started_at > {}", now.millis())) == 0);

    let attempt = |second: i64, error: Option<&str>| {
        let at = now + Span::from_secs(second);
        Attempt { alert: 7, receiver: "ops".into(), at, reason: Reason::Opened, error: error.map(String::from) }
    };
    for second in [0, 2, 4] {
        let attempts = [attempt(second, Some("refused")), attempt(second + 1, Some("timed out"))];
        runtime.block_on(store.settle(&attempts, &[])).unwrap();
    }
    runtime.block_on(store.settle(&[attempt(6, None)], &[])).unwrap();
    let sums = runtime.block_on(store.attempts(7)).unwrap();
    let sums: Vec<_> =
        sums.iter().map(|it| (it.count, (it.last.at - it.first_at).secs(), it.last.error.as_deref())).collect();
    assert_eq!(sums, [(1, 0, None), (6, 5, Some("timed out"))]);

    let revision = |revision| Checkpoint { revision, ..Checkpoint::default() };
    let record = |key: &str, data: Option<Vec<u8>>| Record { key: key.into(), data };
    commit(revision(2), vec![record("run/\"1\"", Some(vec![1]))]);
    commit(revision(3), vec![record("run/\"1\"", None), record("never stored", None)]);
    assert_eq!((count("state"), count("state WHERE data IS NOT NULL")), (store.is_shared().into(), 0));
    commit(revision(4 + TOMBSTONE_REVISIONS), Vec::new());
    assert_eq!(count("state"), 0);
    runtime.block_on(store.close());
}

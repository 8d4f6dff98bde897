//! The SQLite database: crashes, copies and formats.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::durability::{Senders, check_kills, check_store};
use crate::support::{Sidecar, outcome, repo_file, until};

#[test]
fn the_store_keeps_its_contract() {
    let folder = tempfile::tempdir().unwrap();
    check_store(&format!("sqlite://{}/a b.db", folder.path().display()));
}

#[test]
fn kills_under_load_lose_nothing() {
    check_kills("sqlite://tickwatch.db");
}

#[test]
fn a_backup_under_load_restores_and_every_file_is_private() {
    let (sidecar, mut before) = (Sidecar::start(""), None);
    Senders::during(std::slice::from_ref(&sidecar.url), |senders| {
        senders.await_more(100);
        before = sidecar.metric("tickwatch_runs_total");
        assert_eq!(outcome(&mut sidecar.command(&["backup", "copy.db"])).0, 0);
    });
    assert_eq!(outcome(&mut sidecar.command(&["backup", "copy.db"])).0, 2, "it replaces nothing");
    for file in ["copy.db", "tickwatch.db", "tickwatch.db-wal"] {
        assert_eq!(std::fs::metadata(sidecar.path(file)).unwrap().permissions().mode() & 0o077, 0, "{file}");
    }
    let restored = Sidecar::start(&format!("database: sqlite://{}", sidecar.path("copy.db").display()));
    assert!(restored.metric("tickwatch_runs_total") >= before && before > Some(90.0));
}

#[test]
fn a_second_process_and_a_newer_format_are_refused() {
    let mut sidecar = Sidecar::start("");
    let serve = |sidecar: &Sidecar| outcome(&mut sidecar.command(&["serve", "--listen", "127.0.0.1:0"]));
    assert!(serve(&sidecar).2.contains("in use by another tickwatch"));
    sidecar.stop();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        use sqlx::Connection;
        let mut database =
            sqlx::SqliteConnection::connect(&sidecar.path("tickwatch.db").to_string_lossy()).await.unwrap();
        sqlx::query("UPDATE tickwatch_format SET version = 99").execute(&mut database).await.unwrap();
        database.close().await.unwrap();
    });
    let before = std::fs::read(sidecar.path("tickwatch.db")).unwrap();
    assert!(serve(&sidecar).2.contains("format 99, from a newer tickwatch"));
    assert!(std::fs::read(sidecar.path("tickwatch.db")).unwrap() == before);
}

#[test]
fn retention_deletes_old_runs_and_spares_the_last_successes() {
    let sidecar = Sidecar::start("retention: 1s\njobs: [{name: a}]");
    sidecar.send(
        (0..3000)
            .map(|run| format!("{}\n", json!({"job": "a", "event": "end", "exit_code": run % 2})))
            .collect::<String>(),
    );
    until("retention", || sidecar.runs("a").len() == 20);
    assert!(sidecar.runs("a").iter().all(|run| run["status"] == "success"));
}

/// The fixture was killed with work in its inbox and outbox. It is never regenerated.
#[test]
fn the_first_format_opens_whole() {
    let hook = crate::support::Hook::start();
    let config = std::fs::read_to_string(repo_file("tests/data/format-1/tickwatch.yaml")).unwrap();
    let mut sidecar = Sidecar::prepare(&config.replace("http://127.0.0.1:9", &hook.url));
    for (from, to) in [("tickwatch.sqlite", "tickwatch.db"), ("app.log", "app.log")] {
        sidecar.write(to, std::fs::read(repo_file("tests/data/format-1").join(from)).unwrap());
    }
    sidecar.launch();
    let job = |name: &str| sidecar.get(&format!("/api/v1/jobs/{name}")).json();
    assert_eq!((&job("steady")["baseline_ms"], &job("paused")["state"]), (&json!(1000), &json!("paused")));
    assert_eq!(
        (&job("registered")["schedule"]["cron"], &job("in-the-inbox")["last_status"]),
        (&json!("0 2 * * *"), &json!("success"))
    );
    let run = &sidecar.runs("broken")[0];
    assert_eq!(
        (&run["message"], &run["counts"]["rows"], &run["shard"]["total"]),
        (&json!("db down"), &json!(3), &json!(1))
    );
    assert!(sidecar.alerts().iter().any(|alert| alert["job"] == "broken" && alert["acknowledged_at"].is_string()));
    assert_eq!(sidecar.list("/api/v1/silences", "silences")[0]["reason"], "deploy");
    assert_eq!(hook.await_alert("firing", "failing")["job"], "broken");
    sidecar.append("app.log", "{\"job\":\"later\",\"event\":\"end\"}\n");
    until("the log to go on from its position", || sidecar.runs("later").len() == 1);
    assert_eq!(sidecar.runs("logged").len(), 1);
}

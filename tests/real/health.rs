//! Locks, slow work and bad text on a real PostgreSQL.

use std::time::{Duration, Instant};

use sqlx::{AnyConnection, Connection};
use tickwatch::store::Store;
use tokio::runtime::Runtime;

use crate::postgres::{Postgres, leads};
use crate::support::health::{self, await_down, await_recovery};
use crate::support::{Hook, Sidecar, durability, sql, until};

/// Longer than a follower waits for a silent leader, and than a leader waits for a silent server.
const SLOW_SECONDS: u64 = 12;

#[test]
fn a_locked_table_is_told_by_the_leader_and_by_its_follower() {
    let (server, hooks, runtime) = (Postgres::start(), [(); 2].map(|()| Hook::start()), Runtime::new().unwrap());
    let replicas = hooks.each_ref().map(|hook| Sidecar::start(&durability::config(&server.url(), hook)));
    tickwatch::store::check_url(&server.url().as_str().into()).unwrap();
    let mut other = runtime.block_on(AnyConnection::connect(&server.url())).unwrap();
    runtime.block_on(sqlx::raw_sql("BEGIN; LOCK TABLE runs, alerts").execute(&mut other)).unwrap();
    replicas[1].get("/ping/a");
    assert!(await_down(&replicas[0], &hooks[0]).to_string().contains("lock that another session holds"));
    assert_eq!((replicas[0].get("/ping/b").status, replicas[0].get("/api/v1/alerts?state=all").status), (503, 503));
    assert!(await_down(&replicas[1], &hooks[1]).to_string().contains("no replica has written"));

    runtime.block_on(other.close()).unwrap();
    replicas.iter().zip(&hooks).for_each(|(replica, hook)| await_recovery(replica, hook));
    assert!(leads(&replicas[0]) && replicas[0].runs("a").len() == 1);
}

#[test]
fn a_slow_commit_keeps_its_leader() {
    let (server, hook) = (Postgres::start(), Hook::start());
    let [first, second] = [(); 2].map(|()| Sidecar::start(&durability::config(&server.url(), &hook)));
    let slow_down = format!(
        "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep({SLOW_SECONDS}); RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER slow AFTER INSERT ON outbox DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION slow()"
    );
    sql::run(&server.url(), &slow_down);
    second.get("/ping/a/fail");
    hook.await_alert("firing", "failing");
    assert!(leads(&first) && !second.log().contains("this replica leads"));
    assert!(!first.log().contains("not ready") && hook.alerts().len() == 1);
}

#[test]
fn a_leader_in_a_slow_turn_is_not_evicted_and_one_that_is_gone_is() {
    let (server, hook, runtime) = (Postgres::start(), Hook::start(), Runtime::new().unwrap());
    let leader = runtime.block_on(Store::open(&server.url().as_str().into())).unwrap();
    assert!(runtime.block_on(leader.try_lead()).unwrap());
    let (follower, began) = (Sidecar::start(&durability::config(&server.url(), &hook)), Instant::now());
    until("the turn to end", || {
        runtime.block_on(leader.attend_to_session(&mut None)).unwrap();
        began.elapsed() > Duration::from_secs(SLOW_SECONDS)
    });
    assert!(!leads(&follower));
    until("an eviction", || leads(&follower));
}

#[test]
fn a_process_never_follows_a_session_that_it_gave_up() {
    let (server, runtime) = (Postgres::start(), Runtime::new().unwrap());
    let store = runtime.block_on(Store::open(&server.url().as_str().into())).unwrap();
    let mut other = runtime.block_on(AnyConnection::connect(&server.url())).unwrap();
    runtime.block_on(async {
        assert!(store.try_lead().await.unwrap());
        sqlx::raw_sql("BEGIN; LOCK TABLE runs").execute(&mut other).await.unwrap();
        assert!(tokio::time::timeout(Duration::from_secs(1), store.latest()).await.is_err());
        store.reconnect().await.unwrap();
    });
    until("the lead", || runtime.block_on(store.try_lead()).unwrap());
}

#[test]
fn no_text_poisons_the_inbox() {
    health::check_any_key(&Postgres::start().url());
    health::check_poison(&Postgres::start().url());
}

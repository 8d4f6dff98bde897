//! Migrating and copying, on a real PostgreSQL.

use sqlx::Connection;

use crate::postgres::Postgres;
use crate::support::fixture::{FORMAT_1, FORMAT_2, Fixture};
use crate::support::migration::{assert_same_history, assert_whole, migrate_through_kills, serve};
use crate::support::{Sidecar, outcome, sql, until};

fn loaded(fixture: &Fixture) -> Postgres {
    let server = Postgres::start();
    let (status, _, error) = fixture.copy("sqlite://tickwatch.db", &server.url());
    assert_eq!(status, 0, "{error}");
    server
}

#[test]
fn format_1_migrates_through_kills_as_it_does_on_sqlite() {
    let [mut on_sqlite, mut fixture] = [(); 2].map(|()| Fixture::unpack(FORMAT_1));
    [&on_sqlite, &fixture].into_iter().for_each(|fixture| fixture.add_runs(60_000, 3));
    let server = loaded(&fixture);
    assert!(migrate_through_kills(&mut fixture.sidecar, &server.url()) >= 4);
    on_sqlite.sidecar.launch();
    assert_same_history(&server.url(), &on_sqlite.url("tickwatch.db"));
    assert_whole(&fixture, &server.url());
}

#[test]
fn of_two_replicas_that_start_at_once_one_migrates() {
    let mut fixtures = [(); 2].map(|()| Fixture::unpack(FORMAT_1));
    fixtures.iter().for_each(|fixture| fixture.add_runs(30_000, 3));
    let server = loaded(&fixtures[0]);
    let url = server.url();
    std::thread::scope(|scope| {
        fixtures.iter_mut().for_each(|fixture| _ = scope.spawn(|| serve(&mut fixture.sidecar, &url)));
    });
    let logged = |line: &str| fixtures.iter().filter(|fixture| fixture.sidecar.log().contains(line)).count();
    assert_eq!((logged("migrated the database"), logged("this replica leads")), (1, 1));
    let successes = "SELECT CAST(SUM(succeeded) AS BIGINT) FROM daily_summary WHERE job LIKE 'bulk-%'";
    assert_eq!(sql::run(&url, successes), ["30000"]);
}

#[test]
fn a_database_that_the_earlier_version_leads_is_not_migrated() {
    let fixture = Fixture::unpack(FORMAT_1);
    let (server, runtime) = (loaded(&fixture), tokio::runtime::Runtime::new().unwrap());
    let mut leader = runtime.block_on(sqlx::PgConnection::connect(&server.url())).unwrap();
    runtime.block_on(sqlx::raw_sql("SELECT pg_advisory_lock(9630, 1)").execute(&mut leader)).unwrap();
    let mut serve = fixture.sidecar.command(&["serve", "--listen", "127.0.0.1:0", "--database", &server.url()]);
    assert!(outcome(&mut serve).2.contains("stop every replica of that version"));
    assert_eq!(sql::run(&server.url(), "SELECT version FROM tickwatch_format"), ["1"]);
}

#[test]
fn an_installation_goes_to_postgres_and_back_unchanged() {
    let mut fixture = Fixture::unpack(FORMAT_2);
    fixture.sql(r"INSERT INTO actions (made_at, action, target) VALUES (1, '\N', char(9, 13, 10) || '\. 雪')");
    let server = loaded(&fixture);
    assert_eq!(fixture.copy(&server.url(), "sqlite://back.db").0, 0);
    for table in fixture.sql("SELECT name FROM sqlite_master WHERE type = 'table'") {
        let rows = |file| sql::run(&fixture.url(file), &format!("SELECT * FROM {table} ORDER BY 1")).into_iter();
        let [before, after] = ["tickwatch.db", "back.db"].map(|file| std::collections::BTreeSet::from_iter(rows(file)));
        assert_eq!(before, after, "{table}");
    }
    // The inbox and the outbox have rows, so this also needs their sequences.
    serve(&mut fixture.sidecar, &server.url());
    assert_whole(&fixture, &server.url());
    assert!(!fixture.sidecar.log().contains("the database failed"));
}

#[test]
fn copy_refuses_what_is_in_use_or_full_and_shows_no_password() {
    let fixture = Fixture::unpack(FORMAT_2);
    let server = loaded(&fixture);
    let url = server.url().replace('@', ":hunter2@") + "?pasword=hunter2";
    let refusal = |from: &str, to: &str| {
        let (status, _, error) = fixture.copy(from, to);
        assert!(status == 2 && !error.contains("hunter2"), "{error}");
        error
    };
    assert!(refusal("sqlite://tickwatch.db", &url).contains("holds data already"));
    assert!(refusal(&url.replace("/postgres?", "/absent?"), "sqlite://new.db").contains("cannot use the source"));
    assert!(refusal(&url, &url).contains("the source itself"));
    let _leader = Sidecar::start(&format!("database: {}", server.url()));
    assert!(refusal(&url, "sqlite://new.db").contains("a tickwatch is using the source"));
}

#[test]
fn a_copy_that_was_cut_short_is_refused_until_it_is_made_again() {
    let (fixture, server) = (Fixture::unpack(FORMAT_1), Postgres::start());
    fixture.add_runs(100_000, 3);
    let (sidecar, url) = (&fixture.sidecar, server.url());
    let mut command = sidecar.command(&["copy", "--from", "sqlite://tickwatch.db", "--to", &url]);
    let mut child = command.stderr(std::fs::File::create(sidecar.path("stderr.txt")).unwrap()).spawn().unwrap();
    until("the runs' turn", || sidecar.log().contains("copying runs"));
    child.kill().unwrap();
    child.wait().unwrap();
    let refusal = outcome(&mut sidecar.command(&["serve", "--listen", "127.0.0.1:0", "--database", &url])).2;
    assert!(refusal.contains("copy that was cut short"), "{refusal}");
    assert_eq!(fixture.copy("sqlite://tickwatch.db", &url).0, 0);
    assert_eq!(sql::run(&url, "SELECT COUNT(*) FROM runs"), ["100083"]);
}

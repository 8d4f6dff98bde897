//! Migrating from format 1, and copying, at `BENCH_RUNS` runs. With `BENCH_POSTGRES`, the copy goes there and back too.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crate::measure::{memory_mb, timed};
use crate::support::fixture::{FORMAT_1, Fixture};

const JOBS: u64 = 10_000;

fn runs() -> u64 {
    std::env::var("BENCH_RUNS").map_or(10_000_000, |runs| runs.parse().expect("BENCH_RUNS must be a number"))
}

fn disk_mb(fixture: &Fixture) -> f64 {
    let size = |file| fixture.sidecar.path(file).metadata().map_or(0, |file| file.len());
    (size("tickwatch.db") + size("tickwatch.db-wal")) as f64 / 1e6
}

fn of_format_1() -> Fixture {
    let fixture = Fixture::unpack(FORMAT_1);
    fixture.add_runs(runs(), JOBS.min(runs()));
    fixture
}

/// Serves until it is ready, and returns its peak of memory.
fn migrate_by_serving(fixture: &Fixture, database: &str) -> f64 {
    let sidecar = &fixture.sidecar;
    let mut command = sidecar.command(&["serve", "-c", "tickwatch.yaml", "--listen", "127.0.0.1:0"]);
    command.args(["--database", database]).stderr(std::fs::File::create(sidecar.path("stderr.txt")).unwrap());
    let mut child = command.spawn().unwrap();
    while !sidecar.log().contains("listening on") {
        assert!(child.try_wait().unwrap().is_none(), "it exited: {}", sidecar.log());
        std::thread::sleep(Duration::from_millis(20));
    }
    let memory = memory_mb(child.id(), "VmHWM").unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    memory
}

pub fn migrate() {
    let (fixture, is_done) = (of_format_1(), AtomicBool::new(false));
    let before = disk_mb(&fixture);
    let ((memory, took), most) = std::thread::scope(|scope| {
        let watch = scope.spawn(|| {
            let mut most = before;
            while !is_done.load(Ordering::Relaxed) {
                most = most.max(disk_mb(&fixture));
                std::thread::sleep(Duration::from_millis(20));
            }
            most
        });
        let migration = timed(|| migrate_by_serving(&fixture, "sqlite://tickwatch.db"));
        is_done.store(true, Ordering::Relaxed);
        (migration, watch.join().unwrap())
    });
    assert_eq!(fixture.sql("SELECT SUM(succeeded) FROM daily_summary WHERE job LIKE 'bulk-%'"), [runs().to_string()]);
    println!(
        "{} runs: ready after {took:.1?}, in {memory:.0} MB of memory; {before:.0} MB on disk before, and at most {most:.0}",
        runs()
    );
}

pub fn copy() {
    let fixture = of_format_1();
    migrate_by_serving(&fixture, "sqlite://tickwatch.db");
    let time = |way: &str, from: &str, to: &str| {
        let ((status, _, error), took) = timed(|| fixture.copy(from, to));
        assert_eq!(status, 0, "{error}");
        println!("{} runs from {way}: {took:.1?}", runs());
    };
    time("SQLite to SQLite", "sqlite://tickwatch.db", "sqlite://copy.db");
    match std::env::var("BENCH_POSTGRES") {
        Ok(url) => {
            time("SQLite to PostgreSQL", "sqlite://tickwatch.db", &url);
            time("PostgreSQL to SQLite", &url, "sqlite://back.db");
        }
        Err(_) => println!("set BENCH_POSTGRES to the URL of an empty database to time it with PostgreSQL too"),
    }
}

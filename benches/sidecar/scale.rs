//! Rest, restart, ten times the jobs, PostgreSQL, and a long steady run.

use std::time::Duration;

use crate::fleet::{BATCH, Fleet};
use crate::load;
use crate::measure::{cpu_time, memory_mb, timed};
use crate::support::Sidecar;

pub fn idle() {
    const REST: Duration = Duration::from_secs(30);
    let sidecars = [10, 10_000].map(|jobs| (jobs, Sidecar::start(&Fleet::of(jobs).config("defaults: {grace: 1d}"))));
    std::thread::sleep(Duration::from_secs(2));
    let before = sidecars.each_ref().map(|(_, sidecar)| cpu_time(sidecar.pid()));
    std::thread::sleep(REST);
    for ((jobs, sidecar), before) in sidecars.iter().zip(before) {
        let share = cpu_time(sidecar.pid()).saturating_sub(before).as_secs_f64() / REST.as_secs_f64();
        println!("{jobs} jobs: {:.3}% of a core, {:.1} MB", share * 100.0, memory_mb(sidecar.pid(), "VmRSS").unwrap());
    }
}

pub fn restart() {
    let fleet = Fleet::of(10_000);
    let mut sidecar = Sidecar::start(&fleet.config(""));
    fleet.store_runs(&sidecar, 10_000_000);
    for how in ["kill -9", "SIGTERM"] {
        if how == "SIGTERM" {
            sidecar.stop()
        } else {
            sidecar.kill()
        }
        let (status, took) = timed(|| {
            sidecar.launch();
            sidecar.get("/readyz").status
        });
        assert_eq!(status, 200);
        println!("ready {took:.2?} after {how}, with ten million runs");
    }
}

pub fn many_jobs() {
    let [usual, tenfold] = [10_000, 100_000].map(|jobs| {
        let fleet = Fleet::of(jobs);
        // A round of ten times the jobs takes ten times as long, which would rightly make every run slow.
        let sidecar = Sidecar::start(&fleet.config("defaults: {slow_floor: 1m}"));
        fleet.store_runs(&sidecar, 1_000_000);
        let before = cpu_time(sidecar.pid());
        let singles = fleet.singles(&sidecar, 15);
        let cost = (cpu_time(sidecar.pid()) - before).as_secs_f64() * 1e6 / singles.requests as f64;
        let (batches, memory) = (
            fleet.batches(&sidecar, load::for_seconds(10)).per_second * BATCH as f64,
            memory_mb(sidecar.pid(), "VmRSS").unwrap(),
        );
        println!(
            "{jobs} jobs: {:.0} events a second at {cost:.1} µs each, {batches:.0} in batches, {memory:.0} MB",
            singles.per_second
        );
        cost
    });
    println!("cost of an event at 100,000 jobs: {:.2} times that at 10,000", tenfold / usual);
}

pub fn postgres() {
    let url = std::env::var("BENCH_POSTGRES").expect("set BENCH_POSTGRES to the URL of an empty database");
    let fleet = Fleet::of(10_000);
    let [leader, follower] = [(); 2].map(|()| Sidecar::start(&fleet.config(&format!("database: '{url}'"))));
    fleet.store_runs(&leader, 1_000_000);
    for (role, replica) in [("leader", &leader), ("follower", &follower)] {
        let singles = fleet.singles(replica, 10);
        println!("through the {role}: {:.0} events a second, p99 {:.1} ms", singles.per_second, singles.p99_ms);
    }
}

/// Half an hour at 2,000 events a second, with a scrape every 15 seconds.
pub fn soak() {
    let fleet = Fleet::of(10_000);
    let sidecar = Sidecar::start(&fleet.config("retention: 2m"));
    for second in 1..=1800 {
        let (_, took) = timed(|| {
            load::post(sidecar.address(), 8, load::times(200), |_, path, body| {
                path.push_str("/api/v1/events");
                (0..10).for_each(|_| fleet.write_json(body));
            });
            assert!(second % 15 != 0 || sidecar.get("/metrics").status == 200);
        });
        std::thread::sleep(Duration::from_secs(1).saturating_sub(took));
        if second % 180 == 0 {
            let bytes: u64 = ["tickwatch.db", "tickwatch.db-wal"]
                .iter()
                .map(|file| sidecar.path(file).metadata().unwrap().len())
                .sum();
            println!(
                "minute {:>2}: {:.1} MB of memory, {:.1} MB on disk",
                second / 60,
                memory_mb(sidecar.pid(), "VmRSS").unwrap(),
                bytes as f64 / 1e6
            );
        }
    }
}

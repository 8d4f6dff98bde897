//! Time per call of `next_after` and `latest_by`, over the recorded cases and the longest searches known.
//!
//! Each case is timed on its own, because the target is about the worst one, which an average would hide.

use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::Value;
use tickwatch::schedule::Cron;
use tickwatch::time::Timestamp;

const MEDIAN_TARGET: Duration = Duration::from_micros(1);
const WORST_TARGET: Duration = Duration::from_micros(100);
const DIALECTS: [&str; 6] = ["unix", "spring", "quartz", "xxl-job", "kubernetes", "systemd"];
/// Always in a gap; decades apart; no such date in any year named.
const LONG_SEARCHES: [(&str, &str); 3] =
    [("spring", "0 30 2 * 3 SUN#2"), ("spring", "0 0 0 29 2 MON"), ("systemd", "2001/2-02-29")];
const CALLS: u32 = 50;
const ROUNDS: usize = 5;

fn main() -> ExitCode {
    let cases = cases();
    let (median, worst) = report("next_after", &cases, Cron::next_after);
    report("latest_by", &cases, Cron::latest_by);
    if median < MEDIAN_TARGET && worst < WORST_TARGET {
        return ExitCode::SUCCESS;
    }
    eprintln!("next_after misses its targets: median under {MEDIAN_TARGET:?}, worst under {WORST_TARGET:?}");
    ExitCode::FAILURE
}

fn cases() -> Vec<(Cron, Timestamp)> {
    let case = |dialect: &str, expression: &str, zone: &str, after: &str| {
        let cron = Cron::parse(expression, Some(dialect.parse().unwrap()), zone.parse().unwrap()).unwrap();
        (cron, after.parse().unwrap())
    };
    let mut cases = Vec::new();
    for dialect in DIALECTS {
        let path = format!("{}/tests/data/cron-cases/{dialect}.jsonl", env!("CARGO_MANIFEST_DIR"));
        for line in std::fs::read_to_string(path).unwrap().lines() {
            let recorded: Value = serde_json::from_str(line).unwrap();
            if let [Some(expression), Some(zone), Some(after)] =
                ["expr", "tz", "after"].map(|key| recorded[key].as_str())
            {
                cases.push(case(dialect, expression, zone, after));
            }
        }
    }
    cases.extend(LONG_SEARCHES.map(|(dialect, text)| case(dialect, text, "America/New_York", "2027-01-01T00:00:00Z")));
    cases
}

fn report(
    name: &str,
    cases: &[(Cron, Timestamp)],
    call: fn(&Cron, Timestamp) -> Option<Timestamp>,
) -> (Duration, Duration) {
    let round = |cron, time| {
        let start = Instant::now();
        for _ in 0..CALLS {
            black_box(call(black_box(cron), black_box(time)));
        }
        start.elapsed() / CALLS
    };
    // The best round is the one that other processes disturbed least.
    let best = |cron, time| (0..ROUNDS).map(|_| round(cron, time)).min().unwrap();
    let mut timed: Vec<_> = cases.iter().map(|(cron, time)| (best(cron, *time), cron.expression())).collect();
    timed.sort();
    let ((median, _), (worst, slowest)) = (timed[timed.len() / 2], timed[timed.len() - 1]);
    println!("{name}: {} cases, median {median:?}, worst {worst:?} (`{slowest}`)", timed.len());
    (median, worst)
}

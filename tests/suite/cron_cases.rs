//! Fire times recorded from the real schedulers, replayed through the library.

use serde::Deserialize;
use tickwatch::schedule::{Cron, Dialect};
use tickwatch::time::Timestamp;

#[derive(Deserialize)]
struct Case {
    expr: String,
    tz: Option<String>,
    after: Option<String>,
    #[serde(default)]
    next: Vec<String>,
    #[serde(default)]
    invalid: bool,
}

fn fault(case: &Case, dialect: Dialect) -> Option<String> {
    let zone = case.tz.as_deref().unwrap_or("UTC").parse().unwrap();
    let cron = match (Cron::parse(&case.expr, Some(dialect), zone), case.invalid) {
        (Ok(cron), false) => cron,
        (Err(_), true) => return None,
        (Ok(_), true) => return Some("should be refused".to_owned()),
        (Err(error), false) => return Some(error.to_string()),
    };
    let after: Timestamp = case.after.as_ref().unwrap().parse().unwrap();
    let wanted: Vec<Timestamp> = case.next.iter().map(|time| time.parse().unwrap()).collect();
    let times = std::iter::successors(cron.next_after(after), |&time| cron.next_after(time));
    let got: Vec<Timestamp> = times.take(wanted.len().max(1)).collect();
    (got != wanted).then(|| format!("in {} after {after}: wanted {wanted:?}, got {got:?}", cron.zone()))
}

fn replay(dialect: Dialect) {
    let path = format!("{}/tests/data/cron-cases/{dialect}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let lines = std::fs::read_to_string(path).unwrap();
    let cases: Vec<Case> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let faults: Vec<String> =
        cases.iter().filter_map(|case| Some(format!("{:?} {}", case.expr, fault(case, dialect)?))).collect();
    assert!(!cases.is_empty());
    assert!(faults.is_empty(), "{} of {} cases fail:\n{}", faults.len(), cases.len(), faults.join("\n"));
}

#[test]
fn unix() {
    replay(Dialect::Unix);
}

#[test]
fn spring() {
    replay(Dialect::Spring);
}

#[test]
fn quartz() {
    replay(Dialect::Quartz);
}

#[test]
fn xxl_job() {
    replay(Dialect::XxlJob);
}

#[test]
fn kubernetes() {
    replay(Dialect::Kubernetes);
}

#[test]
fn systemd() {
    replay(Dialect::Systemd);
}

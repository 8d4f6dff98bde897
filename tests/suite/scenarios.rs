//! Timelines of events, replayed by the binary, with the alerts that must result and no others.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};
use tickwatch::time::Timestamp;

use crate::support::{outcome, repo_file, tickwatch};

#[derive(Deserialize)]
pub struct Expectation {
    pub from: Timestamp,
    pub until: Timestamp,
    alerts: Vec<Map<String, Value>>,
    /// Kinds that may open besides.
    may: Vec<String>,
    /// Kinds that may open besides, so many times.
    #[serde(default)]
    also_at_most: BTreeMap<String, usize>,
    #[serde(default)]
    ends_quiet: bool,
}

impl Expectation {
    pub fn of(folder: &Path) -> Self {
        serde_json::from_str(&std::fs::read_to_string(folder.join("expect.json")).unwrap()).unwrap()
    }
}

pub fn folders(group: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(repo_file("tests/data/scenarios").join(group)).unwrap();
    let folders: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(!folders.is_empty());
    folders
}

fn within(time: &Value, window: &Value) -> bool {
    let read = |value: &Value| value.as_str().map(|text| text.parse::<Timestamp>().unwrap());
    (read(&window[0])..=read(&window[1])).contains(&read(time))
}

fn fits(wanted: &Map<String, Value>, got: &Value) -> bool {
    wanted.iter().all(|(key, value)| match key.as_str() {
        "fires" => within(&got["at"], value),
        "resolves" => within(&got["resolved_at"], value),
        "mentions" => got["summary"].as_str().unwrap().contains(value.as_str().unwrap()),
        _ => got[key] == *value,
    })
}

fn faults(folder: &Path) -> Vec<String> {
    let expected = Expectation::of(folder);
    let (from, until) = (expected.from.to_string(), expected.until.to_string());
    let args = ["replay", "-c", "config.yaml", "--from", &from, "--until", &until, "--format", "json", "events.jsonl"];
    let (status, out, errors) = outcome(tickwatch().args(args).current_dir(folder));
    assert_eq!(status, 0, "{errors}");
    let mut opened: Vec<Value> = Vec::new();
    for change in out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        match opened.iter_mut().find(|alert| alert["id"] == change["id"]) {
            Some(alert) => alert["resolved_at"] = change["at"].clone(),
            None => opened.push(change),
        }
    }
    let still_open = opened.iter().filter(|got| expected.ends_quiet && got["resolved_at"].is_null());
    let mut faults: Vec<String> = still_open.map(|got| format!("still open {got}")).collect();
    for wanted in &expected.alerts {
        match opened.iter().position(|got| fits(wanted, got)) {
            Some(index) => drop(opened.remove(index)),
            None => faults.push(format!("missing {wanted:?}")),
        }
    }
    for (kind, most) in &expected.also_at_most {
        opened.extract_if(.., |got| got["kind"] == *kind).take(*most).for_each(drop);
    }
    let unexpected = opened.iter().filter(|got| !expected.may.iter().any(|kind| got["kind"] == *kind));
    faults.extend(unexpected.map(|got| format!("unexpected {got}")));
    faults.iter().map(|fault| format!("{}: {fault}", folder.display())).collect()
}

fn check(group: &str) {
    let faults: Vec<String> = folders(group).iter().flat_map(|folder| faults(folder)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn core() {
    check("core");
}

#[test]
fn diagnosis() {
    check("diagnosis");
}

#[test]
fn field() {
    check("field");
}

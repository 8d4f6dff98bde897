//! A tickwatch that an agent reports to, and every alert that it has raised.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Hook, Sidecar, eventually, until};

/// Short enough to wait for, and long enough for a busy machine. A node of a Quartz cluster takes up to 13 s to
/// pass on another's edit of a `stock` job.
const PATIENCE: &str = "jobs:
- {name: '*.export', slow_floor: 6s}
- {name: 'stock.*', grace: 24s}
- {name: '*', grace: 8s, misses: 2, slow_floor: 1m}\n";

pub struct Watcher {
    pub sidecar: Sidecar,
    hook: Hook,
}

impl Watcher {
    pub fn start() -> Self {
        let hook = Hook::start();
        let receivers = format!("receivers: [{{name: hook, group_wait: 0s, webhook: {{url: '{}'}}}}]", hook.url);
        Self { sidecar: Sidecar::start(&format!("{PATIENCE}{receivers}")), hook }
    }

    pub fn job(&self, name: &str) -> Value {
        self.sidecar.get(&format!("/api/v1/jobs/{name}")).json()
    }

    /// All but the retired ones.
    pub fn names(&self) -> BTreeSet<String> {
        self.sidecar.list("/api/v1/jobs?limit=1000", "jobs").iter().map(|job| text(&job["name"]).into()).collect()
    }

    #[track_caller]
    pub fn assert_jobs(&self, names: &[&str]) {
        assert_eq!(self.names(), names.iter().map(|&name| name.into()).collect());
    }

    pub fn runs(&self, job: &str, status: &str) -> Vec<Value> {
        self.sidecar.runs(job).into_iter().filter(|run| run["status"] == status).collect()
    }

    #[track_caller]
    pub fn await_runs(&self, job: &str, status: &str, count: usize) -> Vec<Value> {
        eventually(&format!("{count} {status} runs of {job}"), || {
            Some(self.runs(job, status)).filter(|runs| runs.len() >= count)
        })
    }

    /// Lets time pass by a job's own clock, so that a false alert has the time to open.
    #[track_caller]
    pub fn await_more_runs(&self, job: &str, count: usize) {
        self.await_runs(job, "success", self.runs(job, "success").len() + count);
    }

    #[track_caller]
    pub fn await_state(&self, job: &str, state: &str) {
        until(&format!("{job} to be {state}"), || self.job(job)["state"] == state);
    }

    /// Waits for an open alert whose summary and error have all of `parts` between them.
    #[track_caller]
    pub fn await_alert(&self, kind: &str, job: &str, parts: &[&str]) -> Value {
        eventually(&format!("{kind} of {job} with {parts:?}"), || {
            self.sidecar.alerts().into_iter().find(|alert| {
                let words = format!("{}\n{}", text(&alert["summary"]), text(&alert["error"]));
                alert["kind"] == kind && alert["job"] == job && parts.iter().all(|part| words.contains(part))
            })
        })
    }

    #[track_caller]
    pub fn await_calm(&self) {
        until("the alerts to resolve", || self.sidecar.alerts().is_empty());
    }

    /// These kinds and jobs, and no others, have been sent or are open.
    #[track_caller]
    pub fn assert_raised(&self, expected: &[(&str, &str)]) {
        let alerts = [self.hook.alerts(), self.sidecar.alerts()].concat();
        let raised: BTreeSet<_> = alerts.iter().map(|alert| (text(&alert["kind"]), text(&alert["job"]))).collect();
        assert_eq!(raised, expected.iter().copied().collect());
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for alert in self.hook.alerts() {
                eprintln!("{} {}: {}", alert["state"], alert["kind"], alert["summary"]);
            }
        }
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

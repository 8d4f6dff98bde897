//! A fleet of jobs and its endless stream of starts and ends.

use std::cell::Cell;
use std::fmt::Write;

use crate::load::{self, Outcome};
use crate::support::Sidecar;

pub const CONNECTIONS: usize = 64;
pub const BATCH: u64 = 1000;

pub struct Fleet {
    pub jobs: u64,
    sent: Cell<u64>,
}

/// One event: its job, its run, and whether it is the end.
pub struct Beat {
    pub job: u64,
    pub run: u64,
    pub is_end: bool,
}

impl Fleet {
    pub fn of(jobs: u64) -> Self {
        Self { jobs, sent: Cell::new(0) }
    }

    /// Daily jobs, spread over the day. `more` is further entries and sections.
    pub fn config(&self, more: &str) -> String {
        let job = |job| format!("  - {{name: job-{job}, cron: '{} {} * * *'}}\n", job % 60, job / 60 % 24);
        format!("jobs:\n{}{more}", (0..self.jobs).map(job).collect::<String>())
    }

    /// Every job starts, in a scattered order, and then every job ends.
    pub fn next(&self) -> Beat {
        let number = self.sent.replace(self.sent.get() + 1);
        let round = number / self.jobs;
        Beat { job: number * 7919 % self.jobs, run: round / 2, is_end: round % 2 == 1 }
    }

    pub fn write_json(&self, body: &mut String) {
        let Beat { job, run, is_end } = self.next();
        let (event, host) = (if is_end { "end" } else { "start" }, job % 50);
        writeln!(body, r#"{{"job":"job-{job}","event":"{event}","run_id":"{job}-{run}","host":"app-{host}"}}"#)
            .unwrap();
    }

    pub fn singles(&self, sidecar: &Sidecar, seconds: u64) -> Outcome {
        load::post(sidecar.address(), CONNECTIONS, load::for_seconds(seconds), |_, path, body| {
            path.push_str("/api/v1/events");
            self.write_json(body);
        })
    }

    pub fn pings(&self, sidecar: &Sidecar, seconds: u64) -> Outcome {
        load::post(sidecar.address(), CONNECTIONS, load::for_seconds(seconds), |_, path, _| {
            let Beat { job, run, is_end } = self.next();
            let signal = if is_end { "" } else { "/start" };
            write!(path, "/ping/job-{job}{signal}?rid={job}-{run}&host=app-{}", job % 50).unwrap();
        })
    }

    /// Few enough at once that a run's end does not overtake its start.
    pub fn batches(&self, sidecar: &Sidecar, more: impl Fn(u64, std::time::Duration) -> bool) -> Outcome {
        load::post(sidecar.address(), 4, more, |_, path, body| {
            path.push_str("/api/v1/events");
            (0..BATCH).for_each(|_| self.write_json(body));
        })
    }

    pub fn store_runs(&self, sidecar: &Sidecar, runs: u64) {
        self.batches(sidecar, load::times(runs * 2 / BATCH));
    }
}

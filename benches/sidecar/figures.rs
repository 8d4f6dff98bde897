//! A month's figures for a whole fleet, and for one job, straight from the store.

use tickwatch::model::{Counted, HistoryEntry, JobId, Run, Status};
use tickwatch::store::{Checkpoint, RunRange, Store};
use tickwatch::time::{Span, Timestamp};

use crate::measure::median_ms;

const JOBS: u64 = 10_000;

pub fn month() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    for runs in [1_000_000, 10_000_000] {
        let folder = tempfile::tempdir().unwrap();
        let url = format!("sqlite://{}/figures.db", folder.path().display());
        let store = runtime.block_on(Store::open(&url.as_str().into())).unwrap();
        let now = tickwatch::clock::now();
        let from = now - Span::DAY * 30;
        let run = |id: u64| {
            let at = from + Span::from_millis(Span::from_days(30).millis() * id as i64 / runs as i64);
            let (status, duration) = (Status::Success, Some(Span::from_millis(500 + id as i64 % 9973)));
            let run = Run { id, status, started: at, duration, ..Run::default() };
            let counted = Counted { at, day: at.day(), status, duration, expected: true };
            HistoryEntry::Run { job: JobId(id % JOBS), run, counted, replaces: None }
        };
        for first in (0..runs).step_by(100_000) {
            let history = (first..first + 100_000).map(run).collect();
            runtime.block_on(store.commit(Checkpoint { history, ..Checkpoint::default() }, || None)).unwrap();
        }
        let job = [JobId(7)];
        let latest = RunRange { jobs: &job, since: Timestamp::MIN, before: (Timestamp::MAX, u64::MAX), limit: 100 };
        println!(
            "{runs} runs of {JOBS} jobs: a month of all in {:.1} ms, of one in {:.1} ms, its last 100 runs in {:.1} ms",
            median_ms(9, || drop(runtime.block_on(store.figures_by_job(from + Span::SECOND..now)).unwrap())),
            median_ms(9, || drop(runtime.block_on(store.figures_between(&job, &[from + Span::SECOND, now])).unwrap())),
            median_ms(9, || drop(runtime.block_on(store.runs(&latest)).unwrap())),
        );
    }
}

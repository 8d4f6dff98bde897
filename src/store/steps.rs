//! Counts the pieces of work that the writer gets through, which tells a slow database from one that hangs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

tokio::task_local! {
    static COUNTED: Steps;
}

#[derive(Clone, Default)]
pub(super) struct Steps(Arc<AtomicU64>);

impl Steps {
    pub fn add(&self) {
        self.0.fetch_add(1, Ordering::Relaxed);
    }

    pub fn count(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    /// Each statement over many rows in `work` is a step, so that a long transaction is seen to move.
    pub fn counting<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        COUNTED.scope(self.clone(), work)
    }
}

pub(super) fn statement_done() {
    let _ = COUNTED.try_with(Steps::add);
}

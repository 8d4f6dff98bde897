//! An open database, and what waits in memory to be written to it.

use std::sync::Arc;

use sqlx::{AnyConnection, AnyPool};
use tokio::sync::{Mutex, MutexGuard, Notify, RwLock};

use super::backend::Backend;
use super::steps::Steps;
use super::{Result, set_aside, staged};

#[derive(Clone)]
pub struct Store(pub(super) Arc<Inner>);

pub(super) struct Inner {
    pub backend: Backend,
    pub readers: AnyPool,
    /// Every write goes through one connection, in turn, so that none waits on the database's own lock.
    pub writer: Mutex<Option<AnyConnection>>,
    pub steps: Steps,
    pub staged: parking_lot::Mutex<staged::Staged>,
    /// Held for writing while history moves from `staged` to the database, so that no figure counts it twice.
    pub moving: RwLock<()>,
    pub reports: parking_lot::Mutex<set_aside::Reports>,
    /// Told when a job has been removed, whose history is then to be deleted.
    pub removals: Notify,
}

impl Store {
    /// It goes up for as long as the writer gets work done.
    pub fn steps(&self) -> u64 {
        self.0.steps.count()
    }

    pub(super) async fn writer(&self) -> Result<tokio::sync::MappedMutexGuard<'_, AnyConnection>> {
        let writer = self.0.writer.lock().await;
        // Whoever had it before has finished.
        self.0.steps.add();
        MutexGuard::try_map(writer, Option::as_mut).map_err(|_| sqlx::Error::PoolClosed.into())
    }
}

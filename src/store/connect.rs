//! Opens the store.

use std::sync::Arc;
use std::time::Duration;

use sqlx::any::AnyPoolOptions;
use sqlx::{ConnectOptions, Connection};
use tokio::sync::Mutex;

use super::{Result, Store, backend::Backend, handle::Inner, schema};
use crate::engine::Record;
use crate::secret::Secret;

/// Whether the URL names a database that tickwatch can use, without opening it.
pub fn check_url(url: &Secret) -> Result<()> {
    Backend::of(url).map(drop)
}

/// The engine's records as last stored, read without a lock and without creating or changing anything.
pub async fn peek(url: &Secret) -> Result<Vec<Record>> {
    let backend = Backend::of(url)?;
    if backend.file.as_ref().is_some_and(|file| !file.exists()) {
        return Ok(Vec::new());
    }
    let mut connection = backend.options.connect().await?;
    let records = match schema::version(&mut connection).await? {
        schema::FORMAT => super::state::records(&mut connection, 0).await?.0,
        _ => Vec::new(),
    };
    connection.close().await?;
    Ok(records)
}

impl Store {
    /// Creates the database if need be. One of an earlier format must have been migrated.
    pub async fn open(url: &Secret) -> Result<Self> {
        let backend = Backend::of(url)?.claim()?;
        let writer = Mutex::new(Some(backend.writer().await?));
        let readers = AnyPoolOptions::new()
            .max_connections(4)
            .idle_timeout(Duration::from_secs(60))
            .acquire_timeout(Duration::from_secs(5));
        Ok(Self(Arc::new(Inner {
            readers: readers.connect_lazy_with(backend.options.clone()),
            backend,
            writer,
            steps: Default::default(),
            staged: Default::default(),
            moving: Default::default(),
            reports: Default::default(),
            removals: Default::default(),
        })))
    }

    /// After a failure, when the old connection may be broken or inside a transaction.
    pub async fn reconnect(&self) -> Result<()> {
        let mut writer = self.0.writer.lock().await;
        drop(writer.take());
        *self.0.staged.lock() = Default::default();
        self.end_earlier_sessions(writer.insert(self.0.backend.writer().await?)).await
    }

    /// Leaves SQLite's data all in its one file.
    pub async fn close(&self) {
        self.0.readers.close().await;
        if let Some(writer) = self.0.writer.lock().await.take() {
            let _ = writer.close().await;
        }
    }
}

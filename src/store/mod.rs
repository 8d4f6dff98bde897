//! The database: one schema and one set of statements for SQLite and PostgreSQL.

mod backup;
mod bulk;
mod checkpoint;
mod connect;
mod driver;
mod inbox;
mod leadership;
mod outbox;
mod reads;
mod retention;
mod schema;

use std::sync::Arc;

pub use backup::backup;
pub use checkpoint::{Checkpoint, RunRows, TOMBSTONE_REVISIONS};
pub use connect::{check_url, peek};
pub use inbox::{Journal, TAKEN_AT_ONCE};
pub use outbox::{Attempt, Queued};
pub use reads::{AlertFilter, RunFilter};
use sqlx::{AnyConnection, AnyPool};
use tokio::sync::{Mutex, MutexGuard};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Database(#[from] sqlx::Error),
    #[error("a stored record cannot be read ({0}): restore the database from a backup")]
    Unreadable(#[from] rmp_serde::decode::Error),
    #[error(transparent)]
    Record(#[from] crate::engine::UnreadableRecord),
    #[error("no answer within {} s", .0.as_secs())]
    Silent(std::time::Duration),
    /// Trying again will not help.
    #[error("{0}")]
    Refused(String),
}

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    backend: connect::Backend,
    readers: AnyPool,
    /// Every write goes through one connection, in turn, so that none waits on the database's own lock.
    writer: Mutex<Option<AnyConnection>>,
}

impl Store {
    async fn writer(&self) -> Result<tokio::sync::MappedMutexGuard<'_, AnyConnection>> {
        MutexGuard::try_map(self.0.writer.lock().await, Option::as_mut).map_err(|_| sqlx::Error::PoolClosed.into())
    }
}

/// How a job is named in the tables that grow: short, and the same if it is removed and added again.
pub fn job_key(name: &str) -> i64 {
    xxhash_rust::xxh3::xxh3_64(name.as_bytes()).cast_signed()
}

fn encode(value: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(128);
    encode_into(&mut bytes, value);
    bytes
}

fn encode_into(bytes: &mut Vec<u8>, value: &impl serde::Serialize) {
    // Plain structs into memory: there is nothing that could fail.
    let _ = rmp_serde::encode::write(bytes, value);
}

fn decode_all<T: serde::de::DeserializeOwned>(rows: Vec<Vec<u8>>) -> Result<Vec<T>> {
    rows.iter().map(|row| Ok(rmp_serde::from_slice(row)?)).collect()
}

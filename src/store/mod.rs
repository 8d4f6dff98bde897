//! The database: one schema and one set of statements for SQLite and PostgreSQL.

mod actions;
mod alerts;
mod backup;
mod bulk;
mod checkpoint;
mod connect;
mod copy;
mod deliveries;
mod driver;
mod figures;
mod format1;
mod inbox;
mod leadership;
mod marks;
mod misses;
mod outbox;
mod progress;
pub mod retention;
mod runs;
mod schema;
mod set_aside;
mod staged;
mod state;
mod tallies;
mod tally;

use std::sync::Arc;

pub use alerts::AlertFilter;
pub use backup::backup;
pub use connect::{check_url, peek};
pub use copy::copy;
pub use deliveries::{Attempt, Attempts};
pub use format1::migrate;
pub use inbox::TAKEN_AT_ONCE;
pub use outbox::Queued;
pub use runs::{Place, RunRange};
use sqlx::{AnyConnection, AnyPool};
pub use state::TOMBSTONE_REVISIONS;
pub use tally::Tally;
use tokio::sync::{Mutex, MutexGuard, Notify, RwLock};

pub use crate::turn::{Checkpoint, Journal, SetAside};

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
    staged: parking_lot::Mutex<staged::Staged>,
    /// Held for writing while history moves from `staged` to the database, so that no figure counts it twice.
    moving: RwLock<()>,
    reports: parking_lot::Mutex<set_aside::Reports>,
    /// Told when a job has been removed, whose history is then to be deleted.
    removals: Notify,
}

impl Store {
    async fn writer(&self) -> Result<tokio::sync::MappedMutexGuard<'_, AnyConnection>> {
        MutexGuard::try_map(self.0.writer.lock().await, Option::as_mut).map_err(|_| sqlx::Error::PoolClosed.into())
    }
}

fn is_sqlite(connection: &AnyConnection) -> bool {
    connection.backend_name() == "SQLite"
}

/// SQLite lets a column hold any type, and a row that holds another must not fail the whole query.
fn data_column(connection: &AnyConnection) -> &'static str {
    if is_sqlite(connection) { "CAST(data AS BLOB)" } else { "data" }
}

fn bounded(id: u64) -> i64 {
    id.try_into().unwrap_or(i64::MAX)
}

/// PostgreSQL takes no NUL in text.
fn text(text: &str) -> String {
    if text.contains('\0') { text.replace('\0', "\u{fffd}") } else { text.to_owned() }
}

fn json(value: &impl serde::Serialize) -> String {
    // Plain structs whose keys are text: there is nothing that could fail.
    serde_json::to_string(value).unwrap_or_default()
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

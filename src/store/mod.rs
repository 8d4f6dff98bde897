//! The database: one schema and one set of statements for SQLite and PostgreSQL.

mod actions;
mod alerts;
mod backend;
mod backup;
mod bulk;
mod checkpoint;
mod connect;
mod copy;
mod deliveries;
mod driver;
mod error;
mod figures;
mod format1;
mod handle;
mod inbox;
mod leadership;
mod marks;
mod misses;
mod outbox;
mod progress;
pub mod retention;
mod run_row;
mod runs;
mod schema;
mod set_aside;
mod staged;
mod state;
mod tallies;
mod tally;
mod values;

pub use alerts::AlertFilter;
pub use backup::backup;
pub use connect::{check_url, peek};
pub use copy::copy;
pub use deliveries::{Attempt, Attempts};
pub use error::{Error, Result};
pub use format1::migrate;
pub use handle::Store;
pub use inbox::TAKEN_AT_ONCE;
pub use outbox::Queued;
pub use runs::{Place, RunRange};
pub use state::TOMBSTONE_REVISIONS;
pub use tally::Tally;
use values::{bounded, data_column, encode, is_sqlite, json, text};

pub use crate::turn::{Checkpoint, Journal, SetAside};

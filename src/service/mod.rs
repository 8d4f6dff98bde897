//! What tickwatch does for whoever asks. The API and the pages are two ways in, and neither holds a rule of its own.
//!
//! Each call takes the [`Caller`] and checks its rights. Nothing here knows of HTTP requests.

mod admission;
pub mod alerts;
mod caller;
pub mod editing;
mod error;
pub mod hosts;
pub mod ingest;
pub mod instances;
pub mod jobs;
mod paging;
mod places;
pub mod runs;
pub mod schedules;
pub mod silences;
pub mod stats;
pub mod status;
pub mod timeline;

pub use caller::Caller;
pub use error::{Error, ErrorKind, Result};
pub use paging::Limit;

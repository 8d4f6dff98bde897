//! The one loop that owns the core, and the handle through which everything else reaches it.

mod batch;
mod driver;
mod handle;
mod health;
mod history;
mod leader;
mod progress;
mod replica;
#[cfg(test)]
pub(crate) mod tests;
mod thread;
mod watchdog;

pub use batch::Submission;
pub use handle::{Monitor, Shared, Unavailable};
pub use health::{Deliveries, Health, Rejection, SourceStatus, WorkerStatus};
pub use history::RunFilter;

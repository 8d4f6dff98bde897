//! Telling people: a courier for each receiver delivers from the outbox.

mod backlog;
mod channels;
pub mod courier;
mod detail;
pub mod digest;
pub mod emergency;
pub mod heartbeat;
mod message;
mod phrases;
mod refresh;

pub use channels::{Failure, Sender};
pub use phrases::headline;

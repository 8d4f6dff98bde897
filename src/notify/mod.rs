//! Telling people: a courier for each receiver delivers from the outbox.

mod channels;
pub mod courier;
pub mod digest;
pub mod emergency;
pub mod heartbeat;
mod letter;
mod phrases;

pub use channels::{Failure, Sender};
pub use phrases::headline;

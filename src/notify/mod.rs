//! Telling people: a courier for each receiver delivers from the outbox.

mod channels;
pub mod courier;
mod letter;

pub use channels::{Failure, Sender};

//! The leader's turn: inputs and times go in, and checkpoints come out.
//!
//! It reads no clock and does no I/O. The server, `replay` and the tests all drive it the same way:
//!
//! 1. [`TakeOver::run`] makes a [`Core`] from what is stored.
//! 2. Inputs are appended to the inbox as a [`Journal`], and then handed to [`Core::turn`].
//! 3. Once [`Core::checkpoint_due`] has come, [`Core::begin_checkpoint`] and [`Core::next_records`] give one
//!    transaction to commit, and [`Core::committed`] is told of it.
//! 4. After a failed commit or a [`Panic`], the core is dropped, and it begins again at 1.

mod checkpoint;
mod core;
mod door;
mod journal;
mod pace;
mod positions;
mod set_aside;
mod take_over;
#[cfg(test)]
pub(crate) mod tests;

pub use checkpoint::Checkpoint;
pub use door::{Door, Moment};
pub use journal::{InboxRow, Journal};
pub use positions::Positions;
pub use set_aside::SetAside;
pub use take_over::{Latest, TakeOver, TakenOver};

pub use self::core::{Core, Output, Panic, Turn, panic_message};

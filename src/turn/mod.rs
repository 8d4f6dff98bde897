//! The leader's turn. It reads no clock and does no I/O.

mod positions;

pub use positions::Positions;

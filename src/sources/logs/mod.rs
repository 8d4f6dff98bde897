//! Following logs: `listing` finds the files, `follower` reads each line once, and a format turns lines into events.

mod cursor;
pub mod follower;
pub mod formats;
mod listing;
pub mod position;
pub mod stdin;

//! The types that format 1 stored, as MessagePack with fields by position. They never change.
//!
//! An enum without data was stored as its variant's name, and is a `Name` here.

pub mod alerts;
pub mod inputs;
pub mod runs;
pub mod state;

pub type Name = compact_str::CompactString;

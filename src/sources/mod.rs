//! The ways in. Each turns its own format into events, and knows nothing of what becomes of them.

pub mod actuator;
pub mod events;
pub mod inventory;
pub mod logs;
pub mod ping;
pub mod polled;
mod scalar;
pub mod xxl_job;

//! The engine's state as it is stored. These types are the format: a field may be added or dropped, and never renamed.
//!
//! | Key | Holds |
//! |---|---|
//! | `engine` | [`Whole`] |
//! | `job/ID/NAME`, `run/JOB_ID/ID` | [`Job`], and each of its open [`Run`]s |
//! | `alert/…`, `host/…`, `pool/…`, `instance/…` | [`Problem`], [`Host`], [`Pool`], [`Instance`] |
//! | `dedup/PLACE` | A page's number and its fingerprints |

mod convert;
mod fleet;
mod job;
mod record;

pub use convert::Convert;
pub use fleet::*;
pub use job::*;
pub use record::{Record, UnreadableRecord, alert_key, instance_key, job_key, pool_key, run_key};

pub use super::channel::Channel;
pub use super::detect::Detectors;
pub use super::detect::failing::Streak;

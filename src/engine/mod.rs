//! Turns events and the passing of time into runs and alerts.
//!
//! The engine reads no clock and does no I/O: `serve`, `replay` and the tests all drive it by handing it inputs and
//! times, and carry out its [`Effects`] themselves. The files below depend one way, group on group.

// What is known.
mod alerts;
mod channel;
mod declared;
mod dedup;
mod doubt;
mod fleet;
mod handover;
mod hosts;
mod instances;
mod job;
mod jobs;
mod keys;
mod lane;
mod ledger;
mod limits;
mod open_runs;
mod outages;
mod pairing;
mod polled;
mod pools;
mod retries;
mod room;
mod small_map;
mod stacks;
mod step;
mod suggest;
mod timers;
mod totals;
mod usual;

// What is wrong with it.
mod causes;
mod detect;
mod replicas;

// The engine, and what it does.
mod crowding;
mod deadlines;
mod declaring;
mod inputs;
mod intake;
mod inventories;
mod judging;
mod parts;
mod sight;
mod skipping;
mod snapshot;
pub mod stored;
mod surroundings;

pub use alerts::{AlertChange, Change};
pub use hosts::Host;
pub use instances::{Instance, Liveness};
pub use inventories::inventory_print;
pub use job::JobState;
pub use limits::SlowLimit;
pub use open_runs::OpenRuns;
pub use parts::{Declarer, Effects, Engine};
pub use pools::Pool;
pub use stored::{Record, UnreadableRecord};
pub use totals::{Outcome, Totals};
pub use usual::Usual;

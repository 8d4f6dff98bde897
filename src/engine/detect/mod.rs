//! One file for each kind of alert: when it opens, and when it resolves. `source_down` and `monitor_gap` are about
//! tickwatch's own sight, and live in `blind`.

pub mod bad_result;
pub mod clock_skew;
pub mod duplicate;
pub mod failing;
pub mod host_silent;
pub mod missed;
pub mod overlap;
pub mod pool_saturated;
pub mod shard_missing;
pub mod shard_skew;
pub mod slow;
pub mod slowing;
pub mod stuck;
pub mod upstream_failed;
pub mod wrong_schedule;

//! The one place that reads the wall clock.

use std::sync::LazyLock;
use std::time::Instant;

use crate::time::{Span, Timestamp};

pub fn now() -> Timestamp {
    chrono::Utc::now().into()
}

/// The time since the first call, by a clock that never jumps.
pub fn steady() -> Span {
    static BEGAN: LazyLock<Instant> = LazyLock::new(Instant::now);
    BEGAN.elapsed().into()
}

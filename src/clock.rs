//! The one place that reads the wall clock.

use crate::time::Timestamp;

pub fn now() -> Timestamp {
    chrono::Utc::now().into()
}

//! When a job is due: cron expressions in seven dialects, and plain intervals.
//!
//! A dialect's parser (`parse`) turns text into a `pattern`, which matches wall-clock time and knows no zone.
//! `clock_change` maps its matches to instants, the way that dialect's scheduler does. Nothing here reads the clock.

mod bits;
mod clock_change;
mod count;
mod cron;
mod days;
mod describe;
mod dialect;
mod error;
mod parse;
mod pattern;
mod timing;
mod warnings;
mod zone;

pub use cron::Cron;
pub use dialect::Dialect;
pub use error::CronError;
pub use zone::Zone;

use crate::time::Span;

#[derive(Clone, Debug, PartialEq)]
pub enum Schedule {
    Cron(Cron),
    /// From one start to the next.
    Every(Span),
    /// From the end of one run to the start of the next.
    FixedDelay(Span),
}

impl Schedule {
    /// Plain English, starting in lower case, without the zone.
    pub fn describe(&self) -> String {
        match self {
            Self::Cron(cron) => cron.describe(),
            Self::Every(period) => describe::interval(*period),
            Self::FixedDelay(delay) => format!("{} after each run ends", describe::length(*delay)),
        }
    }
}

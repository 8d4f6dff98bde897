//! From wall-clock matches to instants: what each scheduler does when the clocks skip or repeat a time.

use super::pattern::Pattern;
use super::zone::{Change, Occurrence, Zone};

/// A pattern whose matches fall into this many gaps in a row, such as 02:30 on the day of the change, never fires.
const MAX_GAPS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ClockRule {
    /// Spring, Kubernetes and cron's wildcard jobs: a skipped time is lost and a repeated one fires twice.
    FollowClock,
    /// cron's fixed-time jobs: a skipped time fires when the gap ends and a repeated one the first time.
    ExactlyOnce,
    /// systemd: a skipped time is lost and a repeated one fires the first time.
    FirstPass,
    /// Quartz and XXL-JOB: a skipped time is lost and a repeated one fires the second time.
    SecondPass,
}

/// Quartz and systemd answer differently when they are first asked from inside a fold.
#[derive(Clone, Copy, PartialEq)]
pub enum Scheduler {
    JustAsked,
    LongRunning,
}

impl ClockRule {
    /// The first instant after `after` at which `pattern` fires, in seconds since the epoch.
    pub fn next(self, pattern: &Pattern, zone: &Zone, after: i64, scheduler: Scheduler) -> Option<i64> {
        let fires_first_pass = self != Self::SecondPass;
        let fires_second_pass = |fold: Change| match self {
            Self::FollowClock | Self::SecondPass => true,
            Self::FirstPass => scheduler == Scheduler::JustAsked && after >= fold.at,
            Self::ExactlyOnce => false,
        };

        let now = zone.wall(after);
        let mut from = now + 1;
        // During the first pass of a fold, wall-clock times that have gone by are still to come again.
        if let Occurrence::Twice(fold) = zone.occurrence(now)
            && after < fold.at
        {
            if fires_first_pass && let Some(wall) = pattern.first_from(from).filter(|wall| fold.walls().contains(wall))
            {
                return Some(wall - fold.offset_before);
            }
            from = match (self, scheduler) {
                // Quartz only ever searches forward from what the clock shows one second later.
                (Self::SecondPass, Scheduler::JustAsked) => zone.wall(after + 1),
                _ => fold.walls().start,
            };
        }

        for _ in 0..MAX_GAPS {
            let wall = pattern.first_from(from)?;
            from = match zone.occurrence(wall) {
                Occurrence::Once { at } => return Some(at),
                Occurrence::Never(gap) if self == Self::ExactlyOnce => return Some(gap.at),
                Occurrence::Twice(fold) if fires_first_pass && wall - fold.offset_before > after => {
                    return Some(wall - fold.offset_before);
                }
                Occurrence::Twice(fold) if fires_second_pass(fold) => return Some(wall - fold.offset_after),
                Occurrence::Never(change) | Occurrence::Twice(change) => change.walls().end,
            };
        }
        None
    }
}

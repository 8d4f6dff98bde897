//! The time that retention goes by. It is the wall clock, for as long as that keeps step with the time that passes.
//!
//! After a jump, or a long stop, the trusted time goes on from where it was and catches up at double speed. The wall
//! clock is believed again once it has been steady for as long as rows are kept: by then, whatever was written before
//! the jump is past retention by any clock.

use super::{Cutoffs, Kept};
use crate::store::{Result, Store};
use crate::time::{Span, Timestamp};

/// Rows that are dated further ahead were written by a wrong clock. No event may be.
const FAR_AHEAD: Span = Span::from_days(2);
const MARKS: [&str; 5] = ["clock/read", "clock/steady", "clock/runs", "clock/hours", "clock/days"];

#[derive(Clone, Copy, Debug)]
pub struct TrustedClock {
    /// The wall clock's last reading.
    read: Timestamp,
    /// How long tickwatch has run since the wall clock last jumped.
    steady_for: Span,
    /// For each of [`Kept::ALL`].
    trusted: [Timestamp; 3],
}

/// How long to wait between two passes.
pub fn pause(retention: Span) -> Span {
    (retention / 10).clamp(Span::SECOND, Span::HOUR)
}

impl TrustedClock {
    pub fn starting_at(now: Timestamp) -> Self {
        Self { read: now, steady_for: Span::ZERO, trusted: [now; 3] }
    }

    /// `elapsed` is the time since the last reading, by a clock that cannot be set.
    pub fn read(&mut self, wall: Timestamp, elapsed: Span, retention: Span) -> Cutoffs {
        // A restart loses the time since the last pass, and that is no jump.
        let has_jumped = (wall - (self.read + elapsed)).abs() > pause(retention) * 2;
        self.steady_for = if has_jumped { Span::ZERO } else { self.steady_for + elapsed };
        self.read = wall;
        Cutoffs(Kept::ALL.map(|kept| {
            let (span, trusted) = (kept.span(retention), &mut self.trusted[kept as usize]);
            if self.steady_for >= span {
                *trusted = wall;
                return wall - span..wall + FAR_AHEAD;
            }
            *trusted = wall.clamp(*trusted + elapsed, *trusted + elapsed * 2);
            wall.min(*trusted) - span..Timestamp::MAX
        }))
    }
}

impl Store {
    /// As last saved. If it never was, it starts no later than the latest run.
    pub async fn trusted_clock(&self, wall: Timestamp) -> Result<TrustedClock> {
        let mut marks = Vec::new();
        for name in MARKS {
            marks.extend(self.mark(name).await?);
        }
        if let [read, steady, runs, hours, days] = marks[..] {
            return Ok(TrustedClock {
                read,
                steady_for: Span::from_millis(steady.millis()),
                trusted: [runs, hours, days],
            });
        }
        let latest: Option<i64> =
            sqlx::query_scalar("SELECT MAX(minute) FROM run_minutes").fetch_one(&self.0.readers).await?;
        let latest = latest.map_or(wall, |minute| Timestamp::from_secs(minute.saturating_mul(60)) + Span::MINUTE);
        Ok(TrustedClock::starting_at(latest.min(wall)))
    }

    pub async fn save_trusted_clock(&self, clock: &TrustedClock) -> Result<()> {
        let TrustedClock { read, steady_for, trusted: [runs, hours, days] } = *clock;
        let times = [read, Timestamp::from_millis(steady_for.millis()), runs, hours, days];
        self.set_marks(&Vec::from_iter(MARKS.into_iter().zip(times))).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RETENTION: Span = Span::from_days(30);
    const YEAR: Span = Span::from_days(365);
    const START: Timestamp = Timestamp::from_secs(1_800_000_000);

    /// Reads the clock each hour for some days, while it is off by `error`. Returns the last cutoffs.
    fn run(clock: &mut TrustedClock, now: &mut Timestamp, days: i64, error: Span) -> Cutoffs {
        let mut pass = |_| {
            *now = *now + Span::HOUR;
            clock.read(*now + error, Span::HOUR, RETENTION)
        };
        (0..days * 24).map(&mut pass).reduce(|_, later| later).unwrap()
    }

    #[test]
    fn a_jump_either_way_deletes_nothing_and_holds_nothing_up() {
        for (days_before, error) in [(1, YEAR), (50, YEAR), (1, Span::ZERO - YEAR), (50, Span::ZERO - YEAR)] {
            let (mut clock, mut now) = (TrustedClock::starting_at(START), START);
            run(&mut clock, &mut now, days_before, Span::ZERO);
            let wrong = clock.read(now + error, Span::SECOND, RETENTION);
            for kept in Kept::ALL {
                let range = wrong.of(kept);
                assert!(range.start <= now + Span::SECOND * 2 - kept.span(RETENTION) && range.end > now, "{range:?}");
            }
            assert_eq!(run(&mut clock, &mut now, 1, Span::ZERO).of(Kept::Runs).start, now - RETENTION);
        }
    }

    #[test]
    fn a_long_stop_is_caught_up_with_in_as_long_again() {
        let (mut clock, mut now) = (TrustedClock::starting_at(START), START + Span::DAY * 7);
        assert_eq!(run(&mut clock, &mut now, 1, Span::ZERO).of(Kept::Runs).start, START + Span::DAY * 2 - RETENTION);
        assert_eq!(run(&mut clock, &mut now, 6, Span::ZERO).of(Kept::Runs).start, now - RETENTION);
    }

    #[test]
    fn a_clock_that_was_wrong_at_the_first_start_is_outlived() {
        for first in [Timestamp::default(), START + YEAR] {
            let (mut clock, mut now) = (TrustedClock::starting_at(first), START);
            assert!(run(&mut clock, &mut now, 29, Span::ZERO).of(Kept::Runs).start <= now - RETENTION);
            assert_eq!(run(&mut clock, &mut now, 2, Span::ZERO).of(Kept::Runs), now - RETENTION..now + FAR_AHEAD);
        }
    }
}

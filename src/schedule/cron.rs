use super::clock_change::Scheduler;
use super::timing::Timing;
use super::{CronError, Dialect, Zone, describe, parse, warnings};
use crate::time::{Span, Timestamp};

/// Fire times are searched for between these instants, in seconds: from just before 1970 to just after 9998.
const EARLIEST: i64 = -86_400;
const LATEST: i64 = 253_370_937_600;

/// A calendar expression, read as its own scheduler reads it, in a zone.
#[derive(Clone, Debug, PartialEq)]
pub struct Cron {
    expression: Box<str>,
    dialect: Dialect,
    zone: Zone,
    timing: Box<Timing>,
}

impl Cron {
    /// Without a dialect, it is inferred from the number of fields. A zone inside the expression wins over `zone`.
    ///
    /// `@reboot` is refused unless the dialect is given as unix. Then it never fires, and warns.
    pub fn parse(expr: &str, dialect: Option<Dialect>, zone: Zone) -> Result<Self, CronError> {
        let dialect = dialect.map_or_else(|| parse::infer_dialect(expr), Ok)?;
        let parsed = parse::parse(expr, dialect)?;
        Ok(Self { expression: expr.into(), dialect, zone: parsed.zone.unwrap_or(zone), timing: parsed.timing.into() })
    }

    pub fn expression(&self) -> &str {
        &self.expression
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    pub fn zone(&self) -> &Zone {
        &self.zone
    }

    pub(super) fn timing(&self) -> &Timing {
        &self.timing
    }

    /// The period of a Kubernetes `@every`, which counts from whenever it is asked and has no fixed times.
    pub fn interval(&self) -> Option<Span> {
        match *self.timing {
            Timing::Interval(period) => Some(period),
            _ => None,
        }
    }

    /// Whether both come to the same fields, rules and zone, however they are written.
    pub fn reads_like(&self, other: &Self) -> bool {
        self.timing == other.timing && self.zone == other.zone
    }

    /// Whether both fire at one instant, among that many of their fire times after `after`.
    pub fn fires_with(&self, other: &Self, after: Timestamp, fires: usize) -> bool {
        if let (Timing::Calendar(ours, _), Timing::Calendar(theirs, _)) = (self.timing(), other.timing())
            && self.zone == other.zone
            && (ours.minutes & theirs.minutes == 0 || ours.hours & theirs.hours == 0)
        {
            return false;
        }
        let (mut ahead, mut behind) = (self, other);
        let Some(mut fire) = ahead.next_after(after) else { return false };
        for _ in 0..fires {
            match behind.next_after(fire - Span::SECOND) {
                Some(next) if next == fire => return true,
                Some(next) => (fire, ahead, behind) = (next, behind, ahead),
                None => break,
            }
        }
        false
    }

    /// Whether this is Spring's `-`.
    pub fn is_disabled(&self) -> bool {
        *self.timing == Timing::Disabled
    }

    /// The first fire time strictly later than `after`, or `None` if it never fires again.
    pub fn next_after(&self, after: Timestamp) -> Option<Timestamp> {
        let after = Some(after.secs().max(EARLIEST)).filter(|&after| after < LATEST)?;
        match self.timing() {
            Timing::Calendar(pattern, rule) => {
                rule.next(pattern, &self.zone, after, Scheduler::JustAsked).map(Timestamp::from_secs)
            }
            Timing::Interval(period) => Some(Timestamp::from_secs(after) + *period),
            Timing::Impossible | Timing::Disabled | Timing::AtBoot => None,
        }
    }

    /// The latest fire time at or before `by`, of those that following [`Self::next_after`] from long ago leads to.
    /// `None` if there has been none, and for an [interval](Self::interval).
    pub fn latest_by(&self, by: Timestamp) -> Option<Timestamp> {
        let Timing::Calendar(pattern, rule) = self.timing() else { return None };
        let by = by.secs().clamp(EARLIEST, LATEST);
        // Searching with the forward matcher spares a mirror image of it, and cannot disagree with it.
        let fire_after = |after| rule.next(pattern, &self.zone, after, Scheduler::LongRunning).filter(|&at| at <= by);

        let mut none_after = by;
        let mut reach = 60;
        let mut latest = loop {
            let probe = (by - reach).max(EARLIEST);
            match fire_after(probe) {
                Some(at) => break at,
                None if probe == EARLIEST => return None,
                None => (none_after, reach) = (probe, reach * 8),
            }
        };
        while let Some(later) = fire_after(latest) {
            let middle = later.midpoint(none_after);
            (latest, none_after) = fire_after(middle).map_or((later, middle), |at| (at, none_after));
        }
        Some(Timestamp::from_secs(latest))
    }

    /// The same times of day in another zone, even if the expression names one.
    pub fn with_zone(&self, zone: Zone) -> Self {
        Self { zone, ..self.clone() }
    }

    /// The same text with its weekday field numbered the other way: 1 is Sunday to Quartz and Monday to the rest.
    /// `None` if that changes nothing or the other numbering refuses the field.
    pub fn other_weekday_reading(&self) -> Option<Self> {
        let Timing::Calendar(pattern, rule) = self.timing() else { return None };
        let (dialect, weekdays) = parse::other_weekdays(&self.expression, self.dialect)?;
        let mut other = pattern.clone();
        other.days.weekdays = weekdays;
        (other != *pattern).then(|| Self { dialect, timing: Timing::calendar(other, *rule).into(), ..self.clone() })
    }

    /// Plain English, starting in lower case, without the zone: `at 09:30 on Monday to Friday`.
    pub fn describe(&self) -> String {
        match self.timing() {
            Timing::Calendar(pattern, _) => describe::pattern(pattern),
            Timing::Interval(period) => describe::interval(*period),
            Timing::Impossible => "never (no date and time match)".to_owned(),
            Timing::Disabled => "never (disabled)".to_owned(),
            Timing::AtBoot => "when the machine starts".to_owned(),
        }
    }

    /// What is likely to surprise the author, with dates counted from `now`. One line each.
    pub fn warnings(&self, now: Timestamp) -> Vec<String> {
        warnings::about(self, Timestamp::from_secs(now.secs().clamp(EARLIEST, LATEST)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cron(expr: &str, dialect: Dialect) -> Cron {
        Cron::parse(expr, Some(dialect), Zone::utc()).unwrap()
    }

    #[test]
    fn the_other_weekday_reading_moves_numbers_and_not_names() {
        let other = |expr, dialect| cron(expr, dialect).other_weekday_reading().map(|c| (c.dialect(), c.describe()));
        assert_eq!(other("0 0 9 ? * 2", Dialect::Quartz), Some((Dialect::Spring, "at 09:00 on Tuesday".into())));
        assert_eq!(other("0 0 9 ? * 2", Dialect::Spring), Some((Dialect::Quartz, "at 09:00 on Monday".into())));
        assert_eq!(other("0 9 * * 1", Dialect::Unix), Some((Dialect::Quartz, "at 09:00 on Sunday".into())));
        for expr in ["0 0 9 ? * MON#2", "0 0 9 ? * 1-7", "0 0 9 ? * 0", "0 0 9 * * ?", "@weekly"] {
            assert_eq!(other(expr, Dialect::Spring), None, "{expr}");
        }
    }

    #[test]
    fn a_time_that_always_falls_in_a_gap_never_fires() {
        let cron = cron("0 30 2 ? 3 SUN#2", Dialect::Quartz).with_zone("America/New_York".parse().unwrap());
        assert_eq!(cron.next_after("2026-01-01T00:00:00Z".parse().unwrap()), None);
    }

    #[test]
    fn disabled_and_interval_expressions_are_told_apart() {
        let disabled = Cron::parse("-", None, Zone::utc()).unwrap();
        assert!(disabled.is_disabled() && disabled.next_after(Timestamp::default()).is_none());
        assert_eq!(cron("@every 1.5h", Dialect::Kubernetes).interval(), Some(Span::from_mins(90)));
    }

    #[test]
    fn a_cron_is_small() {
        assert!(size_of::<Cron>() <= 112 && size_of::<Zone>() <= 16, "{}", size_of::<Cron>());
    }
}

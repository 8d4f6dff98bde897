//! What an expression comes to, whatever its dialect.

use super::clock_change::ClockRule;
use super::pattern::Pattern;
use crate::time::Span;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Timing {
    Calendar(Pattern, ClockRule),
    /// Kubernetes' `@every`.
    Interval(Span),
    /// Accepted, but no date and time can match it.
    Impossible,
    /// Spring's `-`.
    Disabled,
    /// cron's `@reboot`.
    AtBoot,
}

impl Timing {
    pub fn calendar(pattern: Pattern, rule: ClockRule) -> Self {
        if pattern.can_match() { Self::Calendar(pattern, rule) } else { Self::Impossible }
    }
}

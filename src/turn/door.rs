//! Whether senders could get in. Whoever lets them in says so often, and the time between is not vouched for.

use super::pace::WENT_BACK;
use crate::model::Blind;
use crate::time::{Span, Timestamp};

/// A sender waits this long for an answer.
const PATIENCE: Span = Span::SECOND;

/// The wall clock, and a clock that never jumps.
#[derive(Clone, Copy)]
pub struct Moment {
    pub wall: Timestamp,
    pub steady: Span,
}

#[derive(Default)]
pub struct Door {
    last_open: Option<Timestamp>,
    last_look: Option<Moment>,
    is_closed: bool,
    has_seen_jump: bool,
    /// How far the clock had got before its latest small steps back.
    stepped_from: Option<Timestamp>,
    untold: Option<Blind>,
}

impl Door {
    /// How often [`Door::is_open`] is to be called.
    pub const TICK: Span = Span::from_millis(200);

    /// A sender would be let in now.
    pub fn is_open(&mut self, now: Moment) {
        self.look(now);
        self.last_open = Some(now.wall);
    }

    /// Whether the clock has jumped since the last turn. The next is then due at once, or a crash would forget the jump.
    pub fn has_seen_jump(&self) -> bool {
        self.has_seen_jump
    }

    /// It lets nobody in any more.
    pub fn close(&mut self) {
        self.is_closed = true;
    }

    /// A report that came at this time was turned away. Refusals that follow each other closely make one span.
    pub fn refused(&mut self, at: Timestamp) {
        self.note(Blind { from: at - PATIENCE, until: at, skipped: Span::ZERO });
    }

    /// When reports may have been lost since the last call. While that lasts, each call gives it from its start.
    pub fn take(&mut self, now: Moment) -> Option<Blind> {
        self.look(now);
        self.has_seen_jump = false;
        // After a step back of the clock, it may lie in the future.
        let blind = self.untold.take().map(|blind| Blind { until: blind.until.min(now.wall + WENT_BACK), ..blind });
        blind.filter(|blind| blind.from < blind.until)
    }

    fn look(&mut self, now: Moment) {
        let last = self.last_look.replace(now).unwrap_or(now);
        let step = (now.wall - last.wall) - (now.steady - last.steady);
        self.has_seen_jump |= step.abs() > PATIENCE;
        if step > PATIENCE {
            self.note(Blind { from: last.wall, until: now.wall, skipped: step });
        }
        // The engine sits a small step back out, and what is reported meanwhile is dated too early.
        if step < Span::ZERO - PATIENCE && step.abs() <= WENT_BACK + PATIENCE {
            self.note(Blind { from: now.wall, until: now.wall - step, skipped: step });
            self.stepped_from = self.stepped_from.max(Some(now.wall - step));
        } else if step < Span::ZERO - PATIENCE {
            self.stepped_from = None;
        }
        // Several may add up to more than it sits out, though no scheduler repeats a run for any of them.
        if let Some(until) = self.stepped_from.filter(|until| now.wall < *until) {
            self.note(Blind { from: now.wall, until, skipped: Span::ZERO });
        }
        let Some(open) = &mut self.last_open else { return };
        if step < Span::ZERO - PATIENCE {
            *open = *open + step;
        }
        let from = *open;
        if self.is_closed || now.wall - from > PATIENCE {
            self.note(Blind { from, until: now.wall, skipped: Span::ZERO });
        }
    }

    fn note(&mut self, blind: Blind) {
        self.untold = Some(self.untold.map_or(blind, |earlier| Blind {
            from: earlier.from.min(blind.from),
            until: earlier.until.max(blind.until),
            skipped: earlier.skipped + blind.skipped,
        }));
    }
}

//! `slowing`: creep over weeks, which a rolling baseline absorbs.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::engine::alerts::Alerts;
use crate::engine::history::median;
use crate::engine::watched::Watched;
use crate::model::kinds::Slowing;
use crate::model::{Day, Finding, Kind};
use crate::time::Span;

const MEMORY_DAYS: i32 = 90;
const WINDOW_DAYS: i32 = 7;
/// A weekly job's window grows to this many runs, so that one slow run is not a trend.
const LEAST_DAYS: usize = 3;

/// Each day's number and median duration in milliseconds, oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trend(VecDeque<(i32, u32)>);

impl Trend {
    /// Makes the present pace the one to compare with.
    pub fn accept(&mut self) {
        let kept = window(self.0.iter().rev()).len();
        self.0.drain(..self.0.len() - kept);
    }
}

/// The durations of the seven days from the first one given.
fn window<'a>(days: impl Iterator<Item = &'a (i32, u32)>) -> Vec<Span> {
    let mut days = days.peekable();
    let edge = days.peek().map_or(0, |(number, _)| *number);
    let inside =
        days.enumerate().take_while(|(index, (number, _))| (number - edge).abs() < WINDOW_DAYS || *index < LEAST_DAYS);
    inside.map(|(_, (_, millis))| Span::from_millis((*millis).into())).collect()
}

pub fn on_day(watched: &mut Watched, day: &Day, alerts: &mut Alerts) {
    let Some(usual) = day.median else { return };
    let (days, today) = (&mut watched.state.trend.0, day.number as i32);
    days.retain(|(number, _)| today - number < MEMORY_DAYS);
    days.reserve_exact(1);
    days.push_back((today, usual.millis().try_into().unwrap_or(u32::MAX)));
    let (mut earliest, mut latest) = (window(days.iter()), window(days.iter().rev()));
    let (apart, span) = (earliest.len() + latest.len() <= days.len(), today - days[0].0);
    match median(&mut earliest).zip(median(&mut latest)) {
        Some((before, now)) if apart && now > before * 2 && now > before + watched.job.slow_floor() => {
            watched.raise(
                alerts,
                None,
                Finding::Slowing(Slowing { before, now, days: span.unsigned_abs() }),
                watched.context(None, None),
            );
        }
        _ => alerts.resolve(Kind::Slowing, &watched.job.name, None),
    }
}

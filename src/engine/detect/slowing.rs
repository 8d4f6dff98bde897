//! `slowing`: creep over weeks, which a rolling baseline absorbs.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, Settled, View};
use crate::engine::step::Step;
use crate::engine::usual::median;
use crate::model::Kind;
use crate::model::kinds::Slowing;
use crate::time::{Span, Timestamp};

const MEMORY_DAYS: i32 = 90;
const WINDOW_DAYS: i32 = 7;
/// A weekly job's window grows to this many runs, so that one slow run is not a trend.
const LEAST_DAYS: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trend {
    /// Each day's number and median duration in milliseconds, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub days: Vec<(i32, u32)>,
    pub today: i32,
    /// How many durations the job had learnt when today began.
    pub learnt: u64,
}

impl Detector for Trend {
    fn run_changed(&mut self, job: View, step: &Step, findings: &mut Findings) {
        self.turn_day(job, step.run.ended.unwrap_or(step.run.started).min(job.now), findings);
    }

    fn fire_time_settled(&mut self, job: View, _: &Settled, findings: &mut Findings) {
        self.turn_day(job, job.now, findings);
    }

    /// Makes the present pace the one to compare with.
    fn acknowledged(&mut self, kind: Kind, findings: &mut Findings) {
        if kind == Kind::Slowing {
            let kept = window(self.days.iter().rev()).len();
            self.days.drain(..self.days.len() - kept);
            findings.dismiss(Kind::Slowing, None);
        }
    }

    fn clock_went_back(&mut self, now: Timestamp) {
        self.today = self.today.min(now.day() as i32);
        self.days.retain(|(number, _)| *number <= self.today);
    }
}

impl Trend {
    fn turn_day(&mut self, job: View, time: Timestamp, findings: &mut Findings) {
        let today = job.job.zone.day(time) as i32;
        if today <= self.today {
            return;
        }
        let ended = std::mem::replace(&mut self.today, today);
        let runs = job.usual.learnt.saturating_sub(std::mem::replace(&mut self.learnt, job.usual.learnt));
        let mut durations: Vec<Span> =
            job.usual.durations().rev().take(runs.try_into().unwrap_or(usize::MAX)).collect();
        let Some(usual) = median(&mut durations) else { return };
        let days = &mut self.days;
        days.retain(|(number, _)| ended - number < MEMORY_DAYS);
        days.reserve_exact(1);
        days.push((ended, usual.millis().try_into().unwrap_or(u32::MAX)));

        let (mut earliest, mut latest) = (window(days.iter()), window(days.iter().rev()));
        let are_apart = earliest.len() + latest.len() <= days.len();
        match median(&mut earliest).zip(median(&mut latest)) {
            Some((before, now)) if are_apart && now > before * 2 && now > before + job.job.slow_floor() => {
                if findings.open(Kind::Slowing, None).is_some() || !has_recovered_from(days, now) {
                    findings.raise(None, None, Slowing { before, now, days: ended.abs_diff(days[0].0) });
                }
            }
            _ => findings.resolve(Kind::Slowing, None),
        }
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

/// Whether it has been about this slow before and got better, which makes this a swing and no trend.
fn has_recovered_from(days: &[(i32, u32)], pace: Span) -> bool {
    let paces = days.windows(LEAST_DAYS).filter_map(|days| median(&mut window(days.iter())));
    paces.skip_while(|earlier| *earlier * 4 < pace * 3).any(|later| later * 2 < pace)
}

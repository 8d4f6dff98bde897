//! `wrong_schedule`: a job misses its fire times, and starts at those of another reading of its expression.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, Settled, Verdict, View};
use super::too_often;
use crate::model::kinds::{WrongDialect, WrongZone};
use crate::model::{Finding, Kind, Run, Status};
use crate::schedule::{Cron, Zone};
use crate::time::{Span, Timestamp};

const NEAR: Span = Span::MINUTE;
/// The offsets in use that are not whole hours, in minutes.
const PART_HOURS: [i32; 9] = [330, 210, 270, 390, 570, 630, -150, -210, 345];

/// The evidence since the job was last on time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Strays {
    /// The latest fire time missed for no known reason.
    pub missed: Option<Timestamp>,
    /// The latest two starts that were not on time.
    pub latest: Option<Timestamp>,
    pub before: Option<Timestamp>,
}

impl Detector for Strays {
    fn run_began(&mut self, job: View, run: &Run, findings: &mut Findings) {
        if job.job.cron().is_none() || run.manual || run.attempt > 1 || run.status == Status::Locked {
            return;
        }
        self.forget_before(job.owed_from());
        let delay = run.fire.map(|fire| run.started - fire);
        let is_in_grace = delay.is_some_and(|delay| delay <= job.grace(run.started));
        // The long grace of a job that has never reported can hide a whole zone.
        if delay.is_some_and(|delay| delay <= NEAR) || (is_in_grace && self.missed.is_none()) {
            self.clear(findings);
        } else if self.latest.is_none_or(|latest| run.started - latest > NEAR * 2) {
            self.before = self.latest.replace(run.started);
            if !self.judge(job, findings) && is_in_grace {
                self.clear(findings);
            }
        }
        // A wrong zone is never taken for a habit of being late.
        findings.marks.unfit_to_learn |= job.job.cron().is_some_and(|cron| other_reading(job, self, cron).is_some());
    }

    fn fire_time_settled(&mut self, job: View, settled: &Settled, findings: &mut Findings) {
        if let Verdict::Missed { cause, .. } = settled.verdict {
            self.forget_before(job.owed_from());
            self.missed = (!cause.is_about_the_job()).then_some(settled.fire);
            self.judge(job, findings);
        }
    }

    fn clock_went_back(&mut self, _: Timestamp) {
        *self = Self::default();
    }
}

impl Strays {
    /// What was seen under another schedule says nothing of this one.
    fn forget_before(&mut self, time: Timestamp) {
        for seen in [&mut self.missed, &mut self.latest, &mut self.before] {
            seen.take_if(|seen| *seen < time);
        }
    }

    fn clear(&mut self, findings: &mut Findings) {
        *self = Self::default();
        if !too_often::is_open(findings) {
            findings.resolve(Kind::WrongSchedule, None);
        }
    }

    /// True if the starts fit another reading.
    fn judge(&self, job: View, findings: &mut Findings) -> bool {
        let Some(finding) = job.job.cron().and_then(|cron| other_reading(job, self, cron)) else { return false };
        findings.raise(None, self.missed, finding);
        true
    }
}

fn fire_near(cron: &Cron, time: Timestamp) -> Option<Timestamp> {
    cron.latest_by(time + NEAR).filter(|fire| time - *fire <= NEAR)
}

fn other_reading(job: View, strays: &Strays, cron: &Cron) -> Option<Finding> {
    let Strays { missed: Some(due), latest: Some(started), before, .. } = *strays else { return None };
    if fire_near(cron, started).is_some() {
        return None;
    }
    let at_offset = |offset: i32, time: Timestamp| fire_near(&cron.with_zone(Zone::fixed(offset)), time).is_some();
    let gap = job.usual.summary.gap.unwrap_or(Span::DAY);
    // A job that fires many times an hour is always near some zone's fire time.
    if gap >= Span::HOUR && at_offset(0, started) {
        return Some(WrongZone { due, started, offset: 0 }.into());
    }
    if let Some(other) = cron.other_weekday_reading().filter(|other| fire_near(other, started).is_some()) {
        return Some(WrongDialect { due, started, declared: cron.dialect(), actual: other.dialect() }.into());
    }
    let before = before.filter(|before| gap >= Span::HOUR && fire_near(cron, *before).is_none())?;
    let own = cron.zone().offset_at(started);
    let offsets = (-11..=14).map(|hours| hours * 60).chain(PART_HOURS).map(|minutes| minutes * 60);
    let fitting = offsets.filter(|offset| {
        (offset % 1800 == 0 || gap > Span::HOUR) && at_offset(*offset, started) && at_offset(*offset, before)
    });
    Some(WrongZone { due, started, offset: fitting.min_by_key(|offset| (offset - own).abs())? }.into())
}

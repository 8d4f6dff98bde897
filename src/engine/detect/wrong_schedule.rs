//! `wrong_schedule`: a job misses its fire times, and starts at those of another reading of its expression.

use serde::{Deserialize, Serialize};

use crate::engine::alerts::Alerts;
use crate::engine::watched::Watched;
use crate::model::kinds::{WrongDialect, WrongZone};
use crate::model::{Finding, Kind, Run};
use crate::schedule::{Cron, Zone};
use crate::time::{Span, Timestamp};

const NEAR: Span = Span::MINUTE;
/// The offsets in use that are not whole hours, in minutes.
const PART_HOURS: [i32; 9] = [330, 210, 270, 390, 570, 630, -150, -210, 345];

/// The evidence since the job was last on time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Strays {
    /// The latest fire time missed for no known reason.
    missed: Option<Timestamp>,
    latest: Option<Timestamp>,
    before: Option<Timestamp>,
}

fn fire_near(cron: &Cron, time: Timestamp) -> Option<Timestamp> {
    cron.latest_by(time + NEAR).filter(|fire| time - *fire <= NEAR)
}

pub fn on_start(watched: &mut Watched, run: &Run, grace: Span, alerts: &mut Alerts) {
    if watched.job.cron().is_none() || run.manual || run.attempt > 1 {
        return;
    }
    let strays = &mut watched.state.strays;
    // The long grace of a job that has never reported can hide a whole zone.
    if run
        .fire
        .is_some_and(|fire| run.started - fire <= NEAR || (run.started - fire <= grace && strays.missed.is_none()))
    {
        *strays = Strays::default();
        alerts.resolve(Kind::WrongSchedule, &watched.job.name, None);
    } else if strays.latest.is_none_or(|latest| run.started - latest > NEAR * 2) {
        strays.before = strays.latest.replace(run.started);
        judge(watched, run.fire.is_some_and(|fire| run.started - fire <= grace), alerts);
    }
}

pub fn on_miss(watched: &mut Watched, fire: Timestamp, unexplained: bool, alerts: &mut Alerts) {
    watched.state.strays.missed = unexplained.then_some(fire);
    judge(watched, false, alerts);
}

fn judge(watched: &mut Watched, in_grace: bool, alerts: &mut Alerts) {
    let finding = watched.job.cron().and_then(|cron| other_reading(watched, cron));
    match finding {
        Some(finding) => watched.raise(alerts, None, finding, watched.context(watched.state.strays.missed, None)),
        None if in_grace => {
            watched.state.strays = Strays::default();
            alerts.resolve(Kind::WrongSchedule, &watched.job.name, None);
        }
        None => {}
    }
}

fn other_reading(watched: &Watched, cron: &Cron) -> Option<Finding> {
    let Strays { missed: Some(due), latest: Some(started), before } = watched.state.strays else { return None };
    if fire_near(cron, started).is_some() {
        return None;
    }
    let at_offset = |offset: i32, time: Timestamp| fire_near(&cron.with_zone(Zone::fixed(offset)), time).is_some();
    let gap = watched.job.usual_gap(started).unwrap_or(Span::DAY);
    // A job that fires many times an hour is always near some zone's fire time.
    if gap >= Span::HOUR && at_offset(0, started) {
        return Some(Finding::WrongZone(WrongZone { due, started, offset: 0 }));
    }
    if let Some(other) = cron.other_weekday_reading().filter(|other| fire_near(other, started).is_some()) {
        return Some(Finding::WrongDialect(WrongDialect {
            due,
            started,
            declared: cron.dialect(),
            actual: other.dialect(),
        }));
    }
    let before = before.filter(|before| gap >= Span::HOUR && fire_near(cron, *before).is_none())?;
    let own = cron.zone().offset_at(started);
    let offsets = (-11..=14).map(|hours| hours * 60).chain(PART_HOURS).map(|minutes| minutes * 60);
    let fitting = offsets.filter(|offset| {
        (offset % 1800 == 0 || gap > Span::HOUR) && at_offset(*offset, started) && at_offset(*offset, before)
    });
    Some(Finding::WrongZone(WrongZone { due, started, offset: fitting.min_by_key(|offset| (offset - own).abs())? }))
}

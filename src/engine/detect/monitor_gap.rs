//! `monitor_gap`: tickwatch was away across fire times or the ends of runs.

use crate::engine::alerts::Alerts;
use crate::engine::fleet::Fleet;
use crate::engine::outages::Outage;
use crate::model::kinds::MonitorGap;
use crate::model::{Kind, Name, Subject};

/// How many jobs a notice names.
const NAMED: usize = 1000;

/// Tells of the outages that have not been told of, in one alert that is over at once.
pub fn announce(fleet: &mut Fleet, alerts: &mut Alerts) {
    let untold: Vec<&Outage> = fleet.outages.0.iter().filter(|outage| !outage.announced).collect();
    let affected = fleet.jobs.iter().filter(|job| !job.job.paused && untold.iter().any(|outage| outage.cost(job)));
    let mut jobs: Vec<Name> = affected.map(|job| job.job.name.clone()).collect();
    if let (Some(first), Some(last), false) = (untold.first(), untold.last(), jobs.is_empty()) {
        let count = jobs.len() as u32;
        jobs.sort_unstable();
        jobs.truncate(NAMED);
        alerts.raise(
            Subject::default(),
            MonitorGap { from: first.from, until: last.until, jobs, count },
            fleet.context(),
        );
        alerts.resolve(Kind::MonitorGap, Subject::default().name(), None);
    }
    fleet.outages.0.iter_mut().for_each(|outage| outage.announced = true);
}

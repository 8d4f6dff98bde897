//! The two zones that no table records. A wrong one would make healthy jobs look missed, so it is an error instead.

use std::collections::BTreeMap;

use super::jobs;
use super::tables::{JobRow, Wall};
use crate::schedule::{Cron, Zone};
use crate::time::{Span, Timestamp};

/// More than a clock is off or a replica behind, and less than two zones differ.
const TOLERANCE: Span = Span::from_mins(10);
/// Bounds the search for a better zone.
const JOBS_TRIED: usize = 500;

/// In a repeated hour, the later reading unless that has yet to come.
pub fn instant(wall: Wall, zone: &Zone, now: Timestamp) -> Timestamp {
    let local = wall.utc().naive_utc();
    Some(zone.resolve_near(local, Timestamp::MAX))
        .filter(|later| *later <= now + Span::MINUTE)
        .unwrap_or_else(|| zone.resolve(local))
}

/// `wall` is the time in a row that was written between `since` and `now`.
pub fn check_written(wall: Wall, zone: &Zone, since: Timestamp, now: Timestamp) -> Result<(), String> {
    let side = match instant(wall, zone, now) {
        time if time > now + TOLERANCE => "in the future",
        time if time < since - TOLERANCE => "well before it was written",
        _ => return Ok(()),
    };
    Err(format!(
        "read in {zone}, the newest row of xxl_job_log is dated {side}; set `database_timezone` to the serverTimezone \
         in the admin's JDBC URL (Asia/Shanghai as shipped), or else check the admin's clock and any replica's lag"
    ))
}

/// The admin's next fire times are instants, so they show which zone it reads cron expressions in.
pub fn check_planned(jobs: &[JobRow], planned: &BTreeMap<i64, Timestamp>, zone: &Zone) -> Result<(), String> {
    let evidence = |job: &JobRow| Some((job.id, *planned.get(&job.id)?, jobs::scheduled(job, zone)?.cron()?.clone()));
    let crons: Vec<(i64, Timestamp, Cron)> = jobs.iter().filter_map(evidence).take(JOBS_TRIED).collect();
    let misfits = |zone: &Zone| -> Vec<_> {
        crons.iter().filter(|(_, next, cron)| cron.with_zone(zone.clone()).latest_by(*next) != Some(*next)).collect()
    };
    let own = misfits(zone);
    let Some((id, next, cron)) = own.first() else { return Ok(()) };
    // One row that was edited behind the admin's back is outvoted. Ties go to whole hours, then to the nearest to UTC.
    let offsets = (-48..=56).map(|quarters: i32| quarters * 900);
    let best =
        offsets.map(|offset| (misfits(&Zone::fixed(offset)).len(), offset % 3600 != 0, offset.abs(), offset)).min();
    match best.filter(|(misfits, ..)| *misfits < own.len()) {
        None => Ok(()),
        Some((.., offset)) => Err(format!(
            "the admin will next fire job {id} at {next}, which is no time of `{}` in {zone}; its fire times fit {}, \
             so set `timezone` to the zone of the admin's JVM",
            cron.expression(),
            Zone::fixed(offset)
        )),
    }
}

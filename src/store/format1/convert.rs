//! From the frozen types to today's.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::frozen;
use crate::model::{Alert, Details, JobId, Run, Shard, Status};

pub fn decode<T: DeserializeOwned>(data: &[u8]) -> anyhow::Result<T> {
    Ok(rmp_serde::from_slice(data)?)
}

/// For a type whose fields and variants have kept their names. The fixture holds every variant, so its test fails when
/// one changes and needs a conversion of its own.
pub fn by_name<T: DeserializeOwned>(old: &impl Serialize) -> anyhow::Result<T> {
    decode(&rmp_serde::to_vec_named(old)?)
}

pub fn alert(old: &frozen::alerts::Alert, job_id: Option<JobId>) -> anyhow::Result<Alert> {
    let alert = Alert::new(old.id, by_name(&old.subject)?, by_name(&old.finding)?, old.opened, by_name(&old.context)?);
    Ok(Alert { severity: by_name(&old.severity)?, resolved: old.resolved, dismissed: old.dismissed, job_id, ..alert })
}

pub fn status(old: frozen::runs::Status) -> Status {
    use frozen::runs::Status as Old;
    match old {
        Old::Running => Status::Running,
        Old::Success => Status::Success,
        Old::Failure => Status::Failure,
        Old::Skipped => Status::Skipped,
        Old::Locked => Status::Locked,
        Old::Lost => Status::Lost,
        Old::Started => Status::Started,
    }
}

pub fn shard(old: frozen::runs::Shard) -> Shard {
    Shard { index: old.index, total: old.total }
}

pub fn details(old: frozen::runs::Details) -> Details {
    let frozen::runs::Details { message, exit_code, business_failure, counts, trace_id } = old;
    Details { message, exit_code, business_failure, counts, trace_id, stack: None }
}

pub fn run(old: frozen::runs::Run) -> Run {
    Run {
        id: old.id,
        run_id: old.run_id,
        host: old.host,
        shard: old.shard.map(shard),
        attempt: old.attempt,
        manual: old.manual,
        status: status(old.status),
        fire: old.fire,
        started: old.started,
        has_start: old.has_start,
        start_stated: old.start_stated,
        ended: old.ended,
        duration: old.duration,
        timed_from: old.timed_from,
        slow: old.slow,
        logged_error: old.logged_error,
        across_gap: old.across_gap,
        historical: old.historical,
        details: old.details.map(|old| details(*old).into()),
        ..Run::default()
    }
}

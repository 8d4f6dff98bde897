//! From a row of `xxl_job_info` to a job's name and settings.

use std::collections::BTreeMap;

use super::tables::JobRow;
use crate::model::{Concurrency, Job, JobSettings, ListedJob, Name, text};
use crate::schedule::{Dialect, Zone};
use crate::time::{Span, Timestamp};

/// The executor enforces its timeout and reports a failure. A run is stuck only if that report does not come.
const TIMEOUT_REPORT: Span = Span::MINUTE;
/// The admin begins a schedule well within this, so a later first fire time is another schedule's.
const LEAD: Span = Span::MINUTE;

/// The id makes it unique. The description is left out, because people reword it.
pub fn name(source: &str, job: &JobRow) -> Name {
    let handler = if job.handler.is_empty() { "script" } else { &job.handler };
    let parts = [(source, 40), (&job.app, 64), (handler, 72)].into_iter().filter(|(part, _)| !part.is_empty());
    let parts: String = parts.map(|(part, bytes)| text::clip(&text::printable(part), bytes) + ".").collect();
    format!("{parts}{}", job.id).into()
}

/// `planned` is the admin's next fire time for it.
pub fn listed(name: Name, job: &JobRow, zone: &Zone, planned: Option<Timestamp>, now: Timestamp) -> ListedJob {
    let mut labels = BTreeMap::from([("xxl_app".into(), Name::from(&job.app))]);
    let (timing, problem) = match schedule(job, zone) {
        Ok(timing) => (timing, None),
        Err(problem) => {
            labels.insert("xxl_schedule_error".into(), problem.as_str().into());
            (JobSettings::default(), Some(problem))
        }
    };
    labels.insert("xxl_status".into(), if job.enabled { "running" } else { "stopped" }.into());
    // The admin begins a schedule five seconds after it is started or edited, and counts a rate from then.
    let latest = scheduled(job, zone).and_then(|job| job.fire_after(now + LEAD));
    let first_due = planned.filter(|first| *first >= now && Some(*first) <= latest);
    let settings = JobSettings {
        timezone: Some(zone.clone()),
        timeout: (job.timeout_secs > 0).then(|| Span::from_secs(job.timeout_secs) + TIMEOUT_REPORT),
        retries: Some(job.retries.try_into().unwrap_or(0)),
        // Not `Skip` for "discard later": it is the executor that discards, so the admin still owes each fire time a row.
        concurrency: Some(Concurrency::Forbid),
        owner: (!job.author.is_empty()).then(|| job.author.as_str().into()),
        description: (!job.description.is_empty()).then(|| job.description.as_str().into()),
        labels: Some(labels),
        ..timing
    };
    ListedJob { name, settings: settings.into(), first_due, suspended: !job.enabled, problem, halted: None }
}

/// The job with only its schedule, if that can be read.
pub fn scheduled(job: &JobRow, zone: &Zone) -> Option<Job> {
    Job::new(Name::default(), schedule(job, zone).ok()?, zone).ok()
}

fn schedule(job: &JobRow, zone: &Zone) -> Result<JobSettings, String> {
    let mut settings = JobSettings::default();
    match job.schedule_type.as_str() {
        _ if !job.enabled => {}
        "NONE" => {}
        "CRON" => (settings.cron, settings.dialect) = (Some(job.schedule.as_str().into()), Some(Dialect::XxlJob)),
        "FIX_RATE" => {
            let secs: u32 =
                job.schedule.parse().map_err(|_| format!("`{}` is not a number of seconds", job.schedule))?;
            settings.every = Some(Span::from_secs(secs.into()));
        }
        other => return Err(format!("the schedule type `{other}` is unknown: give the job a schedule under `jobs`")),
    }
    Job::new(Name::default(), settings.clone(), zone).map_err(|bad| bad.to_string())?;
    Ok(settings)
}

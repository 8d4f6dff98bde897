//! The lines of Quartz's two history plugins. Only the job plugin and the run shell say whether a run failed.

use chrono::NaiveDateTime;

use super::rules::{FAILURE, SUCCESS};
use crate::model::{JobEvent, Phase, Plan, Stated, Status};

pub const RULES: [(&str, Phase); 7] = [
    (r"\bJob (?<job>.+?) was vetoed\. ", Phase::End(Status::Skipped)),
    (r"\bJob (?<job>.+?) fired \(by trigger (?:(?<manual>[^)]*\.MT_)|.)*?\) at: ", Phase::Start),
    (r"\bTrigger (?:(?<manual>\S*\.MT_\S+)|.+?) fired job (?<job>.+) at: ", Phase::Start),
    (r"\bJob (?<job>.+?) execution complete at .+? and reports: (?:null$|(?<message>.*))", SUCCESS),
    (r"\bJob (?<job>.+?) execution failed at .+? and reports: (?<message>.*)", FAILURE),
    (r"\bJob (?<job>[^(].*?) threw an? (?:unhandled Exception|JobExecutionException)", FAILURE),
    (r"\bTrigger .+? completed firing job (?<job>.+) at .+ with resulting trigger instruction", SUCCESS),
];

/// Leaves out the default group, unless the config has it, and takes Quartz's own time if the logger gave none.
pub fn complete(event: &mut JobEvent, line: &str, plan: &Plan) {
    if let Some(name) = event.job.strip_prefix("DEFAULT.")
        && !plan.jobs.contains_key(&event.job)
    {
        event.job = name.into();
    }
    let own_time = || {
        let mut after_gaps = line.match_indices("  ").map(|(gap, _)| &line[gap + 2..]);
        after_gaps.find_map(|rest| NaiveDateTime::parse_and_remainder(rest, "%H:%M:%S %m/%d/%Y").ok())
    };
    event.at = event.at.or_else(|| Some(Stated::local(own_time()?.0)));
}

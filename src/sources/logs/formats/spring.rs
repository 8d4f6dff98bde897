//! What Spring and ShedLock log by themselves. Spring logs no start or end of its own.

use super::rules::{FAILURE, SUCCESS};
use crate::model::{Name, Phase, Plan, Status};

pub const UNCAUGHT: &str = "Unexpected error occurred in scheduled task";

/// Without the user's patterns, a lock's lines stand for the start and end. Without an end nothing could end a failure.
pub fn rules(has_patterns: bool, has_end: bool) -> Vec<(&'static str, Phase)> {
    let all = [
        (true, r"^Not executing '(?<job>.+)'\. It's locked", Phase::End(Status::Locked)),
        (has_end || !has_patterns, r"^Unexpected error occurred in scheduled task", FAILURE),
        (!has_patterns, r"^Locked '(?<job>.+)', lock will be held", Phase::Start),
        (!has_patterns, r"^Task finished, lock '(?<job>.+)' (?:released|will be released)", SUCCESS),
    ];
    all.into_iter().filter(|(wanted, ..)| *wanted).map(|(_, pattern, phase)| (pattern, phase)).collect()
}

/// For an exception on a thread with no open run: the configured job that a stack frame's method is named for.
pub fn job_in_frame(frame: &str, plan: &Plan) -> Option<Name> {
    let method = frame.strip_prefix("\tat ")?.split_once('(')?.0;
    let endings = method.match_indices('.').map(|(dot, _)| &method[dot + 1..]);
    let is_plumbing = method.starts_with("java.") || method.starts_with("org.springframework.");
    [method].into_iter().chain(endings).find(|name| !is_plumbing && plan.jobs.contains_key(*name)).map(Name::from)
}

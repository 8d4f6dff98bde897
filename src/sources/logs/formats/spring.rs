//! What Spring and ShedLock log by themselves. Spring logs no start or end of its own.

use super::header;
use super::layout::Record;
use super::rules::{FAILURE, SUCCESS};
use crate::model::{JobEvent, Name, Phase, Plan, Stated, Status};
use crate::time::Span;

/// The second is for an `@Async` method. Spring 4 says "error" there too.
pub const UNCAUGHT: &str =
    r"Unexpected (?:error occurred in scheduled task|(?:exception|error) occurred invoking async method)";

/// Spring's line for an exception that a task did not catch.
pub struct Uncaught<'a> {
    /// With its class, if it is `@Async`.
    pub method: Option<&'a str>,
}

impl<'a> Uncaught<'a> {
    /// For a line that matched [`UNCAUGHT`]. None if it only quotes the words.
    pub fn parse(record: &'a Record, line: &'a str) -> Option<Self> {
        let words = match record.readings().find(|message| message.starts_with("Unexpected e")) {
            Some(message) => message,
            None if record.object.is_some() => return None,
            // Where the message begins is not known, so the level decides.
            None => match line.split_at(line.find("Unexpected e")?) {
                (before, _) if header::is_below_error(before) => return None,
                (_, words) => words,
            },
        };
        let signature = words.split_once(" async method").map(|(_, rest)| rest.split('(').next().unwrap_or(rest));
        Some(Self { method: signature.and_then(|signature| signature.rsplit(' ').next()) })
    }

    /// Whether an end just before it was of the run that threw. A `finally` block or a lock logs the end first.
    pub fn could_follow(&self, end: &JobEvent, at: Option<Stated>) -> bool {
        // An `@Async` pool goes straight on to other methods, which are not jobs.
        let patience =
            if self.method.is_some() && !self.is_named_for(&end.job) { Span::from_secs(2) } else { Span::MINUTE };
        match (end.at, at) {
            (Some(Stated::Instant(end)), Some(Stated::Instant(at)))
            | (Some(Stated::Local(end)), Some(Stated::Local(at))) => at - end <= patience,
            _ => true,
        }
    }

    fn is_named_for(&self, job: &str) -> bool {
        self.method.and_then(|method| job_of_method(method, |name| name == job)).is_some()
    }
}

/// Without the user's patterns, a lock's lines stand for the start and end. Without an end nothing could end a failure.
pub fn rules(has_patterns: bool, has_end: bool) -> Vec<(&'static str, Phase)> {
    let all = [
        (true, r"Not executing '(?<job>.+)'\. It's locked", Phase::End(Status::Locked)),
        (has_end || !has_patterns, UNCAUGHT, FAILURE),
        (!has_patterns, r"Locked '(?<job>.+)', lock will be held", Phase::Start),
        (!has_patterns, r"Task finished, lock '(?<job>.+)' (?:released|will be released)", SUCCESS),
    ];
    all.into_iter().filter(|(wanted, ..)| *wanted).map(|(_, pattern, phase)| (pattern, phase)).collect()
}

/// For an exception on a thread with no open run: the configured job that a stack frame's method is named for.
pub fn job_in_frame(frame: &str, plan: &Plan) -> Option<Name> {
    let method = frame.trim_start().strip_prefix("at ")?.split_once('(')?.0;
    let is_plumbing = ["java.", "jdk.", "sun.", "org.springframework."].iter().any(|it| method.starts_with(it));
    job_of_method(method, |name| !is_plumbing && plan.jobs.contains_key(name))
}

/// The job whose name is `a.Jobs.settle`, `Jobs.settle` or `settle`.
pub fn job_of_method(method: &str, is_job: impl Fn(&str) -> bool) -> Option<Name> {
    let endings = method.match_indices('.').map(|(dot, _)| &method[dot + 1..]);
    [method].into_iter().chain(endings).find(|name| is_job(name)).map(Name::from)
}

//! What `slow` and `stuck` show of a run's stack.

use super::interface::Findings;
use crate::model::{Finding, Kind, Run, text};

const SUMMARY_BYTES: usize = 300;
const TOP_LINES: usize = 12;
const TOP_BYTES: usize = 1200;

pub(super) fn summary(run: &Run) -> Option<String> {
    Some(text::clip(run.stack()?.lines().next()?.trim_end_matches('.'), SUMMARY_BYTES))
}

pub(super) fn top(run: &Run) -> Option<String> {
    Some(text::clip(&run.stack()?.lines().take(TOP_LINES).collect::<Vec<_>>().join("\n"), TOP_BYTES))
}

pub(super) fn after_output(run: &Run) -> Option<String> {
    let output = Some(text::excerpt(run.message())).filter(|output| !output.is_empty());
    output.into_iter().chain(top(run)).reduce(|output, top| format!("{output}\n{top}"))
}

/// Brings the alerts that are open about this run up to date, and opens none.
pub fn show(run: &Run, findings: &mut Findings) {
    let job = findings.job;
    for kind in [Kind::Slow, Kind::Stuck] {
        findings.alerts.update(kind, &job.job.name, job.listed_host(run), |alert| match &mut alert.finding {
            Finding::Slow(slow) if slow.started == run.started => {
                (slow.seen, alert.context.error) = (summary(run), top(run))
            }
            Finding::Stuck(stuck) if stuck.started == run.started && stuck.host == run.host => {
                (stuck.seen, alert.context.error) = (summary(run), after_output(run));
            }
            _ => {}
        });
    }
}

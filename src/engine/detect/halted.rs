//! `failing`, by `halted`: a live instance says that it will never run the job again.

use super::interface::{Findings, View};
use crate::model::kinds::Halted;
use crate::model::{Finding, Kind, text};
use crate::time::Timestamp;

const REASON_BYTES: usize = 400;

/// After the application's instances, or what they list, have changed.
pub fn judge(job: View, findings: &mut Findings) {
    let name = &job.job.name;
    let Some((instance, why)) = job.application().and_then(|application| job.fleet.instances.halt(application, name))
    else {
        if is_in_force(findings) {
            findings.alerts.update(Kind::Failing, name, None, |alert| {
                if let Finding::Halted(halted) = &mut alert.finding {
                    halted.lifted = Some(job.now);
                }
            });
        }
        return;
    };
    let (reason, trace) = why.split_once('\n').unwrap_or((why, ""));
    let halted = Halted { host: instance.host.clone(), reason: text::clip(reason.trim(), REASON_BYTES), lifted: None };
    findings.raise_with(None, None, Some(text::excerpt(trace)).filter(|trace| !trace.is_empty()), halted.into());
    findings.alerts.dismiss_where(name, |alert| alert.kind() == Kind::Missed);
}

pub(super) fn open<'a>(findings: &'a Findings) -> Option<&'a Halted> {
    match &findings.open(Kind::Failing, None)?.finding {
        Finding::Halted(halted) => Some(halted),
        _ => None,
    }
}

pub(super) fn is_in_force(findings: &Findings) -> bool {
    open(findings).is_some_and(|halted| halted.lifted.is_none())
}

/// Whether the open alert already says why this fire time had no run.
pub(super) fn explains(findings: &Findings, fire: Timestamp) -> bool {
    open(findings).is_some_and(|halted| halted.lifted.is_none_or(|lifted| fire <= lifted))
}

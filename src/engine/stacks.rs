//! Gives a run its thread's stack. That is no step of the run: it is shown, and proves nothing.

use super::detect::stack;
use super::keys::JobKey;
use super::parts::Engine;
use super::step::counted;
use crate::model::{Details, HistoryEntry, JobEvent, Phase, Run, limits, text};

/// What is kept of a stack once the open runs' text is at its limit.
const SHORT_BYTES: usize = 256;

/// Whether the event has nothing to say but a stack.
pub fn is_only_a_stack(event: &JobEvent) -> bool {
    let is_bare =
        |details: &Details| details.stack.is_some() && details.message.is_empty() && details.counts.is_empty();
    event.phase == Phase::Progress && event.details.as_deref().is_some_and(is_bare)
}

impl Engine {
    pub(super) fn take_stack(&mut self, key: JobKey, event: &JobEvent) {
        let Some(stack) = event.details.as_ref().and_then(|details| details.stack.as_deref()) else { return };
        let room = if self.open_text > limits::OPEN_TEXT_BYTES { SHORT_BYTES } else { limits::STACK_BYTES };
        let give = |run: &mut Run| run.details.get_or_insert_default().stack = Some(text::clip(stack, room));
        let (now, Some(job)) = (self.now(), self.fleet.jobs.edit(key)) else { return };
        let Some(id) = job.runs.unended(event) else { return job.runs.hold_early(event.clone(), now) };
        self.open_text -= job.runs.open.text_bytes();
        job.runs.open.edit(id, give);
        self.open_text += job.runs.open.text_bytes();
        if let Some(lost) = job.runs.past.iter_mut().find(|run| run.id == id) {
            give(lost);
            let counted = counted(&job.job, lost);
            self.history.push(HistoryEntry::Run { job: job.id, run: lost.clone(), counted, replaces: Some(counted) });
        }
        self.tell(key, |_, job, findings| {
            if let Some(run) = job.runs.open.get(id).or_else(|| job.runs.past.iter().find(|run| run.id == id)) {
                stack::show(run, findings);
            }
        });
    }
}

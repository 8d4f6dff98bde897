//! `shard_skew`: one shard takes far longer than the others of its fire time.

use crate::engine::alerts::Alerts;
use crate::engine::history::median;
use crate::engine::watched::Watched;
use crate::model::kinds::ShardSkew;
use crate::model::{Finding, Kind, Run, Status};
use crate::time::Span;

/// Judges a fire time when its last open shard ends.
pub fn on_end(watched: &Watched, run: &Run, alerts: &mut Alerts) {
    let Some((shard, slot)) = run.shard.zip(run.fire.and_then(|fire| watched.state.ledger.slot(fire))) else { return };
    if slot.marks.iter().any(|mark| mark.status == Status::Running) {
        return;
    }
    // A shard that failed at once says nothing of how long the work takes.
    let succeeded = slot.marks.iter().filter(|mark| mark.status == Status::Success);
    let mut timed: Vec<_> =
        succeeded.filter_map(|mark| Some((mark.duration?, mark.shard?.index, &mark.host))).collect();
    timed.sort_unstable();
    let is_whole = timed.len() >= shard.total as usize;
    let Some((took, index, host)) = timed.pop() else { return };
    let others = median(&mut timed.iter().map(|(took, ..)| *took).collect::<Vec<_>>());
    match others.filter(|others| took > *others * 3 && took > *others + Span::MINUTE) {
        Some(others) => {
            let finding = Finding::ShardSkew(ShardSkew { index, host: host.clone(), took, others });
            watched.raise(alerts, None, finding, watched.context(run.fire, None));
        }
        None if is_whole => alerts.resolve(Kind::ShardSkew, &watched.job.name, None),
        None => {}
    }
}

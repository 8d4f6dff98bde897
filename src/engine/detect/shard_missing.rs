//! `shard_missing`: some shards of a fire time started, and not all.

use std::collections::BTreeSet;

use crate::engine::alerts::Alerts;
use crate::engine::watched::Watched;
use crate::model::kinds::ShardMissing;
use crate::model::{Finding, Kind, Run};
use crate::time::Timestamp;

/// The number of shards and those of them that are absent. A run without shards is all there is.
fn absent(watched: &Watched, fire: Timestamp) -> Option<(u32, Vec<u32>)> {
    let marks = &watched.state.ledger.slot(fire)?.marks;
    let total = marks.last()?.shard.map_or(0, |shard| shard.total);
    let present: BTreeSet<u32> = marks.iter().filter_map(|mark| mark.shard).map(|shard| shard.index).collect();
    Some((total, (0..total).filter(|index| !present.contains(index)).collect()))
}

pub fn on_deadline(watched: &Watched, fire: Timestamp, alerts: &mut Alerts) {
    if let Some((total, missing)) = absent(watched, fire).filter(|(_, missing)| !missing.is_empty())
        && !watched.job.is_excused(fire)
    {
        watched.raise(
            alerts,
            None,
            Finding::ShardMissing(ShardMissing { fire, total, missing }),
            watched.context(Some(fire), None),
        );
    }
}

pub fn on_step(watched: &Watched, run: &Run, alerts: &mut Alerts) {
    let Some(alert) = alerts.get(Kind::ShardMissing, &watched.job.name, None) else { return };
    let fire = run.fire.filter(|fire| Some(*fire) >= alert.context.due);
    if fire.and_then(|fire| absent(watched, fire)).is_some_and(|(_, missing)| missing.is_empty()) {
        alerts.resolve(Kind::ShardMissing, &watched.job.name, None);
    }
}

//! `shard_missing`: some shards of a fire time started, and not all.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, Settled, Verdict, View};
use crate::engine::lane::FireTime;
use crate::engine::step::Step;
use crate::model::Kind;
use crate::model::kinds::ShardMissing;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MissingShards {}

impl Detector for MissingShards {
    fn run_changed(&mut self, job: View, step: &Step, findings: &mut Findings) {
        let Some(alert) = findings.open(Kind::ShardMissing, None) else { return };
        let Some(fire_time) = job.ledger.fire_time_of(&step.run) else { return };
        let is_whole = !fire_time.runs.is_empty()
            && fire_time.runs.len() >= total(fire_time) as usize
            && absent(fire_time).is_empty();
        if is_whole && Some(fire_time.at) >= alert.context.due {
            findings.resolve(Kind::ShardMissing, None);
        }
    }

    fn fire_time_settled(&mut self, job: View, Settled { lane, fire, verdict }: &Settled, findings: &mut Findings) {
        let (Some(fire_time), Verdict::Ran, None) = (lane.fire_time(*fire), verdict, &lane.host) else { return };
        let missing = absent(fire_time);
        if !missing.is_empty() && !job.job.is_excused(*fire) && job.fleet.outages.hiding(&job, *fire).is_none() {
            findings.raise(None, Some(*fire), ShardMissing { fire: *fire, total: total(fire_time), missing });
        }
    }
}

/// None where the latest run has no shards, and so is all there is.
fn total(fire_time: &FireTime) -> u32 {
    fire_time.runs.last().and_then(|member| member.shard).map_or(0, |shard| shard.total)
}

fn absent(fire_time: &FireTime) -> Vec<u32> {
    let mut present: Vec<u32> = fire_time.runs.iter().filter_map(|member| Some(member.shard?.index)).collect();
    present.sort_unstable();
    (0..total(fire_time)).filter(|index| present.binary_search(index).is_err()).collect()
}

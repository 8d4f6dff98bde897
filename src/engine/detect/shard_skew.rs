//! `shard_skew`: one shard takes far longer than the others of its fire time.

use serde::{Deserialize, Serialize};

use super::interface::{Detector, Findings, View};
use crate::engine::step::Step;
use crate::engine::usual::median;
use crate::model::kinds::ShardSkew;
use crate::model::{Kind, Status};
use crate::time::Span;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ShardSkews {}

impl Detector for ShardSkews {
    /// Judges a fire time when its last open shard ends.
    fn run_changed(&mut self, job: View, step: &Step, findings: &mut Findings) {
        let run = &step.run;
        let (Some(shard), true) = (run.shard, step.ended) else { return };
        let Some(fire_time) = job.ledger.fire_time_of(run).filter(|fire_time| !fire_time.is_running()) else { return };
        // Shards that run one after another are not all compared anew at each end.
        if fire_time.runs.len() < shard.total as usize && run.duration <= Some(Span::MINUTE) {
            return;
        }
        // A shard that failed at once says nothing of how long the work takes.
        let succeeded = fire_time.runs.iter().filter(|member| member.status == Status::Success);
        let mut timed: Vec<_> =
            succeeded.filter_map(|member| Some((member.duration?, member.shard?.index, &member.host))).collect();
        timed.sort_unstable();
        let is_whole = timed.len() >= shard.total as usize;
        let Some((took, index, host)) = timed.pop() else { return };
        match median(&mut timed.iter().map(|(took, ..)| *took).collect::<Vec<_>>()) {
            Some(others) if took > others * 3 && took > others + Span::MINUTE => {
                findings.raise(None, run.fire, ShardSkew { index, host: host.clone(), took, others });
            }
            _ if is_whole => findings.resolve(Kind::ShardSkew, None),
            _ => {}
        }
    }
}

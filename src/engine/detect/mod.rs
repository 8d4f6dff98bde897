//! One file for each kind of alert: when it opens, and when it resolves.
//!
//! One about a job is a [`Detector`] in the list below. Those about hosts, pools and tickwatch's own sight are functions,
//! which the engine calls when such a thing changes.

mod bad_result;
pub mod clock_skew;
mod duplicate;
pub mod failing;
pub mod halted;
pub mod host_silent;
mod interface;
mod missed;
pub mod monitor_gap;
mod overlap;
pub mod pool_saturated;
mod shard_missing;
mod shard_skew;
mod skipped;
mod slow;
pub mod slowing;
pub mod stack;
mod stuck;
mod too_often;
mod upstream_failed;
mod wrong_schedule;

pub use interface::{Detector, Findings, Marks, Settled, Verdict, View};
use serde::{Deserialize, Serialize};

use super::step::Step;
use crate::model::{Kind, Run};
use crate::time::Timestamp;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

macro_rules! detectors {
    ($($file:ident::$detector:ident,)+) => {
        /// All of one job's detectors, as one.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct Detectors {
            $(#[serde(skip_serializing_if = "is_default")] pub $file: $file::$detector,)+
        }

        impl Detector for Detectors {
            fn run_began(&mut self, job: View, run: &Run, findings: &mut Findings) {
                $(self.$file.run_began(job, run, findings);)+
            }

            fn run_changed(&mut self, job: View, step: &Step, findings: &mut Findings) {
                $(self.$file.run_changed(job, step, findings);)+
            }

            fn run_concluded(&mut self, job: View, run: &Run, findings: &mut Findings) {
                $(self.$file.run_concluded(job, run, findings);)+
            }

            fn fire_time_settled(&mut self, job: View, settled: &Settled, findings: &mut Findings) {
                $(self.$file.fire_time_settled(job, settled, findings);)+
            }

            fn deadline(&self, job: View) -> Option<Timestamp> {
                [$(self.$file.deadline(job),)+].into_iter().flatten().min()
            }

            /// Only for the one whose deadline is first.
            fn deadline_came(&mut self, job: View, findings: &mut Findings) {
                let first = self.deadline(job);
                $(if first.is_some() && self.$file.deadline(job) == first {
                    return self.$file.deadline_came(job, findings);
                })+
            }

            fn acknowledged(&mut self, kind: Kind, findings: &mut Findings) {
                $(self.$file.acknowledged(kind, findings);)+
            }

            fn clock_went_back(&mut self, now: Timestamp) {
                $(self.$file.clock_went_back(now);)+
            }
        }
    };
}

detectors! {
    bad_result::BadResults,
    slow::SlowRuns,
    slowing::Trend,
    failing::Failures,
    stuck::StuckRuns,
    shard_skew::ShardSkews,
    overlap::Overlaps,
    duplicate::Duplicates,
    shard_missing::MissingShards,
    missed::MissedRuns,
    skipped::Skips,
    wrong_schedule::Strays,
    too_often::ExtraRuns,
    upstream_failed::Upstreams,
    pool_saturated::ThreadWaits,
}

//! Fire times passed while tickwatch was not watching.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases};
use crate::model::Name;
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::Timestamp;

pub(super) const ENGLISH: Phrases =
    Phrases { name: "monitor gap", problem: "was not watching", recovery: "is watching again" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "监控中断", problem: "监控曾中断", recovery: "已恢复监控" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MonitorGap {
    pub from: Timestamp,
    pub until: Timestamp,
    pub jobs: Vec<Name>,
    pub count: u32,
}

impl Evidence for MonitorGap {
    fn jobs(&self) -> &[Name] {
        &self.jobs
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { from, until, jobs, count } = self;
        Diagnosis::new(
            format!(
                "tickwatch was not watching for {}, from {} to {}, and may have missed reports from {}.",
                *until - *from,
                words.zoned(*from),
                words.at(*until),
                words.list(jobs, *count as usize)
            ),
            "Those fire times are unobserved, not missed. Each job is judged again at its next one.",
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { from, until, jobs, count } = self;
        Diagnosis::new(
            format!(
                "tickwatch 从 {}到 {} 中断监控 {}，可能漏收了这些任务的上报：{}。",
                words.zoned(*from),
                words.at(*until),
                words.span(*until - *from),
                words.list(jobs, *count as usize)
            ),
            "这些触发时间记为未观测，不算漏跑。各任务将在下次触发时重新判定。",
        )
    }
}

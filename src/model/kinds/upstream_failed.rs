//! A job ran although the one it depends on had not succeeded.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases};
use crate::model::Name;
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::Timestamp;

pub(super) const ENGLISH: Phrases =
    Phrases { name: "upstream failed", problem: "ran without its upstream", recovery: "ran after its upstream again" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "上游未完成", problem: "在上游未成功时运行", recovery: "上游已恢复" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UpstreamFailed {
    pub upstream: Name,
    pub started: Timestamp,
    pub due: Option<Timestamp>,
    pub state: UpstreamState,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum UpstreamState {
    Failed,
    Running,
    Missed,
}

impl Evidence for UpstreamFailed {
    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { upstream, started, due, state } = self;
        let name = words.name();
        let run = due.map_or_else(|| "last run".into(), |due| format!("run of {}", words.at(due)));
        let state = match state {
            UpstreamState::Failed => "failed",
            UpstreamState::Running => "had not finished",
            UpstreamState::Missed => "never started",
        };
        Diagnosis::new(
            format!("{name} started at {}, although {upstream}'s {run} {state}.", words.zoned(*started)),
            format!("It may have used stale data: run it again once {upstream} has succeeded."),
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { upstream, started, due, state } = self;
        let name = words.name();
        let run = due.map_or_else(|| "最近一次运行".into(), |due| format!("在 {} 的运行", words.at(due)));
        let state = match state {
            UpstreamState::Failed => "失败了",
            UpstreamState::Running => "尚未结束",
            UpstreamState::Missed => "没有启动",
        };
        Diagnosis::new(
            format!("{name} 于 {}开始，但上游 {upstream} {run}{state}。", words.zoned(*started)),
            "它可能使用了过期数据：请在上游成功后重新运行。",
        )
    }
}

//! Nothing comes from a host whose jobs are missed.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases, Severity};
use crate::model::Name;
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::Timestamp;

pub(super) const ENGLISH: Phrases =
    Phrases { name: "host silent", problem: "has gone silent", recovery: "is no longer silent" };
pub(super) const CHINESE: Phrases = Phrases { name: "主机失联", problem: "已失联", recovery: "已不再失联" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostSilent {
    pub heard: Timestamp,
    pub jobs: Vec<Name>,
    pub count: u32,
}

impl Evidence for HostSilent {
    fn severity(&self) -> Severity {
        Severity::Critical
    }

    fn jobs(&self) -> &[Name] {
        &self.jobs
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { heard, jobs, count } = self;
        let name = words.name();
        Diagnosis::new(
            format!(
                "Nothing has come from {name} since {}, and {count} jobs last seen there are missed: {}.",
                words.zoned(*heard),
                words.list(jobs, *count as usize)
            ),
            "The host, the application or its scheduler thread is down, or cannot reach tickwatch.",
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { heard, jobs, count } = self;
        let name = words.name();
        Diagnosis::new(
            format!(
                "{name} 自 {}起没有任何上报，上次在其上运行的 {count} 个任务已漏跑：{}。",
                words.zoned(*heard),
                words.list(jobs, *count as usize)
            ),
            "主机、应用或其调度线程已停止，或无法连接 tickwatch。",
        )
    }
}

/// No instance of an application is heard.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApplicationSilent {
    pub heard: Timestamp,
    /// Of its last instance.
    pub host: Option<Name>,
    /// That one said goodbye.
    pub stopped: bool,
    pub jobs: Vec<Name>,
    pub count: u32,
}

impl Evidence for ApplicationSilent {
    fn severity(&self) -> Severity {
        Severity::Critical
    }

    fn jobs(&self) -> &[Name] {
        &self.jobs
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        let (name, on, heard) = (words.name(), words.on(&self.host), words.zoned(self.heard));
        let jobs = words.list(&self.jobs, self.count as usize);
        if self.stopped {
            let facts = format!("{name} was stopped{on} at {heard} and has not come back, so nothing runs {jobs}.");
            Diagnosis::new(facts, "Start it again, or retire it if it is gone for good.")
        } else {
            let facts =
                format!("Nothing has come from {name} since {heard}, when it was last heard{on}. It runs {jobs}.");
            Diagnosis::new(facts, "It is down, or cannot reach tickwatch.")
        }
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let (name, on, heard) = (words.name(), words.on(&self.host), words.zoned(self.heard));
        let jobs = words.list(&self.jobs, self.count as usize);
        if self.stopped {
            let facts = format!("{name} 已于 {heard}{on}停止且未再启动，以下任务无人运行：{jobs}。");
            Diagnosis::new(facts, "请重新启动它；若已下线，请将其停用。")
        } else {
            Diagnosis::new(
                format!("{name} 自 {heard}{on}上报后再无消息。它负责：{jobs}。"),
                "它已停止，或无法连接 tickwatch。",
            )
        }
    }
}

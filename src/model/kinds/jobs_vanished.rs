//! A config file or an application has lost most of its jobs at once.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases};
use crate::model::Name;
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::Timestamp;

pub(super) const ENGLISH: Phrases =
    Phrases { name: "jobs vanished", problem: "has lost most of its jobs", recovery: "has its jobs again" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "任务消失", problem: "丢失了大部分任务", recovery: "的任务已恢复" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobsVanished {
    pub since: Timestamp,
    /// When they retire.
    pub until: Timestamp,
    pub jobs: Vec<Name>,
    pub count: u32,
}

impl Evidence for JobsVanished {
    fn jobs(&self) -> &[Name] {
        &self.jobs
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        let (name, jobs) = (words.name(), words.list(&self.jobs, self.count as usize));
        Diagnosis::new(
            format!("Since {}, {name} no longer declares {jobs}.", words.zoned(self.since)),
            format!(
                "If that is a mistake, put it right. They retire at {}, or when you acknowledge this.",
                words.at(self.until)
            ),
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let (name, jobs) = (words.name(), words.list(&self.jobs, self.count as usize));
        Diagnosis::new(
            format!("{name} 自 {}起不再声明以下任务：{jobs}。", words.zoned(self.since)),
            format!("若属误操作请尽快恢复。这些任务将于 {} 或确认本告警后停用。", words.at(self.until)),
        )
    }
}

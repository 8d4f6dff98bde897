//! One fire time had its work done more than once.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases};
use crate::model::Name;
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::Timestamp;

pub(super) const ENGLISH: Phrases =
    Phrases { name: "duplicate", problem: "ran more than once", recovery: "runs just once again" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "重复执行", problem: "被重复执行", recovery: "已不再重复执行" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Duplicate {
    pub fire: Timestamp,
    pub hosts: Vec<Name>,
    #[serde(default)]
    pub runs: u32,
}

impl Evidence for Duplicate {
    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { fire, hosts, runs } = self;
        let name = words.name();
        if hosts.len() < 2 {
            return Diagnosis::new(
                format!(
                    "{name} was due once, at {}, and ran {runs} times{}.",
                    words.zoned(*fire),
                    words.on(&hosts.first().cloned())
                ),
                "Look for a second entry or scheduler that runs it, and check for work done twice.",
            );
        }
        Diagnosis::new(
            format!("{name} was due once, at {}, and ran on {}.", words.zoned(*fire), words.list(hosts, hosts.len())),
            "Each replica is running it: add or repair its lock, and check for work done twice.",
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { fire, hosts, runs } = self;
        let name = words.name();
        if hosts.len() < 2 {
            return Diagnosis::new(
                format!(
                    "{name} 只应于 {}运行一次，却{}运行了 {runs} 次。",
                    words.zoned(*fire),
                    words.on(&hosts.first().cloned())
                ),
                "请检查是否有重复的调度配置或调度器，以及是否有重复处理。",
            );
        }
        Diagnosis::new(
            format!(
                "{name} 只应于 {}运行一次，却在 {} 上都运行了。",
                words.zoned(*fire),
                words.list(hosts, hosts.len())
            ),
            "每个副本都在运行它：请添加或修复分布式锁，并检查是否有重复处理。",
        )
    }
}

//! Several hosts ran one fire time.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases};
use crate::model::Name;
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::Timestamp;

pub(super) const ENGLISH: Phrases =
    Phrases { name: "duplicate", problem: "ran on several hosts", recovery: "runs on one host again" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "重复执行", problem: "在多台主机上重复执行", recovery: "已恢复单机执行" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Duplicate {
    pub fire: Timestamp,
    pub hosts: Vec<Name>,
}

impl Evidence for Duplicate {
    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { fire, hosts } = self;
        let name = words.name();
        Diagnosis::new(
            format!("{name} was due once, at {}, and ran on {}.", words.zoned(*fire), words.list(hosts, hosts.len())),
            "Each replica is running it: add or repair its lock, and check for work done twice.",
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { fire, hosts } = self;
        let name = words.name();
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

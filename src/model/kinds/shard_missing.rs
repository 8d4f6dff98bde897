//! Some shards of a fire time did not start.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases, Severity};
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::Timestamp;

pub(super) const ENGLISH: Phrases =
    Phrases { name: "shard missing", problem: "is missing shards", recovery: "has all its shards again" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "分片缺失", problem: "缺少分片", recovery: "分片已齐全" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShardMissing {
    pub fire: Timestamp,
    pub total: u32,
    pub missing: Vec<u32>,
}

impl Evidence for ShardMissing {
    fn severity(&self) -> Severity {
        Severity::Critical
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { fire, total, missing } = self;
        let name = words.name();
        Diagnosis::new(
            format!(
                "{name} was due at {} in {total} shards, and {} {} did not start.",
                words.zoned(*fire),
                if missing.len() == 1 { "shard" } else { "shards" },
                words.list(missing, missing.len())
            ),
            "Part of the data was not processed: check the executors, then run what is missing.",
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { fire, total, missing } = self;
        let name = words.name();
        Diagnosis::new(
            format!(
                "{name} 应于 {}以 {total} 个分片运行，但分片 {} 没有启动。",
                words.zoned(*fire),
                words.list(missing, missing.len())
            ),
            "部分数据未被处理：请检查执行器，再补跑缺少的分片。",
        )
    }
}

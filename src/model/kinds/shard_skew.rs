//! One shard is far slower than the rest.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases};
use crate::model::Name;
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::Span;

pub(super) const ENGLISH: Phrases =
    Phrases { name: "shard skew", problem: "has a lagging shard", recovery: "has even shards again" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "分片倾斜", problem: "有分片明显偏慢", recovery: "分片已均衡" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShardSkew {
    pub index: u32,
    pub host: Option<Name>,
    pub took: Span,
    pub others: Span,
}

impl Evidence for ShardSkew {
    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { index, host, took, others } = self;
        let name = words.name();
        Diagnosis::new(
            format!("Shard {index} of {name} took {took}{}, while the others took {others}.", words.on(host)),
            "Its share of the data is larger or its host is slower: check the sharding key.",
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { index, host, took, others } = self;
        let name = words.name();
        Diagnosis::new(
            format!(
                "{name} 的分片 {index} {}耗时 {}，其他分片只用了 {}。",
                words.on(host),
                words.span(*took),
                words.span(*others)
            ),
            "它分到的数据更多，或所在主机更慢：请检查分片键。",
        )
    }
}

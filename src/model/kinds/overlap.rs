//! A run began before the one before it ended.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases};
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::Timestamp;

pub(super) const ENGLISH: Phrases =
    Phrases { name: "overlap", problem: "overlapped itself", recovery: "no longer overlaps" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "重叠", problem: "前后两次运行重叠", recovery: "已不再重叠" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overlap {
    pub earlier: Timestamp,
    pub later: Timestamp,
    pub alive: Timestamp,
}

impl Evidence for Overlap {
    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { earlier, later, alive } = self;
        let name = words.name();
        Diagnosis::new(
            format!(
                "{name} ran twice at once: the run of {} was still going at {}, after the next began at {}.",
                words.zoned(*earlier),
                words.at(*alive),
                words.at(*later)
            ),
            "Add a lock or lengthen its period; if overlap is harmless, set `concurrency: allow`.",
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { earlier, later, alive } = self;
        let name = words.name();
        Diagnosis::new(
            format!(
                "{name} 同时运行了两次：{}开始的那次到 {} 仍在运行，而下一次已于 {} 开始。",
                words.zoned(*earlier),
                words.at(*alive),
                words.at(*later)
            ),
            "请加锁或加长周期；若重叠无害，请设置 `concurrency: allow`。",
        )
    }
}

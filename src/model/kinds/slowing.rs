//! A job gets slower over days.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases};
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::Span;

pub(super) const ENGLISH: Phrases =
    Phrases { name: "slowing", problem: "is getting slower", recovery: "is no longer getting slower" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "逐渐变慢", problem: "越来越慢", recovery: "已不再变慢" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slowing {
    pub before: Span,
    pub now: Span,
    pub days: u32,
}

impl Evidence for Slowing {
    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { before, now, days } = self;
        let name = words.name();
        Diagnosis::new(
            format!("{name} now takes {now}; {days} days ago it took {before}."),
            "Look for a table or a backlog that keeps growing. Acknowledge this to accept the new pace.",
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { before, now, days } = self;
        let name = words.name();
        Diagnosis::new(
            format!("{name} 现在需要 {}，{days} 天前只需 {}。", words.span(*now), words.span(*before)),
            "请查找持续增长的表或积压。确认此告警即表示接受新的耗时。",
        )
    }
}

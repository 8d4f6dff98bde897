//! A run takes much longer than usual.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases};
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::{Span, Timestamp};

pub(super) const ENGLISH: Phrases = Phrases { name: "slow", problem: "is slow", recovery: "is no longer slow" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "变慢", problem: "运行过慢", recovery: "耗时已恢复正常" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slow {
    pub started: Timestamp,
    pub took: Option<Span>,
    pub limit: Span,
    pub baseline: Span,
}

impl Evidence for Slow {
    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { started, took, limit, baseline } = self;
        let name = words.name();
        Diagnosis::new(
            match took {
                Some(took) => {
                    format!("{name} started at {} and took {took}; it usually takes {baseline}.", words.zoned(*started))
                }
                None => format!(
                    "{name} started at {} and is still running after {limit}; it usually takes {baseline}.",
                    words.zoned(*started)
                ),
            },
            "Look for more input than usual, a slow dependency or a lock it is waiting for.",
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { started, took, limit, baseline } = self;
        let name = words.name();
        let how = took.map_or_else(
            || format!("超过 {}仍在运行", words.span(*limit)),
            |took| format!("耗时 {}", words.span(took)),
        );
        Diagnosis::new(
            format!("{name} 于 {}开始，{how}；通常只需 {}。", words.zoned(*started), words.span(*baseline)),
            "请检查输入是否比平时多、依赖是否变慢，或是否在等锁。",
        )
    }
}

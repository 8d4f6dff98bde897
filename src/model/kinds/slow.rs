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
    #[serde(default)]
    pub basis: SlowBasis,
    /// The first line of its stack.
    #[serde(default)]
    pub seen: Option<String>,
}

/// Why a limit is where it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum SlowBasis {
    /// `slow_factor` says so.
    #[default]
    Written,
    Steady,
    /// Its recent runs have taken up to this.
    Varies(Span),
    /// The same run took this in each of the last two weeks.
    Weekly(Span),
    /// So many runs in a row have each been past it.
    InARow(u32),
}

impl SlowBasis {
    pub fn english(self) -> String {
        match self {
            Self::Written => "its settings say so".into(),
            Self::Steady => "its runs are steady".into(),
            Self::Varies(longest) => format!("its runs vary, up to {longest} lately"),
            Self::Weekly(took) => format!("this run takes {took} every week"),
            Self::InARow(runs) => format!("the last {runs} runs have all been long"),
        }
    }

    fn chinese(self, words: &Wording) -> String {
        match self {
            Self::Written => "由任务配置指定".into(),
            Self::Steady => "其耗时一向稳定".into(),
            Self::Varies(longest) => format!("其耗时有波动，近期最长 {}", words.span(longest)),
            Self::Weekly(took) => format!("这一次每周都要 {}", words.span(took)),
            Self::InARow(runs) => format!("最近 {runs} 次都明显偏长"),
        }
    }
}

impl Evidence for Slow {
    fn replace_error(&mut self, _: &str) {
        self.seen = None;
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { started, took, limit, baseline, basis, seen } = self;
        let seen = words.seen(seen);
        let name = words.name();
        let how = took.map_or("is still running".into(), |took| format!("took {took}"));
        let (started, why) = (words.zoned(*started), basis.english());
        Diagnosis::new(
            format!(
                "{name} started at {started} and {how}; it usually takes {baseline}. Its limit is {limit}, as {why}.{seen}"
            ),
            "Look for more input than usual, a slow dependency or a lock it is waiting for.",
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { started, took, limit, baseline, basis, seen } = self;
        let seen = words.seen(seen);
        let name = words.name();
        let how = took.map_or("仍在运行".into(), |took| format!("耗时 {}", words.span(took)));
        let (started, baseline, limit) = (words.zoned(*started), words.span(*baseline), words.span(*limit));
        Diagnosis::new(
            format!(
                "{name} 于 {started}开始，{how}；通常只需 {baseline}。上限为 {limit}（{}）。{seen}",
                basis.chinese(words)
            ),
            "请检查输入是否比平时多、依赖是否变慢，或是否在等锁。",
        )
    }
}

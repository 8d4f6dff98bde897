//! A run reported success, but its result looks wrong.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases};
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::model::{Bounds, Name};
use crate::time::Span;

pub(super) const ENGLISH: Phrases =
    Phrases { name: "bad result", problem: "succeeded with a bad result", recovery: "has a good result again" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "结果异常", problem: "报告成功但结果异常", recovery: "结果已恢复正常" };

pub type BadResult = Flaw;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Flaw {
    Count {
        name: Name,
        value: f64,
        min: Option<f64>,
        max: Option<f64>,
    },
    TooQuick {
        took: Span,
        least: Span,
    },
    LoggedError,
    /// It ended in an instant. `everywhere` says that several hosts all did.
    Collapsed {
        took: Span,
        usual: Span,
        everywhere: bool,
    },
}

impl Flaw {
    pub fn of_count(name: &Name, value: f64, bounds: Bounds) -> Option<Self> {
        let (min, max) = (bounds.min.filter(|min| value < *min), bounds.max.filter(|max| value > *max));
        if min.is_none() && max.is_none() {
            return None;
        }
        Some(Self::Count { name: name.clone(), value, min, max })
    }
}

impl Evidence for BadResult {
    fn english(&self, words: &Wording) -> Diagnosis {
        let name = words.name();
        let hollow = "Check that its input was there and that it did its work.";
        let (what, advice) = match self {
            Self::Count { name, value, min: Some(min), .. } => {
                (format!("{name} was {value}, below the least of {min}"), hollow)
            }
            Self::Count { name, value, max, .. } => (
                format!("{name} was {value}, above the most of {}", max.unwrap_or_default()),
                "Read its output for what went wrong.",
            ),
            Self::TooQuick { took, least } => {
                (format!("took only {took}, where it should take {least} or more"), hollow)
            }
            Self::Collapsed { took, usual, everywhere: true } => (
                format!("returned on every host in about {took}, where it usually takes {usual}"),
                "A lock that was never released does this: no replica gets it, and none does the work.",
            ),
            Self::Collapsed { took, usual, .. } => (
                format!("took only {took}, where it usually takes {usual}"),
                "Check that its input was there and that no stale lock stopped it. Acknowledge this to accept the new pace.",
            ),
            Self::LoggedError => (
                format!("logged an error{}", words.error()),
                "It probably caught an exception and carried on: check its result.",
            ),
        };
        Diagnosis::new(format!("{name} reported success but {what}."), advice)
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let name = words.name();
        let error = words.error();
        let hollow = "请确认输入存在，且任务确实完成了工作。";
        let (what, advice) = match self {
            Self::Count { name, value, min: Some(min), .. } => (format!(" {name} 为 {value}，低于下限 {min}"), hollow),
            Self::Count { name, value, max, .. } => {
                (format!(" {name} 为 {value}，高于上限 {}", max.unwrap_or_default()), "请查看输出，找出问题所在。")
            }
            Self::TooQuick { took, least } => {
                (format!("只用了 {}，正常应不少于 {}", words.span(*took), words.span(*least)), hollow)
            }
            Self::Collapsed { took, usual, everywhere } => (
                format!(
                    "{}只用了 {}，而通常需要 {}",
                    if *everywhere { "每台主机都" } else { "" },
                    words.span(*took),
                    words.span(*usual)
                ),
                "请确认输入存在，且没有未释放的锁挡住它。确认本告警即接受新的耗时。",
            ),
            Self::LoggedError => (format!("记录了错误{error}"), "它很可能捕获异常后继续运行了：请检查结果。"),
        };
        Diagnosis::new(format!("{name} 报告成功，但{what}。"), advice)
    }
}

//! A host's clock is wrong.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases};
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::Span;

pub(super) const ENGLISH: Phrases =
    Phrases { name: "clock skew", problem: "has a wrong clock", recovery: "has the right time again" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "时钟偏差", problem: "时钟不准", recovery: "时钟已恢复正常" };

/// `offset` is the host's clock less ours.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClockSkew {
    pub offset: Span,
    pub proof: SkewProof,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum SkewProof {
    SentAt,
    FromTheFuture,
    SteadilyBehind,
    EndedBeforeStart,
}

impl Evidence for ClockSkew {
    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { offset, proof } = self;
        let name = words.name();
        let way = if *offset > Span::ZERO { "ahead of" } else { "behind" };
        let whose = if words.subject.job.is_some() { format!("the host of {name}") } else { name };
        let clock = format!("The clock of {whose} is {offset} {way} tickwatch's");
        let facts = match proof {
            SkewProof::SentAt => format!("{clock}, going by the time it stated when sending."),
            SkewProof::FromTheFuture => format!("{clock}: it reported an event from the future."),
            SkewProof::SteadilyBehind => format!("{clock}: three reports in a row were that old on arrival."),
            SkewProof::EndedBeforeStart => {
                format!("The clock of {whose} went back: a run ended {offset} before it began.")
            }
        };
        let advice = if is_zone_sized(*offset) {
            "That is the size of a zone difference: check that it does not write local time as UTC."
        } else {
            "Its jobs will fire at the wrong times: check NTP there, and on tickwatch's own host."
        };
        Diagnosis::new(facts, advice)
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { offset, proof } = self;
        let name = words.name();
        let whose = if words.subject.job.is_some() { format!("{name} 所在主机") } else { format!("{name} ") };
        let clock = format!(
            "{whose}的时钟比 tickwatch {} {}",
            if *offset > Span::ZERO { "快" } else { "慢" },
            words.span(*offset)
        );
        let facts = match proof {
            SkewProof::SentAt => format!("{clock}（依据它发送时声明的时间）。"),
            SkewProof::FromTheFuture => format!("{clock}：它上报了发生在未来的事件。"),
            SkewProof::SteadilyBehind => format!("{clock}：连续三次上报到达时都落后这么多。"),
            SkewProof::EndedBeforeStart => {
                format!("{whose}的时钟发生回拨：一次运行的结束比开始早 {}。", words.span(*offset))
            }
        };
        let zone_sized = "偏差恰好等于时区差：请检查它是否把本地时间写成了 UTC。";
        Diagnosis::new(
            facts,
            if is_zone_sized(*offset) {
                zone_sized
            } else {
                "它的任务会在错误的时间触发：请检查该主机和 tickwatch 主机的 NTP。"
            },
        )
    }
}

/// Within a few seconds of a whole number of half hours.
fn is_zone_sized(offset: Span) -> bool {
    offset.abs() > Span::from_mins(29) && (offset.abs().millis() + 5_000) % Span::from_mins(30).millis() < 10_000
}

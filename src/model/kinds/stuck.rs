//! A run is past its timeout.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases, Severity};
use crate::model::Name;
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::{Span, Timestamp};

pub(super) const ENGLISH: Phrases = Phrases { name: "stuck", problem: "is stuck", recovery: "is no longer stuck" };
pub(super) const CHINESE: Phrases = Phrases { name: "卡住", problem: "卡住了", recovery: "已不再卡住" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stuck {
    pub started: Timestamp,
    pub host: Option<Name>,
    pub timeout: Span,
    pub across_gap: bool,
    pub overtaken: bool,
    /// The instance that ran it left, restarted or fell silent.
    #[serde(default)]
    pub interrupted: bool,
    /// The first line of its stack.
    #[serde(default)]
    pub seen: Option<String>,
}

impl Evidence for Stuck {
    fn severity(&self) -> Severity {
        if self.across_gap || self.overtaken || self.interrupted { Severity::Warning } else { Severity::Critical }
    }

    fn replace_error(&mut self, _: &str) {
        self.seen = None;
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { started, host, timeout, across_gap, overtaken, interrupted, seen } = self;
        let seen = words.seen(seen);
        let name = words.name();
        if *interrupted {
            let facts = format!(
                "{name} started{} at {}, and its process went away before it ended.{seen}",
                words.on(host),
                words.zoned(*started)
            );
            return Diagnosis::new(
                facts,
                "A deploy or a crash cut it off: check what it left undone, and run it again.",
            );
        }
        let facts = format!(
            "{name} started{} at {} and has not ended after {timeout}.{seen}",
            words.on(host),
            words.zoned(*started)
        );
        let advice = match (across_gap, overtaken) {
            (true, _) => {
                "tickwatch was down for part of that time, and its end may have been lost in the gap: check its log."
            }
            (_, true) => {
                "A later run has succeeded, so this one was probably killed: check that it is not still hanging."
            }
            _ => "It is hanging or was killed: take a thread dump if the process is alive, or look for a restart.",
        };
        Diagnosis::new(facts, advice)
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { started, host, timeout, across_gap, overtaken, interrupted, seen } = self;
        let seen = words.seen(seen);
        let name = words.name();
        if *interrupted {
            let facts =
                format!("{name} 于 {}{}开始，尚未结束其进程就已退出。{seen}", words.zoned(*started), words.on(host));
            return Diagnosis::new(facts, "发布或崩溃中断了它：请检查未完成的工作并重新运行。");
        }
        Diagnosis::new(
            format!(
                "{name} 于 {}{}开始，{}后仍未结束。{seen}",
                words.zoned(*started),
                words.on(host),
                words.span(*timeout)
            ),
            match (across_gap, overtaken) {
                (true, _) => "其间 tickwatch 曾停止运行，结束事件可能已丢失：请查看任务日志。",
                (_, true) => "之后的运行已经成功，这一次很可能已被终止：请确认它没有仍然挂起。",
                _ => "它已挂起或被终止：若进程还在请抓取线程转储，否则请查看是否发生过重启。",
            },
        )
    }
}

//! A job was due and did not run.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases, Severity};
use super::pool_saturated::{Holder, MORE_THREADS_EN, MORE_THREADS_ZH, held_in_chinese, held_in_english};
use crate::model::Name;
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::{Span, Timestamp};

pub(super) const ENGLISH: Phrases = Phrases { name: "missed", problem: "missed a run", recovery: "is running again" };
pub(super) const CHINESE: Phrases = Phrases { name: "漏跑", problem: "未按时运行", recovery: "已恢复运行" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Missed {
    pub first: Timestamp,
    pub latest: Timestamp,
    pub count: u32,
    pub grace: Span,
    pub overtaken: bool,
    pub cause: MissCause,
    /// The latest report could have been lost in this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outage: Option<Unwatched>,
}

/// A time in which a report could not have been seen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unwatched {
    /// The source that could not be read. With none, tickwatch itself was away.
    pub source: Option<Name>,
    pub from: Timestamp,
    /// None while it lasts.
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum MissCause {
    Unknown,
    NeverReported,
    Locked,
    Overrun {
        since: Timestamp,
    },
    PoolBlocked {
        pool: Name,
        holders: Vec<Holder>,
    },
    HostSilent {
        host: Name,
        heard: Timestamp,
    },
    /// A job with nearly its name, and no schedule, ran instead.
    Misspelt {
        twin: Name,
    },
    ApplicationSilent {
        application: Name,
        heard: Timestamp,
    },
    /// It starts, and says each time that it chose to do nothing.
    Skipped,
    /// Its instance says why it cannot run.
    Reported {
        problem: String,
    },
}

impl Missed {
    /// Whether the job has stopped running, beyond doubt.
    pub fn is_certain(&self) -> bool {
        !self.overtaken && self.outage.is_none() && self.cause != MissCause::Skipped
    }
}

impl Unwatched {
    fn english(&self, words: &Wording) -> (String, &'static str) {
        let until = self.until.map_or("on".into(), |until| format!("to {}", words.at(until)));
        let what = self.source.as_ref().map_or("was not watching".into(), |source| format!("could not read {source}"));
        (
            format!(" tickwatch {what} from {} {until}, so its report may have been lost.", words.at(self.from)),
            "Check whether it ran. If it stays silent, this becomes critical.",
        )
    }

    fn chinese(&self, words: &Wording) -> (String, &'static str) {
        let until = self.until.map_or("起".into(), |until| format!("到 {} ", words.at(until)));
        let what = self.source.as_ref().map_or("中断了监控".into(), |source| format!("无法读取 {source}"));
        (
            format!("tickwatch 从 {} {until}{what}，它的上报可能已丢失。", words.at(self.from)),
            "请确认它是否运行过。若它仍无上报，此告警将升级为严重。",
        )
    }
}

impl Evidence for Missed {
    fn severity(&self) -> Severity {
        if self.is_certain() { Severity::Critical } else { Severity::Warning }
    }

    fn cause(&self) -> Option<&'static str> {
        Some(self.cause.name())
    }

    fn runs_lost(&self) -> Option<u32> {
        Some(self.count)
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { first, latest, count, grace, overtaken, cause, outage } = self;
        let name = words.name();
        let (mut evidence, mut advice) = cause.english(words, *overtaken);
        if let Some((gap, check)) = outage.as_ref().map(|outage| outage.english(words)) {
            (evidence, advice) = (evidence + &gap, check);
        }
        let due = words.zoned(*first);
        let facts = match count {
            _ if *cause == MissCause::Skipped => {
                format!("{name} has been skipped {count} times in a row, since {due}.")
            }
            1 if outage.is_some() => format!("{name} was due at {due}, and no run was seen within {grace}."),
            1 => format!("{name} was due at {due} and did not run within {grace}."),
            _ => format!("{name} has missed {count} runs, from {due} to {}.", words.at(*latest)),
        };
        Diagnosis::new(format!("{facts}{evidence}"), advice)
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { first, latest, count, grace, overtaken, cause, outage } = self;
        let name = words.name();
        let (mut evidence, mut advice) = cause.chinese(words, *overtaken);
        if let Some((gap, check)) = outage.as_ref().map(|outage| outage.chinese(words)) {
            (evidence, advice) = (evidence + &gap, check);
        }
        let facts = match count {
            _ if *cause == MissCause::Skipped => format!("{name} 自 {}起已连续跳过 {count} 次。", words.zoned(*first)),
            1 if outage.is_some() => {
                format!("{name} 应于 {}运行，但 {}内没有收到上报。", words.zoned(*first), words.span(*grace))
            }
            1 => format!("{name} 应于 {}运行，但 {}内没有运行。", words.zoned(*first), words.span(*grace)),
            _ => format!("{name} 从 {}到 {} 已漏跑 {count} 次。", words.zoned(*first), words.at(*latest)),
        };
        Diagnosis::new(facts + &evidence, advice)
    }
}

impl MissCause {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Overrun { .. } => "overrun",
            Self::PoolBlocked { .. } => "pool_blocked",
            Self::HostSilent { .. } | Self::ApplicationSilent { .. } => "host_silent",
            Self::Skipped => "skipped",
            Self::Reported { .. } => "reported",
            Self::Unknown | Self::NeverReported | Self::Locked | Self::Misspelt { .. } => "unknown",
        }
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Unknown | Self::NeverReported)
    }

    /// Whether the job's own runs or scheduler show it. If not, nothing came, which may have a wider cause.
    pub fn is_about_the_job(&self) -> bool {
        matches!(self, Self::Locked | Self::Overrun { .. } | Self::PoolBlocked { .. } | Self::Reported { .. })
    }

    /// The evidence, and the advice.
    fn english(&self, words: &Wording, overtaken: bool) -> (String, &'static str) {
        match self {
            Self::Unknown if overtaken => {
                (" Later runs have started.".into(), "Look for a deploy or a restart at that time.")
            }
            Self::Unknown => (String::new(), "Check that its scheduler is up and that the job is still enabled."),
            Self::NeverReported => (
                " It has never reported.".into(),
                "Check that it is deployed, that it can reach tickwatch, and that it reports under exactly this name.",
            ),
            Self::Misspelt { twin } => (
                format!(" A run came under the name {twin}: did you mean that?"),
                "Spell the name alike in the job and in the config.",
            ),
            Self::Skipped => (" It used to do work.".into(), "Check the condition on which it skips."),
            Self::Locked => (
                " Every host that tried found the lock taken.".into(),
                "Its holder may have died: release the lock, or wait for it to expire.",
            ),
            Self::Overrun { since } => (
                format!(" The run that started at {} was still going.", words.at(*since)),
                "Make it faster or lengthen its period; if skipping is harmless, set `concurrency: skip`.",
            ),
            Self::PoolBlocked { pool, holders } => {
                let since = holders.iter().map(|holder| holder.since).max().unwrap_or(words.opened);
                (
                    format!(
                        " It had no thread: {}.",
                        held_in_english(words, holders, holders.len() as u32, pool, since)
                    ),
                    MORE_THREADS_EN,
                )
            }
            Self::ApplicationSilent { application, heard } => (
                format!(" Nothing has come from {application} since {}.", words.at(*heard)),
                "Check that application before the job.",
            ),
            Self::Reported { problem } => {
                (format!(" It cannot run: {}.", problem.trim_end_matches('.')), "Put that right where it is scheduled.")
            }
            Self::HostSilent { host, heard } => (
                format!(" Nothing has come from its host {host} since {}.", words.at(*heard)),
                "Check that host before the job.",
            ),
        }
    }

    fn chinese(&self, words: &Wording, overtaken: bool) -> (String, &'static str) {
        match self {
            Self::Unknown if overtaken => ("之后的运行已经开始。".into(), "请查看当时是否有发布或重启。"),
            Self::Unknown => (String::new(), "请确认调度器在运行，且任务仍处于启用状态。"),
            Self::NeverReported => {
                ("它从未上报过。".into(), "请确认它已部署、能连接 tickwatch，且上报的名称完全一致。")
            }
            Self::Misspelt { twin } => {
                (format!("有一次运行以 {twin} 的名称上报，是否就是它？"), "请让任务和配置使用相同的名称。")
            }
            Self::Skipped => ("它以前是会实际运行的。".into(), "请检查它跳过的条件。"),
            Self::Locked => {
                ("所有尝试运行的主机都发现锁已被占用。".into(), "持锁者可能已退出：请释放锁，或等待它过期。")
            }
            Self::Overrun { since } => (
                format!("{} 开始的那次运行当时还没有结束。", words.at(*since)),
                "请缩短耗时或加长周期；若跳过无害，请设置 `concurrency: skip`。",
            ),
            Self::PoolBlocked { pool, holders } => {
                let since = holders.iter().map(|holder| holder.since).max().unwrap_or(words.opened);
                (
                    format!(
                        "它没有可用线程：{}。",
                        held_in_chinese(words, holders, holders.len() as u32, pool, &format!("{} ", words.at(since)))
                    ),
                    MORE_THREADS_ZH,
                )
            }
            Self::ApplicationSilent { application, heard } => {
                (format!("应用 {application} 自 {} 起没有任何上报。", words.at(*heard)), "请先检查该应用。")
            }
            Self::Reported { problem } => (format!("它无法运行：{problem}。"), "请在其调度配置处修正。"),
            Self::HostSilent { host, heard } => {
                (format!("它所在的主机 {host} 自 {} 起没有任何上报。", words.at(*heard)), "请先检查该主机。")
            }
        }
    }
}

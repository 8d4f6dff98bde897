//! A job's runs fail, or its scheduler has given it up.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases, Severity};
use crate::model::Name;
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::time::Timestamp;

pub(super) const ENGLISH: Phrases = Phrases { name: "failing", problem: "is failing", recovery: "has succeeded again" };
pub(super) const CHINESE: Phrases = Phrases { name: "失败", problem: "运行失败", recovery: "已恢复成功" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failing {
    pub count: u32,
    pub host: Option<Name>,
    pub shard: Option<u32>,
    pub attempts: u32,
    pub exit_code: Option<i32>,
    pub business: bool,
    /// How many have failed and of how many, where it fails on and off.
    #[serde(default)]
    pub on_and_off: Option<(u32, u32)>,
}

impl Evidence for Failing {
    fn severity(&self) -> Severity {
        if self.business { Severity::Warning } else { Severity::Critical }
    }

    fn runs_lost(&self) -> Option<u32> {
        Some(self.on_and_off.map_or(self.count, |(failed, _)| failed))
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { count, host, shard, attempts, exit_code, business, on_and_off } = self;
        let name = words.name();
        let shard = shard.map(|index| format!(" in shard {index}")).unwrap_or_default();
        let times = match on_and_off {
            Some((failed, runs)) => format!(" {failed} of its last {runs} runs, the latest"),
            None if *count > 1 => format!(" {count} times in a row"),
            None => String::new(),
        };
        let attempts = if *attempts > 1 { format!(" after {attempts} attempts") } else { String::new() };
        let status = exit_code.map(|code| format!(" with exit status {code}")).unwrap_or_default();
        let error = words.error();
        let advice = match (business, exit_code) {
            (true, _) => "The job calls this a business failure: check its input data.",
            (_, Some(126 | 127)) => "The command could not be run: check its path, its permissions and PATH.",
            (_, Some(137)) => {
                "It was killed with SIGKILL, often for lack of memory: check the kernel log and its limit."
            }
            _ => "Read its output, fix the cause and run it again.",
        };
        let latest = format!("{shard}{}{attempts}{status}{error}", words.on(host));
        let times = if latest.is_empty() { times.trim_end_matches(", the latest") } else { &times };
        Diagnosis::new(format!("{name} failed{times}{latest}."), advice)
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { count, host, shard, attempts, exit_code, business, on_and_off } = self;
        let name = words.name();
        let error = words.error();
        let shard = shard.map(|index| format!("的分片 {index} ")).unwrap_or_default();
        let times = match on_and_off {
            Some((failed, runs)) => format!("最近 {runs} 次运行中失败了 {failed} 次"),
            None if *count > 1 => format!("连续失败 {count} 次"),
            None => "运行失败".into(),
        };
        let attempts = if *attempts > 1 { format!("，已尝试 {attempts} 次") } else { String::new() };
        let status = exit_code.map(|code| format!("，退出码 {code}")).unwrap_or_default();
        let advice = match (business, exit_code) {
            (true, _) => "任务将其标记为业务失败：请检查输入数据。",
            (_, Some(126 | 127)) => "命令无法执行：请检查路径、权限和 PATH。",
            (_, Some(137)) => "进程被 SIGKILL 终止，常见原因是内存不足：请查看内核日志和内存限制。",
            _ => "请查看输出，排除原因后重新运行。",
        };
        Diagnosis::new(format!("{name} {shard}{}{times}{attempts}{status}{error}。", words.on(host)), advice)
    }
}

/// An instance says that it will never run the job again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Halted {
    pub host: Option<Name>,
    /// In the instance's words.
    pub reason: String,
    /// Since when no live instance says so.
    pub lifted: Option<Timestamp>,
}

impl Evidence for Halted {
    fn severity(&self) -> Severity {
        Severity::Critical
    }

    fn cause(&self) -> Option<&'static str> {
        Some("halted")
    }

    fn replace_error(&mut self, text: &str) {
        self.reason = text.into();
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        let (name, reason) = (words.name(), self.reason.trim_end_matches('.'));
        Diagnosis::new(
            format!("{name} has halted{}. {reason}{}.", words.on(&self.host), words.error()),
            match self.lifted {
                None => {
                    "It will not recover by itself: fix the cause, then restart the application or reset the trigger."
                }
                Some(_) => "No running instance says so any longer, and its next success resolves this.",
            },
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let (name, reason) = (words.name(), self.reason.trim_end_matches('.'));
        Diagnosis::new(
            format!("{name} {}已停止调度，不会再运行。{reason}{}。", words.on(&self.host), words.error()),
            match self.lifted {
                None => "它不会自行恢复：请排除原因，然后重启应用或重置触发器。",
                Some(_) => "已没有运行中的实例报告此问题，下一次成功后告警即恢复。",
            },
        )
    }
}

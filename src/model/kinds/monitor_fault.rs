//! A part of tickwatch is out of order, and the rest goes on.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases};
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::model::{Name, limits};
use crate::time::Timestamp;

pub(super) const ENGLISH: Phrases =
    Phrases { name: "monitor fault", problem: "has a fault", recovery: "has no more faults" };
pub(super) const CHINESE: Phrases = Phrases { name: "监控故障", problem: "出现故障", recovery: "已无故障" };

/// Records, inputs or settings could not be used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetAside {
    /// Since the alert opened.
    pub count: u32,
    /// The rest is of the latest.
    pub at: Timestamp,
    pub what: String,
    pub error: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkerDying {
    pub error: String,
}

/// It leaves the error out, which may quote the file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfigUnreadable {}

impl Evidence for SetAside {
    fn cause(&self) -> Option<&'static str> {
        Some("set_aside")
    }

    fn error(&self) -> Option<&str> {
        Some(&self.error)
    }

    fn replace_error(&mut self, text: &str) {
        self.error = text.into();
    }

    fn english(&self, _: &Wording) -> Diagnosis {
        let Self { count, what, error, .. } = self;
        let more = if *count > 1 { format!(", and {} more", count - 1) } else { String::new() };
        Diagnosis::new(
            format!("tickwatch has set aside \"{what}\" ({error}){more}."),
            "Everything else goes on, and its log names each one: check the jobs concerned, and report the fault.",
        )
    }

    fn chinese(&self, _: &Wording) -> Diagnosis {
        let Self { count, what, error, .. } = self;
        Diagnosis::new(
            format!("tickwatch 已搁置 {count} 项无法使用的数据，最近一项是 {what}（{error}）。"),
            "其余工作照常进行，日志列出了每一项：请检查相关任务，并报告此故障。",
        )
    }
}

impl Evidence for WorkerDying {
    fn cause(&self) -> Option<&'static str> {
        Some("worker_dying")
    }

    fn error(&self) -> Option<&str> {
        Some(&self.error)
    }

    fn replace_error(&mut self, text: &str) {
        self.error = text.into();
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        Diagnosis::new(
            format!("tickwatch's {} keeps dying: {}.", words.name(), self.error),
            "It is restarted each time, and its work waits meanwhile: see tickwatch's log, and report the fault.",
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        Diagnosis::new(
            format!("tickwatch 的 {} 反复崩溃：{}。", words.name(), self.error),
            "它每次都会被重启，其间工作暂停：请查看 tickwatch 的日志，并报告此故障。",
        )
    }
}

impl Evidence for ConfigUnreadable {
    fn cause(&self) -> Option<&'static str> {
        Some("config_unreadable")
    }

    fn english(&self, _: &Wording) -> Diagnosis {
        Diagnosis::new(
            "tickwatch cannot use its config file, and runs on with the old settings.".to_owned(),
            "It would not start again like this: run `tickwatch check` on the file, and correct it.",
        )
    }

    fn chinese(&self, _: &Wording) -> Diagnosis {
        Diagnosis::new(
            "tickwatch 无法使用配置文件（config file），仍按旧配置运行。".to_owned(),
            "此时重启会失败：请用 `tickwatch check` 检查并修正该文件。",
        )
    }
}

/// What there is a limit on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Limit {
    Jobs,
    Hosts,
    Pools,
    Instances,
}

/// Names that are each used once have filled a limit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Crowded {
    pub limit: Limit,
    /// One of the jobs, pools or applications that are behind it.
    pub culprit: Name,
    /// How many its family has.
    pub count: u32,
    /// The sender's place in `tokens`.
    pub token: Option<u16>,
    pub at: Timestamp,
}

impl Crowded {
    fn pattern(&self) -> String {
        let family = limits::family(&self.culprit);
        if family == self.culprit { family.into() } else { format!("{family}*") }
    }
}

impl Evidence for Crowded {
    fn cause(&self) -> Option<&'static str> {
        Some("crowded")
    }

    fn concerned_jobs(&self) -> Vec<&Name> {
        if matches!(self.limit, Limit::Jobs | Limit::Hosts) { vec![&self.culprit] } else { Vec::new() }
    }

    fn english(&self, _: &Wording) -> Diagnosis {
        let Self { limit, count, .. } = self;
        let sender = self.token.map(|index| format!(", sent with tokens[{index}]")).unwrap_or_default();
        Diagnosis::new(
            format!("The limit on {limit} is reached, and {count} of them are from \"{}\"{sender}.", self.pattern()),
            match limit {
                Limit::Jobs => {
                    "More such names are refused, and those that hardly ran make way for others: put a run's id in `run_id`, not in `job`."
                }
                Limit::Hosts => {
                    "The short-lived are forgotten: send a lasting name as `host`, such as the node's and not the pod's."
                }
                Limit::Pools => "The short-lived are forgotten: send lasting names as `pool` and `host`.",
                Limit::Instances => {
                    "More are refused: keep `application` the same, and `instance` until the next start."
                }
            },
        )
    }

    fn chinese(&self, _: &Wording) -> Diagnosis {
        let sender = self.token.map(|index| format!("，由 tokens[{index}] 发送")).unwrap_or_default();
        let (what, advice) = match self.limit {
            Limit::Jobs => {
                ("任务", "此类新名称会被拒绝，几乎未运行过的会让位：请把运行编号放在 `run_id`，不要放在 `job` 中。")
            }
            Limit::Hosts => ("主机", "短暂出现的主机会被遗忘：请在 `host` 中使用固定名称，例如节点名而非 Pod 名。"),
            Limit::Pools => ("线程池", "短暂出现的线程池会被遗忘：请在 `pool` 和 `host` 中使用固定名称。"),
            Limit::Instances => {
                ("实例", "新实例会被拒绝：请保持 `application` 不变，`instance` 在下次启动前也不要变。")
            }
        };
        Diagnosis::new(format!("{what}数已达上限，其中 {} 个来自 {}{sender}。", self.count, self.pattern()), advice)
    }
}

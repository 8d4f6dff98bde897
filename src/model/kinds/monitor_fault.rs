//! A part of tickwatch is out of order, and the rest goes on.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases};
use crate::model::diagnosis::{Diagnosis, Wording};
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

//! A log file or a polled source cannot be read.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases, Severity};
use crate::model::diagnosis::{Diagnosis, Wording};

pub(super) const ENGLISH: Phrases =
    Phrases { name: "source down", problem: "cannot be read", recovery: "can be read again" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "数据源不可读", problem: "无法读取", recovery: "已恢复读取" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceDown {
    pub error: String,
}

impl Evidence for SourceDown {
    fn severity(&self) -> Severity {
        Severity::Critical
    }

    fn error(&self) -> Option<&str> {
        Some(&self.error)
    }

    fn replace_error(&mut self, text: &str) {
        self.error = text.into();
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { error } = self;
        let name = words.name();
        Diagnosis::new(
            format!("Source {name} cannot be read: {error}."),
            "Its jobs are not watched until it can be read again.",
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { error } = self;
        let name = words.name();
        Diagnosis::new(format!("无法读取数据源 {name}：{error}。"), "恢复读取之前，它的任务不受监控。")
    }
}

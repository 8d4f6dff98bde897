//! A receiver does not get its alerts.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases, Severity};
use crate::model::diagnosis::{Diagnosis, Wording};

pub(super) const ENGLISH: Phrases =
    Phrases { name: "delivery failing", problem: "is not getting its alerts", recovery: "is getting its alerts again" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "通知失败", problem: "收不到告警", recovery: "已恢复接收告警" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeliveryFailing {
    pub error: String,
}

impl Evidence for DeliveryFailing {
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
            format!("Alerts cannot be delivered to receiver {name}: {error}."),
            "Check that service and its settings. An alert that reached nobody there is tried again for 24 h.",
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { error } = self;
        let name = words.name();
        Diagnosis::new(
            format!("告警无法送达接收方 {name}：{error}。"),
            "请检查该服务和它的配置。完全未送达的告警会重试 24 小时。",
        )
    }
}

//! The database cannot be written.

use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases, Severity};
use crate::model::diagnosis::{Diagnosis, Wording};

pub(super) const ENGLISH: Phrases =
    Phrases { name: "store down", problem: "cannot write its database", recovery: "can write its database again" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "数据库不可用", problem: "无法写入数据库", recovery: "已恢复写入数据库" };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoreDown {
    pub error: String,
}

impl Evidence for StoreDown {
    fn severity(&self) -> Severity {
        Severity::Critical
    }

    fn error(&self) -> Option<&str> {
        Some(&self.error)
    }

    fn replace_error(&mut self, text: &str) {
        self.error = text.into();
    }

    fn english(&self, _: &Wording) -> Diagnosis {
        let Self { error } = self;
        Diagnosis::new(
            format!("tickwatch cannot write its database: {error}."),
            "No event is taken and no job is judged until it can: check the disk's free space and the database server.",
        )
    }

    fn chinese(&self, _: &Wording) -> Diagnosis {
        let Self { error } = self;
        Diagnosis::new(
            format!("tickwatch 无法写入数据库：{error}。"),
            "恢复之前不接收事件，也不做判定：请检查磁盘空间和数据库服务。",
        )
    }
}

//! The fixed words of a message, in each language.

use crate::model::diagnosis::Language;
use crate::model::kinds::Phrases;
use crate::model::{Alert, Kind, Reason};

pub fn kind_name(kind: Kind, language: Language) -> &'static str {
    kind.phrases(language).name
}

/// What an alert means, in a few words.
pub fn headline(alert: &Alert, language: Language) -> String {
    format!("{} {}", alert.subject.name(), alert.kind().phrases(language).problem)
}

/// `is_news` says that the reader has not heard of the alert before.
pub fn headline_for(alert: &Alert, reason: Reason, is_over: bool, is_news: bool, language: Language) -> String {
    let name = alert.subject.name();
    let Phrases { name: kind, recovery, .. } = alert.kind().phrases(language);
    let remark = match reason {
        Reason::Retired => {
            let words = language.pick(" alert ended: the job is retired", "告警已结束：任务已退役");
            return format!("{name}: {kind}{words}");
        }
        _ if is_over && alert.dismissed => {
            return format!("{name}: {kind}{}", language.pick(" no longer applies", "告警已不再适用"));
        }
        _ if is_over && is_news => return format!("{name}: {kind}{}", language.pick(", now over", "，现已恢复")),
        _ if is_over => return format!("{name} {recovery}"),
        Reason::Reminder => language.pick(" (still open)", "（仍未恢复）"),
        Reason::Worsened => language.pick(" (now critical)", "（已升为严重）"),
        Reason::Escalated => language.pick(" (escalated: nobody has acknowledged it)", "（无人确认，已升级）"),
        Reason::Flapping => {
            language.pick(" (flapping: quiet until steady for an hour)", "（反复出现：稳定一小时前不再通知）")
        }
        Reason::Opened | Reason::Resolved => "",
    };
    headline(alert, language) + remark
}

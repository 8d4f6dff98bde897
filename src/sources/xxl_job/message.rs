//! What the admin's messages say, in its three languages.

use std::sync::LazyLock;

use regex::Regex;

#[derive(Clone, Copy, PartialEq)]
pub enum Trigger {
    Schedule,
    Retry,
    /// By hand, through the API or by a parent job.
    Unscheduled,
}

/// An unknown wording counts as scheduled, so that it cannot make every fire time a miss.
pub fn trigger(first_line: &str) -> Trigger {
    match first_line.rsplit('：').next().unwrap_or_default().trim() {
        "Fail retry trigger" | "失败重试触发" | "失敗重試觸發" => Trigger::Retry,
        "Manual trigger" | "手动触发" | "手動觸發" => Trigger::Unscheduled,
        "Parent job trigger" | "父任务触发" | "父任務觸發" => Trigger::Unscheduled,
        "Api trigger" | "API触发" | "API觸發" => Trigger::Unscheduled,
        _ => Trigger::Schedule,
    }
}

/// The executor says this in English only.
pub fn was_discarded(refusal: &str) -> bool {
    refusal.contains("block strategy effect：Discard Later")
}

/// The admin stopped waiting for the executor's answer, so the job may be running after all.
pub fn went_unanswered(refusal: &str) -> bool {
    refusal.contains("Read timed out")
}

/// Only the admin's own markup goes: it escapes nothing, so `<init>` in a stack trace is text.
pub fn plain(html: &str) -> String {
    static MARKUP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"<br\s*/?>|>{5,}[^<>]*<{5,}|</?span\b[^>]*>").expect("a fixed pattern"));
    let text = MARKUP.replace_all(html, "\n");
    let lines = text.lines().map(|line| line.strip_prefix("msg：").unwrap_or(line).trim_end());
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

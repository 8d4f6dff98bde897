//! A job runs in another zone or cron dialect than the declared one, or far more often.

use chrono::Datelike;
use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Phrases};
use crate::model::diagnosis::{Diagnosis, Wording};
use crate::schedule::{Dialect, Zone};
use crate::time::{Span, Timestamp};

pub(super) const ENGLISH: Phrases =
    Phrases { name: "wrong schedule", problem: "runs at the wrong time", recovery: "is on time again" };
pub(super) const CHINESE: Phrases =
    Phrases { name: "时间错位", problem: "在错误的时间运行", recovery: "已恢复准时" };

/// `offset` is the UTC offset, in seconds, at which the expression gives the observed start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WrongZone {
    pub due: Timestamp,
    pub started: Timestamp,
    pub offset: i32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WrongDialect {
    pub due: Timestamp,
    pub started: Timestamp,
    pub declared: Dialect,
    pub actual: Dialect,
}

impl Evidence for WrongZone {
    fn cause(&self) -> Option<&'static str> {
        Some("timezone")
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { due, started, offset } = self;
        let name = words.name();
        let (theirs, there) = (offset_name(*offset), Zone::fixed(*offset).local(*started + Span::from_secs(2)));
        let (due, started) = (words.zoned(*due), words.at(*started));
        Diagnosis::new(
            format!("{name} was due at {due} and started at {started}, which is {} {theirs}.", there.format("%H:%M")),
            format!(
                "Its scheduler is probably running in {theirs}: set the job's zone. If it was rescheduled on purpose, correct its `cron`."
            ),
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { due, started, offset } = self;
        let name = words.name();
        let (theirs, there) =
            (offset_name(*offset), Zone::fixed(*offset).local(*started + Span::from_secs(2)).format("%H:%M"));
        Diagnosis::new(
            format!(
                "{name} 应于 {}运行，实际于 {} 开始，恰好是 {theirs} 的 {there}。",
                words.zoned(*due),
                words.at(*started)
            ),
            format!("它的调度器很可能运行在 {theirs} 时区：请为任务设置时区。若是有意改了时间，请更新它的 `cron`。"),
        )
    }
}

impl Evidence for WrongDialect {
    fn cause(&self) -> Option<&'static str> {
        Some("dialect")
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        let Self { due, started, declared, actual } = self;
        let name = words.name();
        let day = |time: &Timestamp| words.zone.local(*time).format("%A");
        let first_day = |dialect| if first_weekday_is_sunday(dialect) { "Sunday" } else { "Monday" };
        Diagnosis::new(
            format!("{name} was due on {} at {} and started on {}.", day(due), words.zoned(*due), day(started)),
            format!(
                "Weekday 1 is {} in {declared} and {} in {actual}, which its scheduler seems to follow: write weekdays by name.",
                first_day(*declared),
                first_day(*actual)
            ),
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let Self { due, started, declared, actual } = self;
        let name = words.name();
        let day =
            |time: &Timestamp| ["一", "二", "三", "四", "五", "六", "日"][words.zone.local(*time).weekday() as usize];
        let first_day = |dialect| if first_weekday_is_sunday(dialect) { "周日" } else { "周一" };
        Diagnosis::new(
            format!("{name} 应于周{} {}运行，实际在周{}开始。", day(due), words.zoned(*due), day(started)),
            format!(
                "星期字段的 1 在 {declared} 中是{}，在 {actual} 中是{}，它的调度器似乎采用后者：请用英文缩写表示星期。",
                first_day(*declared),
                first_day(*actual)
            ),
        )
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TooOften {
    /// The usual time between its fire times, and between its starts.
    pub declared: Span,
    pub actual: Span,
    pub since: Timestamp,
}

impl Evidence for TooOften {
    fn cause(&self) -> Option<&'static str> {
        Some("frequency")
    }

    fn english(&self, words: &Wording) -> Diagnosis {
        let (Self { declared, actual, since }, name) = (self, words.name());
        Diagnosis::new(
            format!(
                "{name} is due about every {declared}, and has run about every {actual} since {}.",
                words.zoned(*since)
            ),
            "Its scheduler may read the fields differently, or a second entry runs it. If that is meant, correct its `cron`.",
        )
    }

    fn chinese(&self, words: &Wording) -> Diagnosis {
        let (declared, actual, since) = (words.span(self.declared), words.span(self.actual), words.zoned(self.since));
        Diagnosis::new(
            format!("{} 应约每 {declared}运行一次，但自 {since}起约每 {actual}就运行一次。", words.name()),
            "调度器对各字段的理解可能不同，或有重复的调度配置。若属预期，请更新它的 `cron`。",
        )
    }
}

fn first_weekday_is_sunday(dialect: Dialect) -> bool {
    matches!(dialect, Dialect::Quartz | Dialect::XxlJob)
}

/// `UTC`, `UTC+8` or `UTC-3:30`.
fn offset_name(seconds: i32) -> String {
    let (sign, minutes) = (if seconds < 0 { '-' } else { '+' }, seconds.abs() / 60);
    match (minutes / 60, minutes % 60) {
        (0, 0) => "UTC".into(),
        (hours, 0) => format!("UTC{sign}{hours}"),
        (hours, minutes) => format!("UTC{sign}{hours}:{minutes:02}"),
    }
}

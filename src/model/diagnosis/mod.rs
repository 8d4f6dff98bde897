//! An alert in words: what happened, on what evidence, and the usual fix.

mod chinese;
mod english;

use std::fmt::Display;

use chrono::{NaiveDateTime, Timelike};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Alert;
use crate::schedule::Dialect;
use crate::time::{Span, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    /// What happened, with the evidence.
    pub facts: String,
    /// The likely cause and the usual fix.
    pub advice: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    En,
    #[serde(alias = "zh-cn", alias = "zh_cn")]
    Zh,
}

impl Language {
    pub fn pick<T>(self, english: T, chinese: T) -> T {
        if self == Self::En { english } else { chinese }
    }

    pub fn span(self, span: Span) -> String {
        let units = [("ms", "毫秒"), ("min", "分钟"), ("s", "秒"), ("h", "小时"), ("d", "天")];
        units
            .into_iter()
            .fold(span.to_string(), |text, (english, chinese)| text.replace(english, self.pick(english, chinese)))
    }
}

impl Alert {
    pub fn diagnosis(&self) -> Diagnosis {
        self.diagnosis_in(Language::En)
    }

    pub fn diagnosis_in(&self, language: Language) -> Diagnosis {
        match language {
            Language::En => english::diagnose(self),
            Language::Zh => chinese::diagnose(self),
        }
    }

    pub fn summary(&self, language: Language) -> String {
        let Diagnosis { facts, advice } = self.diagnosis_in(language);
        format!("{facts}{}{advice}", language.pick(" ", ""))
    }
}

/// A time in the alert's zone, and whether it is on the day the alert opened, when the date goes without saying.
fn local_time(alert: &Alert, time: Timestamp) -> (NaiveDateTime, bool) {
    let local = alert.context.zone.local(time);
    (local, local.date() == alert.context.zone.local(alert.opened).date())
}

/// Within a few seconds of a whole number of half hours.
fn is_zone_sized(offset: Span) -> bool {
    offset.abs() > Span::from_mins(29) && (offset.abs().millis() + 5_000) % Span::from_mins(30).millis() < 10_000
}

fn first_weekday_is_sunday(dialect: Dialect) -> bool {
    matches!(dialect, Dialect::Quartz | Dialect::XxlJob)
}

/// `02:00`, with seconds only if there are any.
pub fn clock_face(time: NaiveDateTime) -> impl Display {
    time.format(if time.second() == 0 { "%H:%M" } else { "%H:%M:%S" })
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

/// How many names a sentence lists before it counts the rest.
const LISTED: usize = 8;

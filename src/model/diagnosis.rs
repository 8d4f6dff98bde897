//! What every diagnosis is worded with: names, times and lists, in each language.

use std::fmt::Display;

use chrono::{Datelike, NaiveDateTime, Timelike};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Name, Subject, text};
use crate::schedule::Zone;
use crate::time::{Span, Timestamp};

/// How many names a sentence lists before it counts the rest.
const LISTED: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    /// What happened, with the evidence.
    pub facts: String,
    /// The likely cause and the usual fix.
    pub advice: String,
}

impl Diagnosis {
    pub fn new(facts: impl Into<String>, advice: impl Into<String>) -> Self {
        Self { facts: facts.into(), advice: advice.into() }
    }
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

/// What a diagnosis may know of its alert, beside the evidence.
pub struct Wording<'a> {
    pub subject: &'a Subject,
    pub zone: &'a Zone,
    pub opened: Timestamp,
    /// An excerpt of the run's output.
    pub error: Option<&'a str>,
    pub language: Language,
}

impl Wording<'_> {
    /// The subject, with its host if it is a job or a pool on one.
    pub fn name(&self) -> String {
        let name = self.subject.name();
        match &self.subject.host {
            Some(host) if self.subject.job.is_some() || self.subject.pool.is_some() => {
                self.language.pick(format!("{name} on {host}"), format!("{name}（主机 {host}）"))
            }
            _ => name.to_owned(),
        }
    }

    /// Where a run happened, unless the subject says so already.
    pub fn on(&self, host: &Option<Name>) -> String {
        match host {
            Some(host) if self.subject.host.is_none() => {
                self.language.pick(format!(" on {host}"), format!("在 {host} 上"))
            }
            _ => String::new(),
        }
    }

    /// A colon and the gist of the run's error, or nothing.
    pub fn error(&self) -> String {
        match self.error {
            Some(error) => format!("{}{}", self.language.pick(": ", "："), text::gist(error)),
            None => String::new(),
        }
    }

    /// A sentence on where a run's thread was last seen, or nothing.
    pub fn seen(&self, place: &Option<String>) -> String {
        match place {
            Some(place) => {
                self.language.pick(format!(" It was last seen {place}."), format!("线程最后位于：{place}。"))
            }
            None => String::new(),
        }
    }

    pub fn span(&self, span: Span) -> String {
        self.language.span(span)
    }

    pub fn at(&self, time: Timestamp) -> String {
        self.dated(time, "")
    }

    /// A time with the name of its zone.
    pub fn zoned(&self, time: Timestamp) -> String {
        self.dated(time, &self.language.pick(format!(" {}", self.zone), format!("（{}）", self.zone)))
    }

    /// On the day that the alert opened, the date goes without saying.
    fn dated(&self, time: Timestamp, zone_name: &str) -> String {
        let local = self.zone.local(time);
        let time = format!("{}{zone_name}", clock_face(local));
        if local.date() == self.zone.local(self.opened).date() {
            return time;
        }
        match self.language {
            Language::En => format!("{time} on {}", local.format("%-d %b")),
            Language::Zh => format!("{}月{}日 {time}", local.month(), local.day()),
        }
    }

    /// `a, b and c`, counting those of `total` that are not shown.
    pub fn list<T: Display>(&self, items: &[T], total: usize) -> String {
        let mut names: Vec<String> = items.iter().take(LISTED).map(T::to_string).collect();
        let hidden = total.saturating_sub(names.len());
        match self.language {
            Language::En => {
                let last = if hidden > 0 { format!("{hidden} more") } else { names.pop().unwrap_or_default() };
                if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
            }
            Language::Zh if hidden > 0 => format!("{} 等 {total} 个", names.join("、")),
            Language::Zh => names.join("、"),
        }
    }
}

/// `02:00`, with seconds only if there are any.
pub fn clock_face(time: NaiveDateTime) -> impl Display {
    time.format(if time.second() == 0 { "%H:%M" } else { "%H:%M:%S" })
}

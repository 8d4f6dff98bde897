//! The times at which a job owes nothing.

use std::fmt;
use std::str::FromStr;

use chrono::NaiveDate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::stated::{Stated, leading_date};
use crate::schedule::{Cron, Dialect, Zone};
use crate::time::{Span, Timestamp};

/// One date, or `first..last` with both ends included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DateRange {
    first: NaiveDate,
    last: NaiveDate,
}

impl DateRange {
    pub fn contains(&self, date: NaiveDate) -> bool {
        (self.first..=self.last).contains(&date)
    }

    /// When it next begins or ends.
    pub fn next_edge(&self, zone: &Zone, after: Timestamp) -> Option<Timestamp> {
        let edges = [Some(self.first), self.last.succ_opt()].into_iter().flatten();
        edges.map(|date| zone.resolve(date.into())).find(|edge| *edge > after)
    }
}

impl FromStr for DateRange {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let date = |part: &str| match leading_date(part.trim()) {
            Some((date, "")) => Ok(date),
            _ => Err(format!("`{part}` is not a date: write 2027-10-01, or 2027-10-01..2027-10-07")),
        };
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        let range = Self { first: date(first)?, last: date(last)? };
        if range.last < range.first {
            return Err(format!("`{text}` ends before it begins: put the earlier date first"));
        }
        Ok(range)
    }
}

impl fmt::Display for DateRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last { self.first.fmt(f) } else { write!(f, "{}..{}", self.first, self.last) }
    }
}

/// A maintenance window as written: `from` and `until`, or `cron` and `for`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Maintenance {
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cron: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dialect: Option<Dialect>,
    #[serde(rename = "for", skip_serializing_if = "Option::is_none")]
    length: Option<Span>,
}

/// A maintenance window in a job's zone.
#[derive(Clone, Debug, PartialEq)]
pub enum Window {
    Once(Timestamp, Timestamp),
    Recurring(Cron, Span),
}

impl Maintenance {
    /// A recurring window may be written like the job's own schedule, or as five plain fields.
    pub fn in_zone(&self, zone: &Zone, job_dialect: Option<Dialect>) -> Result<Window, String> {
        let time = |text: &str| text.parse::<Stated>().map(|time| time.resolve(zone, Timestamp::default()));
        match self {
            Self { from: Some(from), until: Some(until), cron: None, length: None, .. } => {
                let (from, until) = (time(from)?, time(until)?);
                if until <= from {
                    return Err("a window ends before it begins: make `until` later than `from`".into());
                }
                Ok(Window::Once(from, until))
            }
            Self { cron: Some(cron), length: Some(length), from: None, until: None, dialect } => {
                let parse = |dialect| Cron::parse(cron, dialect, zone.clone());
                let parsed = parse(*dialect).or_else(|error| parse(dialect.or(job_dialect)).map_err(|_| error));
                Ok(Window::Recurring(parsed.map_err(|error| error.to_string())?, *length))
            }
            _ => Err("give a window either `from` and `until`, or `cron` and `for`".into()),
        }
    }
}

impl Window {
    /// When it next begins or ends.
    pub fn next_edge(&self, after: Timestamp) -> Option<Timestamp> {
        self.end_around(after).or_else(|| match self {
            Self::Once(from, _) => (*from > after).then_some(*from),
            Self::Recurring(cron, _) => cron.next_after(after),
        })
    }

    /// When it ends, if `time` is in it.
    pub fn end_around(&self, time: Timestamp) -> Option<Timestamp> {
        let (from, until) = match self {
            Self::Once(from, until) => (*from, *until),
            Self::Recurring(cron, length) => cron.latest_by(time).map(|began| (began, began + *length))?,
        };
        (from..until).contains(&time).then_some(until)
    }
}

//! A time as a sender wrote it, which may lack its offset.

use std::fmt;
use std::str::FromStr;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use serde::{Deserialize, Serialize};

use crate::schedule::Zone;
use crate::time::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stated {
    #[serde(rename = "i")]
    Instant(Timestamp),
    /// Wall-clock time, held as if it were UTC until a zone is known.
    #[serde(rename = "l")]
    Local(Timestamp),
}

impl Stated {
    pub fn local(time: NaiveDateTime) -> Self {
        Self::Local(time.and_utc().into())
    }

    /// Epoch seconds or milliseconds: no job ran before 1973, and none will run in the year 5138.
    pub fn from_epoch(number: f64) -> Self {
        let millis = if number.abs() < 1e11 { number * 1000.0 } else { number };
        Self::Instant(Timestamp::from_millis(millis.round() as i64))
    }

    /// `near` settles which pass of a repeated hour is meant.
    pub fn resolve(self, zone: &Zone, near: Timestamp) -> Timestamp {
        match self {
            Self::Instant(time) => time,
            Self::Local(wall) => zone.resolve_near(wall.utc().naive_utc(), near),
        }
    }
}

impl FromStr for Stated {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(time) = DateTime::parse_from_rfc3339(text) {
            return Ok(Self::Instant(time.into()));
        }
        if let Some(number) = text.trim().parse::<f64>().ok().filter(|number| number.is_finite()) {
            return Ok(Self::from_epoch(number));
        }
        spelled(text.trim()).ok_or_else(|| {
            let shown = super::text::clip(text, 60);
            format!("`{shown}` is not a time: write it year first, as in 2027-03-01T02:00:00Z, or as epoch seconds")
        })
    }
}

/// The spellings that cannot be misread: the year comes first, or the month is a word.
fn spelled(text: &str) -> Option<Stated> {
    if let Ok(time) = DateTime::parse_from_rfc2822(text) {
        return Some(Stated::Instant(time.into()));
    }
    let (date, rest) = leading_date(text)?;
    let clock = rest.trim_start_matches(['T', 't', ' ']).replace(',', ".");
    if clock.is_empty() {
        return Some(Stated::local(date.into()));
    }
    let (time, offset) =
        ["%H:%M:%S%.f", "%H:%M"].iter().find_map(|format| NaiveTime::parse_and_remainder(&clock, format).ok())?;
    let wall = date.and_time(time);
    match offset.trim() {
        "" => Some(Stated::local(wall)),
        "Z" | "z" | "UTC" | "GMT" => Some(Stated::Instant(wall.and_utc().into())),
        offset => {
            let whole = DateTime::parse_from_str(&format!("{wall} {offset}"), "%Y-%m-%d %H:%M:%S%.f %#z");
            whole.ok().map(|time| Stated::Instant(time.into()))
        }
    }
}

pub(super) fn leading_date(text: &str) -> Option<(NaiveDate, &str)> {
    // chrono would take the `03` of 03/04/27 for a year.
    text.get(..4).filter(|year| year.bytes().all(|byte| byte.is_ascii_digit()))?;
    ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d"].iter().find_map(|format| NaiveDate::parse_and_remainder(text, format).ok())
}

impl fmt::Display for Stated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Instant(time) => time.fmt(f),
            Self::Local(wall) => wall.utc().format("%Y-%m-%dT%H:%M:%S%.f").fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unambiguous_spelling_is_the_same_instant() {
        let zone: Zone = "Asia/Shanghai".parse().unwrap();
        let wanted: Timestamp = "2027-03-01T18:00:00Z".parse().unwrap();
        for text in [
            "2027-03-01T18:00:00Z",
            "2027-03-02T02:00:00+0800",
            "2027-03-02 02:00:00 +08",
            "2027-03-02 02:00:00,000",
            "2027/3/2 2:00",
            "2027-03-01 18:00:00 UTC",
            "Mon, 01 Mar 2027 18:00:00 GMT",
            "1803924000",
            "1803924000000",
        ] {
            assert_eq!(text.parse::<Stated>().unwrap().resolve(&zone, wanted), wanted, "{text}");
        }
    }

    #[test]
    fn a_date_that_could_be_read_two_ways_is_refused() {
        for text in ["03/04/2027 10:00", "03/04/27 10:00", "yesterday", "NaN"] {
            assert!(text.parse::<Stated>().unwrap_err().contains("year first"), "{text}");
        }
    }
}

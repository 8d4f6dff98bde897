//! Instants and lengths of time, in milliseconds. Arithmetic saturates, so no input can overflow it.

use std::fmt;
use std::ops::{Add, Div, Mul, Sub};
use std::str::FromStr;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

/// A length of time, which may be negative.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span(i64);

impl Timestamp {
    pub const MIN: Self = Self(i64::MIN);
    pub const MAX: Self = Self(i64::MAX);

    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn from_secs(secs: i64) -> Self {
        Self(secs.saturating_mul(1000))
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    /// Whole seconds, rounded down.
    pub const fn secs(self) -> i64 {
        self.0.div_euclid(1000)
    }

    pub fn secs_f64(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    /// UTC days since the epoch.
    pub const fn day(self) -> i64 {
        self.0.div_euclid(Span::DAY.0)
    }

    /// Clamped to the years 0 to 9999, which every format can write.
    pub fn utc(self) -> DateTime<Utc> {
        let millis = self.0.clamp(-62_167_219_200_000, 253_402_300_799_999);
        DateTime::from_timestamp_millis(millis).unwrap_or_default()
    }
}

impl<Tz: chrono::TimeZone> From<DateTime<Tz>> for Timestamp {
    fn from(time: DateTime<Tz>) -> Self {
        Self(time.timestamp_millis())
    }
}

/// RFC 3339 in UTC, with a fraction only if there is one.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.utc().to_rfc3339_opts(SecondsFormat::AutoSi, true))
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Timestamp {
    type Err = chrono::ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        DateTime::parse_from_rfc3339(text).map(Self::from)
    }
}

impl Span {
    pub const ZERO: Self = Self(0);
    pub const MILLISECOND: Self = Self(1);
    pub const SECOND: Self = Self::from_secs(1);
    pub const MINUTE: Self = Self::from_mins(1);
    pub const HOUR: Self = Self::from_mins(60);
    pub const DAY: Self = Self::from_days(1);

    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn from_secs(secs: i64) -> Self {
        Self(secs.saturating_mul(1000))
    }

    pub const fn from_mins(mins: i64) -> Self {
        Self(mins.saturating_mul(60_000))
    }

    pub const fn from_days(days: i64) -> Self {
        Self(days.saturating_mul(86_400_000))
    }

    pub const fn millis(self) -> i64 {
        self.0
    }

    pub const fn secs(self) -> i64 {
        self.0 / 1000
    }

    pub fn secs_f64(self) -> f64 {
        self.0 as f64 / 1000.0
    }

    pub const fn abs(self) -> Self {
        Self(self.0.saturating_abs())
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor) as i64)
    }

    /// Negative spans become zero.
    pub fn to_std(self) -> std::time::Duration {
        std::time::Duration::from_millis(self.0.max(0).unsigned_abs())
    }

    /// Without rounding, as a config file would give it: `1h30m`.
    pub fn exact(self) -> String {
        let parts: String =
            self.parts().map(|(count, unit)| format!("{count}{}", unit.trim_end_matches("in"))).collect();
        if parts.is_empty() { "0s".to_owned() } else { parts }
    }

    fn parts(self) -> impl Iterator<Item = (i64, &'static str)> {
        let units = [
            (Self::DAY, "d"),
            (Self::HOUR, "h"),
            (Self::MINUTE, "min"),
            (Self::SECOND, "s"),
            (Self::MILLISECOND, "ms"),
        ];
        let mut rest = self.abs().0;
        units.into_iter().filter_map(move |(size, unit)| {
            let count = rest / size.0;
            rest %= size.0;
            (count > 0).then_some((count, unit))
        })
    }
}

impl From<std::time::Duration> for Span {
    fn from(duration: std::time::Duration) -> Self {
        Self(duration.as_millis().try_into().unwrap_or(i64::MAX))
    }
}

/// For people, without the sign and to two units at most: `7 min`, `2 h 5 min`, `1.5 s`.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = self.abs();
        let step = match size {
            _ if size < Self::SECOND => return write!(f, "{} ms", size.0),
            _ if size < Self::from_secs(10) => return write!(f, "{} s", (size.0 as f64 / 100.0).round() / 10.0),
            _ if size < Self::HOUR => Self::SECOND,
            _ if size < Self::DAY => Self::MINUTE,
            _ => Self::HOUR,
        };
        let rounded = step * ((size + step / 2).0 / step.0);
        let words: Vec<String> = rounded.parts().map(|(count, unit)| format!("{count} {unit}")).collect();
        f.write_str(&words.join(" "))
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.0 < 0 { "-" } else { "" }, self.exact())
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        // humantime reads `5M` as five months, which nobody who types it means.
        if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
            return Err(format!("`{text}` could be minutes or months: write `m` for minutes, or give days"));
        }
        match humantime::parse_duration(&text.to_lowercase()) {
            Ok(duration) if Self::from(duration) <= Self::from_days(36_500) => Ok(duration.into()),
            Ok(_) => Err(format!("`{text}` is longer than the limit of 100 years")),
            Err(_) => Err(format!("`{text}` is not a duration: write a number and a unit, such as 90s, 5m, 2h or 30d")),
        }
    }
}

/// Text in JSON and YAML, milliseconds in stored records.
macro_rules! text_or_millis {
    ($type:ident, $text:expr) => {
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                if to.is_human_readable() { to.serialize_str(&$text(*self)) } else { to.serialize_i64(self.0) }
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                if from.is_human_readable() {
                    String::deserialize(from)?.parse().map_err(de::Error::custom)
                } else {
                    i64::deserialize(from).map(Self)
                }
            }
        }
    };
}

text_or_millis!(Timestamp, |time: Timestamp| time.to_string());
text_or_millis!(Span, Span::exact);

impl Add<Span> for Timestamp {
    type Output = Self;
    fn add(self, span: Span) -> Self {
        Self(self.0.saturating_add(span.0))
    }
}

impl Sub<Span> for Timestamp {
    type Output = Self;
    fn sub(self, span: Span) -> Self {
        Self(self.0.saturating_sub(span.0))
    }
}

impl Sub for Timestamp {
    type Output = Span;
    fn sub(self, earlier: Self) -> Span {
        Span(self.0.saturating_sub(earlier.0))
    }
}

impl Add for Span {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Span {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<i64> for Span {
    type Output = Self;
    fn mul(self, factor: i64) -> Self {
        Self(self.0.saturating_mul(factor))
    }
}

impl Div<i64> for Span {
    type Output = Self;
    fn div(self, divisor: i64) -> Self {
        Self(self.0 / divisor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_read_as_people_say_them() {
        let cases = [
            (40, "40 ms"),
            (1500, "1.5 s"),
            (2000, "2 s"),
            (59_800, "1 min"),
            (420_000, "7 min"),
            (7_510_000, "2 h 5 min"),
        ];
        for (millis, words) in cases {
            assert_eq!(Span::from_millis(millis).to_string(), words);
        }
    }

    #[test]
    fn exact_spans_parse_back() {
        for text in ["1h30m", "90d", "1s500ms", "0s"] {
            assert_eq!(text.parse::<Span>().unwrap().exact(), text);
        }
    }

    #[test]
    fn a_capital_m_is_refused_and_other_capitals_are_not() {
        assert!("5M".parse::<Span>().unwrap_err().contains("minutes or months"));
        assert_eq!("2H".parse(), Ok(Span::HOUR * 2));
    }
}

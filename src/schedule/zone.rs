//! Time zones. The only file that knows the rules come from jiff.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use chrono::NaiveDateTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use crate::time::{Span, Timestamp};

/// The name of this machine's zone when its rules have no IANA name.
const LOCAL: &str = "local";
const MAX_OFFSET_SECS: i32 = 18 * 3600;
/// 2025-01-01. An unnamed zone with no change since then is shown as its offset.
const RECENTLY: i64 = 1_735_689_600;

/// An IANA zone or a fixed offset. Zones are equal when their names are.
#[derive(Clone)]
pub struct Zone(Arc<NamedRules>);

struct NamedRules {
    name: Box<str>,
    rules: TimeZone,
}

/// A change of offset. Instants and wall-clock times are both in seconds since 1970-01-01 00:00.
#[derive(Clone, Copy, Debug)]
pub(super) struct Change {
    pub at: i64,
    pub offset_before: i64,
    pub offset_after: i64,
}

/// How often the clocks show a wall-clock time.
pub(super) enum Occurrence {
    Once { at: i64 },
    Never(Change),
    Twice(Change),
}

impl Change {
    pub fn is_gap(self) -> bool {
        self.offset_after > self.offset_before
    }

    /// The wall-clock times that are skipped or repeated.
    pub fn walls(self) -> std::ops::Range<i64> {
        self.at + self.offset_before.min(self.offset_after)..self.at + self.offset_before.max(self.offset_after)
    }
}

impl Zone {
    fn new(name: &str, rules: TimeZone) -> Self {
        Self(Arc::new(NamedRules { name: name.into(), rules }))
    }

    pub fn utc() -> Self {
        Self::new("UTC", TimeZone::UTC)
    }

    /// This machine's zone, honouring `TZ`. UTC if it has none.
    pub fn system() -> Self {
        let Ok(rules) = TimeZone::try_system() else { return Self::utc() };
        if let Some(named) = rules.iana_name().and_then(Self::from_database) {
            return named;
        }
        // A copied /etc/localtime, as in many container images, or a POSIX rule in TZ.
        let unnamed = Self::new(LOCAL, rules);
        if unnamed.changes_after(RECENTLY).next().is_some() {
            return unnamed;
        }
        Self::fixed(unnamed.offset_at(Timestamp::from_secs(RECENTLY)))
    }

    /// Seconds east of UTC, limited to 18 hours either way.
    pub fn fixed(offset_secs: i32) -> Self {
        let offset_secs = offset_secs.clamp(-MAX_OFFSET_SECS, MAX_OFFSET_SECS);
        if offset_secs == 0 {
            return Self::utc();
        }
        let (sign, size) = (if offset_secs < 0 { '-' } else { '+' }, offset_secs.abs());
        let seconds = if size % 60 == 0 { String::new() } else { format!(":{:02}", size % 60) };
        let name = format!("{sign}{:02}:{:02}{seconds}", size / 3600, size / 60 % 60);
        Self::new(&name, TimeZone::fixed(Offset::from_seconds(offset_secs).unwrap_or(Offset::UTC)))
    }

    /// IANA names only, in any letter case.
    pub(super) fn from_database(name: &str) -> Option<Self> {
        let rules = TimeZone::get(name).ok()?;
        Some(Self::new(rules.iana_name()?, rules.clone()))
    }

    /// Parses back to the same zone.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Seconds east of UTC.
    pub fn offset_at(&self, time: Timestamp) -> i32 {
        self.0.rules.to_offset(instant(time.secs())).seconds()
    }

    /// The date here, in days since the epoch.
    pub fn day(&self, time: Timestamp) -> i64 {
        (time + Span::from_secs(self.offset_at(time).into())).day()
    }

    pub fn day_start(&self, day: i64) -> Timestamp {
        self.resolve(Timestamp::from_millis(day * Span::DAY.millis()).utc().naive_utc())
    }

    pub fn local(&self, time: Timestamp) -> NaiveDateTime {
        (time + Span::from_secs(self.offset_at(time).into())).utc().naive_utc()
    }

    /// The earlier reading in a fold; in a gap, shifted forward by the length of the gap.
    pub fn resolve(&self, local: NaiveDateTime) -> Timestamp {
        self.resolve_near(local, Timestamp::MIN)
    }

    /// Like [`Self::resolve`], but in a fold the reading nearer to `near`.
    pub fn resolve_near(&self, local: NaiveDateTime, near: Timestamp) -> Timestamp {
        let wall = Timestamp::from(local.and_utc());
        let reading = |offset| wall - Span::from_secs(offset);
        match self.occurrence(wall.secs()) {
            Occurrence::Once { at } => reading(wall.secs() - at),
            Occurrence::Never(change) => reading(change.offset_before),
            Occurrence::Twice(change) => {
                let (first, second) = (reading(change.offset_before), reading(change.offset_after));
                if near <= first + (second - first) / 2 { first } else { second }
            }
        }
    }

    pub(super) fn wall(&self, at: i64) -> i64 {
        at + i64::from(self.0.rules.to_offset(instant(at)).seconds())
    }

    pub(super) fn occurrence(&self, wall: i64) -> Occurrence {
        let civil = Offset::UTC.to_datetime(instant(wall));
        let larger_offset = match self.0.rules.to_ambiguous_timestamp(civil).offset() {
            AmbiguousOffset::Unambiguous { offset } => {
                return Occurrence::Once { at: wall - i64::from(offset.seconds()) };
            }
            AmbiguousOffset::Gap { after, .. } => after,
            AmbiguousOffset::Fold { before, .. } => before,
        };
        let earliest = wall - i64::from(larger_offset.seconds());
        match self.changes_after(earliest).next() {
            Some(change) if change.is_gap() => Occurrence::Never(change),
            Some(change) => Occurrence::Twice(change),
            None => Occurrence::Once { at: earliest },
        }
    }

    pub(super) fn changes_after(&self, after: i64) -> impl Iterator<Item = Change> {
        let changes = self.0.rules.following(instant(after)).map(|transition| {
            let at = transition.timestamp().as_second();
            Change {
                at,
                offset_before: self.wall(at - 1) - (at - 1),
                offset_after: transition.offset().seconds().into(),
            }
        });
        // The database also lists moments when only the abbreviation changed.
        changes.filter(|change| change.offset_before != change.offset_after)
    }
}

fn instant(secs: i64) -> jiff::Timestamp {
    jiff::Timestamp::from_second(secs).unwrap_or(if secs < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX })
}

/// Reads `8`, `08`, `0800`, `08:00` or `08:00:00` as seconds.
fn offset_size(text: &str) -> Option<i32> {
    let parts: Vec<&str> = match text.split_at_checked(2) {
        Some((hours, minutes)) if text.len() == 4 && !text.contains(':') => vec![hours, minutes],
        _ => text.split(':').collect(),
    };
    if parts.len() > 3 {
        return None;
    }
    let mut size = 0;
    for (part, unit) in parts.into_iter().zip([3600, 60, 1]) {
        let well_formed = part.len() <= 2 && part.bytes().all(|byte| byte.is_ascii_digit());
        size += unit * part.parse::<i32>().ok().filter(|&count| well_formed && count < 60)?;
    }
    (size <= MAX_OFFSET_SECS).then_some(size)
}

fn zones_abbreviated(abbreviation: &str) -> Option<&'static str> {
    Some(match abbreviation {
        "CST" | "CDT" => "Asia/Shanghai or America/Chicago",
        "IST" => "Asia/Kolkata, Europe/Dublin or Asia/Jerusalem",
        "BST" => "Europe/London or Asia/Dhaka",
        "PST" | "PDT" => "America/Los_Angeles or Asia/Manila",
        "EDT" => "America/New_York",
        "MDT" => "America/Denver",
        "CEST" => "Europe/Berlin",
        "JST" => "Asia/Tokyo",
        "KST" => "Asia/Seoul",
        "AEST" | "AEDT" => "Australia/Sydney or Australia/Brisbane",
        _ => return None,
    })
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let upper = text.to_ascii_uppercase();
        let offset = upper.strip_prefix("UTC").or_else(|| upper.strip_prefix("GMT")).unwrap_or(&upper);
        if let Some(size) = offset.strip_prefix(['+', '-']) {
            let size = offset_size(size)
                .ok_or_else(|| format!("`{text}` is not an offset: write one from -18:00 to +18:00, such as +08:00"))?;
            return Ok(Self::fixed(if offset.starts_with('-') { -size } else { size }));
        }
        if upper == "UTC" || upper == "Z" {
            return Ok(Self::utc());
        }
        if text.eq_ignore_ascii_case(LOCAL) {
            return Ok(Self::system());
        }
        Self::from_database(text).ok_or_else(|| match zones_abbreviated(&upper) {
            Some(zones) => format!("`{text}` is an abbreviation, and those are ambiguous: name the zone, such as {zones}"),
            None => format!(
                "`{text}` is not a known time zone: write an IANA name such as Europe/Berlin, or an offset such as +08:00"
            ),
        })
    }
}

impl PartialEq for Zone {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Zone {}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_normalised_and_parse_back() {
        let cases = [
            ("asia/SHANGHAI", "Asia/Shanghai"),
            ("utc", "UTC"),
            ("UTC+8", "+08:00"),
            ("GMT+08:00", "+08:00"),
            ("-0330", "-03:30"),
            ("+05:45:30", "+05:45:30"),
            ("+00:00", "UTC"),
        ];
        for (text, name) in cases {
            let zone: Zone = text.parse().unwrap();
            assert_eq!(zone.name(), name);
            assert_eq!(name.parse(), Ok(zone));
        }
        for zone in [Zone::system(), Zone::fixed(i32::MIN)] {
            assert_eq!(zone.name().parse(), Ok(zone));
        }
    }

    #[test]
    fn what_is_not_a_zone_is_refused_with_a_fix() {
        assert!("CST".parse::<Zone>().unwrap_err().contains("Asia/Shanghai or America/Chicago"));
        for text in ["", "Mars/Olympus", "Etc/Unknown", "+25:00", "+08:60", "UTC+", "+-8", "+é00"] {
            assert!(text.parse::<Zone>().unwrap_err().contains("such as"), "{text}");
        }
    }

    #[test]
    fn local_times_resolve_in_gaps_and_folds() {
        let zone: Zone = "America/New_York".parse().unwrap();
        let at = |text: &str| text.parse::<Timestamp>().unwrap();
        assert_eq!(zone.resolve("2026-03-08T02:30:00.250".parse().unwrap()), at("2026-03-08T07:30:00.250Z"));
        let doubled = "2026-11-01T01:30:00".parse().unwrap();
        assert_eq!(zone.resolve(doubled), at("2026-11-01T05:30:00Z"));
        assert_eq!(zone.resolve_near(doubled, at("2026-11-01T06:10:00Z")), at("2026-11-01T06:30:00Z"));
        assert_eq!(zone.local(at("2026-11-01T06:30:00Z")), doubled);
    }
}

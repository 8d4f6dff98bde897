//! The time at which a line was written.

use std::sync::LazyLock;

use chrono::Datelike;
use chrono::format::{Parsed, StrftimeItems, parse_and_remainder};
use regex::Regex;

use crate::model::{Stated, text};
use crate::time::{Span, Timestamp};

/// Year first, after a level or a bracket at most.
static USUAL: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let (date, clock) = (r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}", r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?");
    Regex::new(&format!(r"^[A-Za-z<>\[\]=: \x22]{{0,16}}({date}[T ]{clock}(?:Z| UTC| ?[+-][0-9]{{2}}:?[0-9]{{2}}\b)?)"))
        .ok()
});
/// Syslog's, OpenWrt's, Log4j's `DATE` and Tomcat's. With the month as a word, none can be misread.
const WITH_MONTH: [&str; 4] =
    ["%b %e %H:%M:%S", "%a %b %e %H:%M:%S %Y", "%d %b %Y %H:%M:%S%.f", "%d-%b-%Y %H:%M:%S%.f"];

#[derive(Clone, Copy)]
pub enum Stamp {
    Dated(Stated),
    /// A time of day alone. Only a container's frame or the time of reading can say which day it was.
    Undated,
}

impl Stamp {
    pub fn dated(self) -> Option<Stated> {
        match self {
            Self::Dated(time) => Some(time),
            Self::Undated => None,
        }
    }
}

/// The time that a line begins with, in `format` or else in one that cannot be misread.
pub fn leading(line: &str, format: Option<&str>, now: Timestamp) -> Option<Stamp> {
    match format {
        Some(format) => formatted(line, format, now).or_else(|| formatted(line.strip_prefix('[')?, format, now)),
        None => match USUAL.as_ref()?.captures(line) {
            Some(found) => found[1].parse().ok().map(Stamp::Dated),
            None => WITH_MONTH.iter().find_map(|format| formatted(line, format, now)),
        },
    }
}

/// A time that stands alone.
pub fn whole(value: &str, format: Option<&str>, now: Timestamp) -> Result<Stamp, String> {
    match format {
        Some(format) => formatted(value, format, now).ok_or_else(|| mismatch(value, format)),
        None => value
            .parse()
            .map(Stamp::Dated)
            .or_else(|problem| leading(value, None, now).ok_or(format!("{problem}; or set `timestamp`"))),
    }
}

pub fn mismatch(value: &str, format: &str) -> String {
    format!(
        "`{}` does not begin with a time like `{format}`: correct `timestamp`, or capture (?<time>…)",
        text::clip(value, 40)
    )
}

/// A year that the format leaves out is the latest in which the time does not lie ahead.
fn formatted(value: &str, format: &str, now: Timestamp) -> Option<Stamp> {
    let mut parsed = Parsed::new();
    parse_and_remainder(&mut parsed, &value.replace(',', "."), StrftimeItems::new(&format.replace(',', "."))).ok()?;
    if let Ok(time) = parsed.to_datetime() {
        return Some(Stamp::Dated(Stated::Instant(time.into())));
    }
    let (clock, today) = (parsed.to_naive_time().ok()?, now.utc().date_naive());
    let is_past = |date: &chrono::NaiveDate| Timestamp::from(date.and_time(clock).and_utc()) <= now + Span::DAY;
    let date = match (parsed.to_naive_date(), parsed.month().zip(parsed.day())) {
        (Ok(date), _) => date,
        (_, Some((month, day))) => {
            let years = (today.year() - 4..=today.year() + 1).rev();
            years.filter_map(|year| chrono::NaiveDate::from_ymd_opt(year, month, day)).find(is_past)?
        }
        (_, None) => return Some(Stamp::Undated),
    };
    let wall = date.and_time(clock);
    Some(Stamp::Dated(parsed.offset().map_or(Stated::local(wall), |offset| {
        Stated::Instant(Timestamp::from(wall.and_utc()) - Span::from_secs(offset.into()))
    })))
}

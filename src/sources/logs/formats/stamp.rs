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
const SYSLOG: &str = "%b %e %H:%M:%S";

/// The time that a line begins with, in `format` or else in one that cannot be misread.
pub fn leading(line: &str, format: Option<&str>, now: Timestamp) -> Option<Stated> {
    match format {
        Some(format) => formatted(line, format, now).or_else(|| formatted(line.strip_prefix('[')?, format, now)),
        None => USUAL.as_ref()?.captures(line).map_or_else(|| formatted(line, SYSLOG, now), |it| it[1].parse().ok()),
    }
}

/// A time that stands alone.
pub fn whole(value: &str, format: Option<&str>, now: Timestamp) -> Result<Stated, String> {
    match format {
        Some(format) => formatted(value, format, now).ok_or_else(|| mismatch(value, format)),
        None => {
            value.parse().or_else(|problem| leading(value, None, now).ok_or(format!("{problem}; or set `timestamp`")))
        }
    }
}

pub fn mismatch(value: &str, format: &str) -> String {
    format!(
        "`{}` does not begin with a time like `{format}`: correct `timestamp`, or capture (?<time>…)",
        text::clip(value, 40)
    )
}

/// A year that the format leaves out is the latest in which the time does not lie ahead.
fn formatted(value: &str, format: &str, now: Timestamp) -> Option<Stated> {
    let mut parsed = Parsed::new();
    parse_and_remainder(&mut parsed, &value.replace(',', "."), StrftimeItems::new(&format.replace(',', "."))).ok()?;
    if let Ok(time) = parsed.to_datetime() {
        return Some(Stated::Instant(time.into()));
    }
    let (clock, today) = (parsed.to_naive_time().ok()?, now.utc().date_naive());
    let is_past = |date: &chrono::NaiveDate| Timestamp::from(date.and_time(clock).and_utc()) <= now + Span::DAY;
    let date = match (parsed.to_naive_date(), parsed.month().zip(parsed.day())) {
        (Ok(date), _) => date,
        (_, Some((month, day))) => {
            let years = (today.year() - 4..=today.year() + 1).rev();
            years.filter_map(|year| chrono::NaiveDate::from_ymd_opt(year, month, day)).find(is_past)?
        }
        // With no date and no zone, only the time of reading can say which day it was.
        (_, None) => return Some(Stated::Instant(now)),
    };
    let wall = date.and_time(clock);
    Some(parsed.offset().map_or(Stated::local(wall), |offset| {
        Stated::Instant(Timestamp::from(wall.and_utc()) - Span::from_secs(offset.into()))
    }))
}

//! systemd's `OnCalendar=`: `[weekdays] [year-month-day] [hour:minute[:second]] [zone]`.

use chrono::DateTime;

use super::field::{self, DATE, FROM_MONDAY, Field, HOUR, MINUTE, MONTH, SECOND, Steps, YEAR, number, split};
use super::parser::Parser;
use crate::schedule::clock_change::ClockRule;
use crate::schedule::days::{Dates, Days, Weekdays};
use crate::schedule::describe::WEEKDAY_NAMES;
use crate::schedule::pattern::Pattern;
use crate::schedule::timing::Timing;
use crate::schedule::{CronError, Zone, bits};

const WEEKDAY: Field = Field::weekday(1, 7, FROM_MONDAY);
const FORM: &str = "write `[weekday] [year-month-day] [hour:minute[:second]] [zone]`, such as `Mon *-*-* 09:00`";

pub fn parse(parser: &mut Parser) -> Result<Timing, CronError> {
    let text = take_zone(parser);
    if text.starts_with(' ') || text.contains('\t') {
        return Err(CronError::new("systemd takes no tabs and no leading space: put single spaces between the parts"));
    }
    let text = shorthand(text).unwrap_or(text);
    let mut parts = text.split(' ').filter(|part| !part.is_empty()).peekable();
    let weekday = parts.next_if(|part| part.starts_with(|c: char| c.is_ascii_alphabetic()));
    let instant = parts.next_if(|part| part.starts_with('@')).map(|part| spell_out(parser, part)).transpose()?;
    let (date, time) = match &instant {
        Some((date, time)) => (Some(date.as_str()), Some(time.as_str())),
        None => (parts.next_if(|part| !part.contains(':')), parts.next()),
    };

    let weekdays = weekday.map_or(Ok(u64::MAX), |text| parser.field(WEEKDAY, text, weekdays))?;
    let (year, month, day, from_end) = split_date(parser, date.unwrap_or("*-*-*"))?;
    let [hour, minute, second] = split_time(parser, time.unwrap_or("0:0"))?;
    let pattern = Pattern {
        years: parser.field(YEAR, year, years)?,
        months: parser.field(MONTH, month, list)? as u16,
        days: Days {
            dates: match from_end && day != "*" {
                true => parser.field(DATE, day, dates_from_end)?,
                false => Dates::numbered(parser.field(DATE, day, list)?),
            },
            weekdays: Weekdays::every(weekdays),
            either: false,
        },
        hours: parser.field(HOUR, hour, list)? as u32,
        minutes: parser.field(MINUTE, minute, list)?,
        seconds: parser.field(SECOND, second, list)?,
    };
    if let Some(extra) = parts.next() {
        return Err(parser.blame(extra, format!("`{extra}` is out of place, or an unknown zone: {FORM}")));
    }
    if time.is_some() && text.ends_with(' ') {
        return Err(CronError::new("systemd takes no space after the time: remove it"));
    }
    Ok(Timing::calendar(pattern, ClockRule::FirstPass))
}

/// The expression before its zone, if it has one.
fn take_zone<'a>(parser: &mut Parser<'a>) -> &'a str {
    let Some((rest, name)) = parser.expression.rsplit_once(' ') else { return parser.expression };
    let could_be_zone = !rest.is_empty() && name.starts_with(|c: char| c.is_ascii_alphabetic());
    parser.zone = could_be_zone.then(|| Zone::from_database(name)).flatten();
    if parser.zone.is_some() { rest } else { parser.expression }
}

fn shorthand(text: &str) -> Option<&'static str> {
    Some(match text.to_ascii_lowercase().as_str() {
        "minutely" => "*:*",
        "hourly" => "*:0",
        "daily" => "0:0",
        "weekly" => "Mon",
        "monthly" => "*-1",
        "quarterly" => "1,4,7,10-1",
        "semiannually" | "semi-annually" | "biannually" | "bi-annually" => "1,7-1",
        "yearly" | "annually" | "anually" => "1-1",
        _ => return None,
    })
}

/// `@1830000000` as a date and a time, in UTC.
fn spell_out(parser: &mut Parser, part: &str) -> Result<(String, String), CronError> {
    let instant =
        part.strip_prefix('@').and_then(|secs| DateTime::from_timestamp(secs.parse::<u64>().ok()?.try_into().ok()?, 0));
    let fix = "write seconds since 1970, or a shorthand without `@`, such as daily";
    let instant = instant.ok_or_else(|| parser.blame(part, format!("`{part}` is not an instant: {fix}")))?;
    parser.zone = Some(Zone::utc());
    Ok((instant.date_naive().to_string(), instant.time().to_string()))
}

/// The year, month and day, and whether the day counts from the end of the month.
fn split_date<'a>(parser: &Parser, date: &'a str) -> Result<(&'a str, &'a str, &'a str, bool), CronError> {
    let (front, day) = date
        .rsplit_once(['-', '~'])
        .ok_or_else(|| parser.blame(date, format!("`{date}` is neither a date nor a time: {FORM}")))?;
    let (year, month) = front.split_once('-').unwrap_or(("*", front));
    Ok((year, month, day, date.contains('~')))
}

fn split_time<'a>(parser: &Parser, time: &'a str) -> Result<[&'a str; 3], CronError> {
    match time.split(':').collect::<Vec<_>>()[..] {
        [hour, minute] => Ok([hour, minute, "0"]),
        [hour, minute, second] => Ok([hour, minute, second]),
        _ => Err(parser.blame(time, format!("`{time}` is neither a time nor a known zone: {FORM}"))),
    }
}

fn weekdays(_: &mut Parser, field: Field, text: &str) -> Result<u64, String> {
    let day = |name: &str| {
        let in_full = || WEEKDAY_NAMES.iter().find(|full| full.eq_ignore_ascii_case(name))?.get(..3);
        let fix = "write Mon to Sun, or a shorthand on its own, such as daily";
        field.named(in_full().unwrap_or(name)).ok_or_else(|| format!("`{name}` is not a weekday: {fix}"))
    };
    text.strip_suffix(',').unwrap_or(text).split(',').try_fold(0, |days, item| {
        let (start, end) = item.split_once("..").or_else(|| item.split_once('-')).unwrap_or((item, item));
        let (start, end) = (day(start)?, day(end)?);
        if start > end {
            return Err(format!("`{item}` runs backward, as the week starts on Monday: list the days instead"));
        }
        Ok(days | bits::of(start..=end))
    })
}

fn list(parser: &mut Parser, field: Field, text: &str) -> Result<u64, String> {
    Ok(ranges(field, text)?.into_iter().fold(0, |values, steps| values | parser.values_of(field, text, steps)))
}

fn years(_: &mut Parser, field: Field, text: &str) -> Result<Option<Box<[u32]>>, String> {
    Ok(if text == "*" { None } else { Some(field.sorted_values(&ranges(field, text)?)) })
}

fn ranges(field: Field, text: &str) -> Result<Vec<Steps>, String> {
    if text == "*" {
        return Ok(vec![field.whole()]);
    }
    let range = |written| match item(field, written)? {
        Item::Closed(steps) => Ok(steps),
        Item::Open { start, step } if start + step <= field.max => Ok(Steps { start, end: field.max, step }),
        Item::Open { .. } => Err(format!("`{written}` steps past {} at once: use a smaller step, or none", field.max)),
    };
    text.split(',').map(range).collect()
}

/// `~1` is the last day, and an open step runs from its start towards that day.
fn dates_from_end(_: &mut Parser, mut field: Field, text: &str) -> Result<Dates, String> {
    field.max = 28;
    let counts = text.split(',').try_fold(0, |counts, written| {
        let steps = match item(field, written)? {
            Item::Closed(steps) => steps,
            Item::Open { start, step } if start > step => Steps { start: (start - 1) % step + 1, end: start, step },
            Item::Open { .. } => {
                return Err(format!("`{written}` steps past the last day at once: use a smaller step"));
            }
        };
        Ok(counts | bits::of(steps.values()))
    })?;
    Ok(Dates { before_last: (counts >> 1) as u32, ..Dates::default() })
}

enum Item {
    /// `5`, `5..9` or `5..9/2`.
    Closed(Steps),
    /// `5/2`.
    Open { start: u32, step: u32 },
}

fn item(field: Field, written: &str) -> Result<Item, String> {
    let (range, step) = split(written, "/");
    if let ("*", Some(step)) = (range, step) {
        return Err(format!("systemd takes no step after `*`: write `{}/{step}`", field.min));
    }
    let (start, end) = split(range, "..");
    let start = field.check(value(field, start)?)?;
    let step = step.map(field::step).transpose()?;
    let Some(end) = end.map(|end| value(field, end)).transpose()? else {
        return Ok(step.map_or(Item::Closed(Steps::only(start)), |step| Item::Open { start, step }));
    };
    if end < start {
        return Err(format!("`{written}` runs backward: write two ranges, each from low to high"));
    }
    if field == SECOND && step.is_none() && end == start {
        return Err(format!("`{written}` is a range of less than a second: write `{start}`"));
    }
    // The end may be out of range as long as no step lands there.
    let step = step.unwrap_or(1);
    Ok(Item::Closed(Steps { start, end: field.check(end - (end - start) % step)?, step }))
}

fn value(field: Field, text: &str) -> Result<u32, String> {
    // Fire times are whole seconds here, and a timer is far less accurate than that by default.
    let whole = text.split_once('.').filter(|(_, fraction)| field == SECOND && number(fraction).is_some());
    match number(whole.map_or(text, |(whole, _)| whole)) {
        Some(year @ ..70) if field == YEAR => Ok(year + 2000),
        Some(year @ ..100) if field == YEAR => Ok(year + 1900),
        Some(value) => Ok(value),
        None => Err(format!("`{text}` is not a number: write {} to {}, or `*` on its own", field.min, field.max)),
    }
}

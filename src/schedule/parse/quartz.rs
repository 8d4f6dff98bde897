//! Quartz 2.3, and XXL-JOB, which carries a copy of Quartz 2.5: weekdays counted from Sunday, ranges that wrap,
//! `?` in one day field, an optional year, and no complaint about most trailing text.

use super::field::{DATE, FROM_SUNDAY, Field, HOUR, MINUTE, MONTH, SECOND, Steps, YEAR, leading, number};
use super::parser::Parser;
use crate::schedule::clock_change::ClockRule;
use crate::schedule::days::{Dates, Days, Weekdays};
use crate::schedule::pattern::Pattern;
use crate::schedule::timing::Timing;
use crate::schedule::{CronError, Dialect, bits};

pub const WEEKDAY: Field = Field::weekday(1, 7, FROM_SUNDAY);

pub fn parse(parser: &mut Parser) -> Result<Timing, CronError> {
    let fields: Vec<&str> = parser.expression.split_ascii_whitespace().collect();
    let wrong_count = || parser.wrong_field_count(fields.len(), "6 fields, seconds first, and an optional year");
    let [second, minute, hour, date, month, weekday, ref optional @ ..] = fields[..] else { return Err(wrong_count()) };
    if let [_, extra @ ..] = optional {
        if parser.dialect == Dialect::XxlJob && !extra.is_empty() {
            return Err(wrong_count());
        }
        parser.note_ignored(YEAR, &optional.join(" "), &extra.join(" "));
    }
    let pattern = Pattern {
        seconds: parser.field(SECOND, second, list)?,
        minutes: parser.field(MINUTE, minute, list)?,
        hours: parser.field(HOUR, hour, list)? as u32,
        days: Days {
            dates: parser.field(DATE, date, dates)?,
            weekdays: parser.field(WEEKDAY, weekday, weekdays)?,
            either: false,
        },
        months: parser.field(MONTH, month, list)? as u16,
        years: parser.field(YEAR, optional.first().unwrap_or(&"*"), years)?,
    };
    if (date == "?") == (weekday == "?") {
        let (blamed, fix) = match (date, weekday) {
            ("?", _) => (weekday, "put `*` in the other"),
            ("*", weekday) if weekday != "*" => (date, "put `?` in the day-of-month field"),
            _ => (weekday, "put `?` in the weekday field"),
        };
        let scheduler = parser.dialect.scheduler();
        return Err(parser.blame(blamed, format!("{scheduler} needs `?` in exactly one of the two day fields: {fix}")));
    }
    Ok(Timing::calendar(pattern, ClockRule::SecondPass))
}

/// The items of a list in upper case. Empty ones are dropped.
fn items(field: Field, text: &str) -> Result<Vec<String>, String> {
    let items: Vec<String> = text.split(',').filter(|item| !item.is_empty()).map(str::to_ascii_uppercase).collect();
    if items.is_empty() { Err(field.not_a_value(text)) } else { Ok(items) }
}

fn list(parser: &mut Parser, field: Field, text: &str) -> Result<u64, String> {
    items(field, text)?.iter().try_fold(0, |values, item| Ok(values | values_of(parser, field, text, item)?))
}

fn values_of(parser: &mut Parser, field: Field, text: &str, item: &str) -> Result<u64, String> {
    let steps = steps(parser, field, item)?;
    field.check(steps.start)?;
    // Only the upper bound of a range's end is checked, so `5-0` is accepted where values start at 1.
    field.check(steps.end.max(field.min))?;
    if steps.start <= steps.end {
        return Ok(parser.values_of(field, text, steps));
    }
    let unrolled = Steps { end: steps.end + field.cycle(), ..steps };
    Ok(bits::of(unrolled.values().map(|value| (value - field.min) % field.cycle() + field.min)))
}

/// One item, with its bounds not yet checked.
fn steps(parser: &mut Parser, field: Field, item: &str) -> Result<Steps, String> {
    let (steps, ignored) = match item.chars().next() {
        Some('*' | '/') => starred(field, item),
        Some('0'..='9') => numbered(field, item),
        _ => named(field, item),
    }?;
    // The rest of a name that is spelled out, as in MONDAY, is dropped too, but harmlessly.
    parser.note_ignored(field, item, if item.bytes().all(|byte| byte.is_ascii_alphabetic()) { "" } else { ignored });
    Ok(steps)
}

fn starred(field: Field, item: &str) -> Result<(Steps, &str), String> {
    let rest = item.strip_prefix('*').unwrap_or(item);
    let Some(step) = rest.strip_prefix('/') else { return Ok((field.whole(), rest)) };
    let step = number(step).ok_or_else(|| format!("`{item}` needs a step: write a number after `/`"))?;
    Ok((Steps { step: check_step(field, step)?.max(1), ..field.whole() }, ""))
}

fn numbered(field: Field, item: &str) -> Result<(Steps, &str), String> {
    let digits = |text| {
        let (digits, rest) = leading(text, char::is_ascii_digit);
        number(digits).map(|value| (value, rest)).ok_or_else(|| field.not_a_value(item))
    };
    let (start, rest) = digits(item)?;
    if rest.starts_with(['L', 'W', '#']) {
        return Err(format!("`{item}` does not belong here: `W` follows a day of month, `L` and `#` follow a weekday"));
    }
    let range_end = rest.strip_prefix('-').map(digits).transpose()?;
    let rest = range_end.map_or(rest, |(_, rest)| rest);
    let Some((step, rest)) = rest.strip_prefix('/').map(digits).transpose()? else {
        return Ok((Steps { start, end: range_end.map_or(start, |(end, _)| end), step: 1 }, rest));
    };
    let steps = match range_end {
        _ if step == 0 => Steps::only(start),
        Some((end, _)) => Steps { start, end, step },
        None => Steps { start, end: field.max.max(start), step: check_step(field, step)? },
    };
    Ok((steps, rest))
}

/// Three letters of a name count. A name pairs only with a name, and takes no step.
fn named(field: Field, item: &str) -> Result<(Steps, &str), String> {
    let (start, rest) = leading_name(field, item).ok_or_else(|| field.not_a_value(item))?;
    let Some(end) = rest.strip_prefix('-') else { return Ok((Steps::only(start), rest)) };
    let (end, rest) =
        leading_name(field, end).ok_or_else(|| format!("`{item}` does not end in a name: write names at both ends"))?;
    Ok((Steps { start, end, step: 1 }, rest))
}

fn leading_name(field: Field, text: &str) -> Option<(u32, &str)> {
    let (name, rest) = text.split_at_checked(3)?;
    Some((field.named(name)?, rest))
}

fn check_step(field: Field, step: u32) -> Result<u32, String> {
    if step <= field.max || field == YEAR {
        return Ok(step);
    }
    Err(format!("a step of {step} is too large: write at most {}, or step the next larger field", field.max))
}

fn dates(parser: &mut Parser, field: Field, text: &str) -> Result<Dates, String> {
    let items = items(field, if text == "?" { "*" } else { text })?;
    let takes_lists = parser.dialect == Dialect::XxlJob;
    if !takes_lists && text.contains(',') && text.contains(['L', 'l']) {
        return Err("Quartz takes no `L` in a list: give the last day a trigger of its own".to_owned());
    }
    let mut dates = Dates::default();
    for item in &items {
        let (day, is_near) = item.strip_suffix('W').map_or((item.as_str(), false), |day| (day, true));
        if let Some(distance) = day.strip_prefix('L') {
            let distance = if distance.is_empty() { Some(0) } else { distance.strip_prefix('-').and_then(number) };
            let distance = distance.filter(|&days| days <= 30);
            let distance = distance.ok_or_else(|| format!("`{item}` is not a day: write L, LW, or L-1 to L-30"))?;
            *(if is_near { &mut dates.near_before_last } else { &mut dates.before_last }) |= 1 << distance;
        } else if is_near && let Some(day) = number(day) {
            dates.near_numbered |= 1 << field.check(day)?;
        } else {
            dates.numbered |= values_of(parser, field, text, item)? as u32;
        }
    }
    if !takes_lists && dates.near_numbered != 0 && items.len() > 1 {
        let first = (dates.numbered | dates.near_numbered).trailing_zeros();
        parser.note(field, format!("Quartz reads `{text}` as `{first}W` alone: give each day a trigger of its own"));
        return Ok(Dates { near_numbered: bits::one(first) as u32, ..Dates::default() });
    }
    Ok(dates)
}

pub fn weekdays(parser: &mut Parser, field: Field, text: &str) -> Result<Weekdays, String> {
    let items = items(field, if text == "?" { "*" } else { text })?;
    if (text.contains(',') && text.contains(['L', 'l'])) || text.matches('#').count() > 1 {
        return Err("`L` and `#` work on one weekday only: give each a trigger of its own".to_owned());
    }
    // Bit 1 is Sunday until the end, where the set is shifted down.
    let (mut days, mut nth) = (0, None);
    for item in &items {
        if item == "L" {
            parser.note(field, "`L` alone means every Saturday: for the last Saturday of the month write SATL");
            days |= bits::one(7);
        } else if let Some(day) = item.strip_suffix('L') {
            return Ok(Weekdays { last: 1 << (field.value(day)? - 1), ..Weekdays::default() });
        } else if let Some((day, week)) = item.split_once('#') {
            let week = number(week).filter(|week| (1..=5).contains(week));
            nth = Some(week.ok_or_else(|| format!("`{item}` needs a week: write 1 to 5 after `#`"))?);
            // The day before `#` goes unchecked, and 0 comes out as the day before Sunday.
            days |= bits::one(if number(day) == Some(0) { 7 } else { field.value(day)? });
        } else {
            days |= values_of(parser, field, text, item)?;
        }
    }
    let Some(nth) = nth else { return Ok(Weekdays::every(days >> 1)) };
    if items.len() > 1 {
        parser.note(field, format!("with `#`, only the earliest weekday in `{text}` counts: split the trigger"));
    }
    let earliest = Weekdays::set(bits::of(bits::members(days >> 1).take(1)));
    Ok(Weekdays { nth: [1, 2, 3, 4, 5].map(|week| if week == nth { earliest } else { 0 }), ..Weekdays::default() })
}

/// Any number is accepted as a year. One that is out of range just never comes.
fn years(parser: &mut Parser, field: Field, text: &str) -> Result<Option<Box<[u32]>>, String> {
    if text == "*" {
        return Ok(None);
    }
    let mut ranges = Vec::new();
    for item in items(field, text)? {
        let range = steps(parser, field, &item)?;
        if range.start > range.end {
            return Err(format!("`{item}` runs backward: put the earlier year first"));
        }
        if range.end < field.min || range.start > field.max {
            parser.note(field, format!("`{item}` matches nothing: write {} to {}", field.min, field.max));
        }
        ranges.push(range);
    }
    Ok(Some(field.sorted_values(&ranges)))
}

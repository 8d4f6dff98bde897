//! Spring's `CronExpression`: six fields, weekdays counted from Monday, and both day fields must match.

use super::field::{self, DATE, FROM_MONDAY, Field, HOUR, MINUTE, MONTH, SECOND, Steps, number, split, without_plus};
use super::parser::Parser;
use crate::schedule::clock_change::ClockRule;
use crate::schedule::days::{Dates, Days, Weekdays};
use crate::schedule::pattern::Pattern;
use crate::schedule::timing::Timing;
use crate::schedule::{CronError, bits};

pub const WEEKDAY: Field = Field::weekday(1, 7, FROM_MONDAY);

pub fn parse(parser: &mut Parser) -> Result<Timing, CronError> {
    // Only a space separates fields, though a tab beside one is trimmed away.
    let fields: Vec<&str> = parser.expression.split(' ').map(str::trim_ascii).filter(|text| !text.is_empty()).collect();
    if let Some(joined) = fields.iter().find(|text| text.contains('\t')) {
        return Err(parser.blame(joined, "Spring does not split fields at a tab: use spaces"));
    }
    let [second, minute, hour, date, month, weekday] = match fields[..] {
        ["-"] => return Ok(Timing::Disabled),
        [name] if name.starts_with('@') => {
            let [minute, hour, date, month, weekday] = parser.expand_macro(name, &name.to_ascii_lowercase())?;
            ["0", minute, hour, date, month, weekday]
        }
        [_, _, _, _, _, _, year] => {
            return Err(parser.blame(year, "Spring has no year field: remove it, or set the dialect to quartz"));
        }
        _ => fields[..].try_into().map_err(|_| parser.wrong_field_count(fields.len(), "6 fields, seconds first"))?,
    };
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
        years: None,
    };
    Ok(Timing::calendar(pattern, ClockRule::FollowClock))
}

fn list(parser: &mut Parser, field: Field, text: &str) -> Result<u64, String> {
    text.split(',').try_fold(0, |values, item| Ok(values | parser.values_of(field, text, steps(field, item)?)))
}

fn steps(field: Field, item: &str) -> Result<Steps, String> {
    let (range, step) = split(item, "/");
    let (start, end) = match split(range, "-") {
        ("*", None) => (field.min, field.max),
        (start, None) if step.is_some() => (value(field, start)?, field.max),
        (only, None) => return value(field, only).map(Steps::only),
        (start, Some(end)) => match value(field, start)? {
            // A range that starts on Sunday starts the week, which is why `7-7` is every day.
            7 if field == WEEKDAY => (0, value(field, end)?),
            start => (start, value(field, end)?),
        },
    };
    field.forward(item, Steps { start, end, step: step.map(without_plus).map_or(Ok(1), field::step)? })
}

fn value(field: Field, text: &str) -> Result<u32, String> {
    let text = without_plus(text);
    if field == WEEKDAY && number(text) == Some(0) { Ok(0) } else { field.value(text) }
}

fn dates(parser: &mut Parser, field: Field, text: &str) -> Result<Dates, String> {
    let text = if text == "?" { "*" } else { text };
    let mut dates = Dates { loses_final_sunday: true, ..Dates::default() };
    for item in text.split(',') {
        if item == "L" {
            dates.before_last |= 1;
        } else if item == "LW" {
            dates.near_before_last |= 1;
        } else if let Some(distance) = item.strip_prefix("L-") {
            let distance = number(distance).filter(|&days| days > 0);
            let distance = distance.ok_or_else(|| format!("`{item}` needs a number of days: write L-1 to L-30"))?;
            if distance > 30 {
                parser.note(field, format!("`{item}` is before the start of every month: write L-1 to L-30"));
            }
            dates.before_last |= bits::one(distance) as u32;
        } else if let Some(day) = item.strip_suffix('W') {
            dates.near_numbered |= 1 << value(field, day)?;
        } else {
            dates.numbered |= parser.values_of(field, text, steps(field, item)?) as u32;
        }
    }
    Ok(dates)
}

pub fn weekdays(parser: &mut Parser, field: Field, text: &str) -> Result<Weekdays, String> {
    let text = if text == "?" { "*" } else { text };
    let day = |text| value(field, text).map(|day| Weekdays::set(bits::one(day)));
    let mut weekdays = Weekdays::default();
    for item in text.split(',') {
        if let Some(name) = item.strip_suffix(['L', 'l']) {
            weekdays.last |= day(name)?;
        } else if let Some((name, nth)) = item.split_once('#') {
            let day = day(name)?;
            let index = number(without_plus(nth)).and_then(|nth| nth.checked_sub(1));
            let index = index.ok_or_else(|| format!("`{item}` needs a week: write 1 to 5 after `#`"))?;
            match weekdays.nth.get_mut(index as usize) {
                Some(week) => *week |= day,
                None => parser.note(field, format!("`{item}` matches nothing: write 1 to 5 after `#`")),
            }
        } else {
            let steps = steps(field, item)?;
            if (steps.start, steps.end, steps.step) == (0, 7, 1) && !item.starts_with('0') {
                parser.note(field, format!("Spring reads `{item}` as every day: write SUN for Sunday alone"));
            }
            weekdays.every |= Weekdays::set(parser.values_of(field, text, steps));
        }
    }
    Ok(weekdays)
}

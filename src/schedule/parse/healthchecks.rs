//! Healthchecks' cron checks: Debian's rules for days and clock changes, with `L`, `LW`, `5L`, `5#2` and `5/10` added.

use super::field::{self, DATE, Field, HOUR, MINUTE, MONTH, Steps, number, split};
use super::parser::Parser;
use super::unix;
use crate::schedule::days::{Dates, Days, Weekdays};
use crate::schedule::pattern::Pattern;
use crate::schedule::timing::Timing;
use crate::schedule::{CronError, bits};

pub fn parse(parser: &mut Parser) -> Result<Timing, CronError> {
    let fields: Vec<&str> = parser.expression.split_whitespace().collect();
    let [minute, hour, date, month, weekday] = fields[..] else {
        return Err(parser.wrong_field_count(fields.len(), "5 fields, minutes first"));
    };
    let pattern = Pattern {
        seconds: bits::one(0),
        minutes: parser.field(MINUTE, minute, list)?,
        hours: parser.field(HOUR, hour, list)? as u32,
        days: Days {
            dates: parser.field(DATE, date, dates)?,
            weekdays: parser.field(unix::WEEKDAY, weekday, weekdays)?,
            either: unix::either_day_is_enough(date, weekday),
        },
        months: parser.field(MONTH, month, list)? as u16,
        years: None,
    };
    Ok(Timing::calendar(pattern, unix::clock_rule(minute, hour)))
}

fn list(parser: &mut Parser, field: Field, text: &str) -> Result<u64, String> {
    text.split(',').try_fold(0, |values, item| Ok(values | parser.values_of(field, text, steps(field, item)?)))
}

fn steps(field: Field, item: &str) -> Result<Steps, String> {
    let (range, step) = split(item, "/");
    let (start, end) = match split(range, "-") {
        ("*", None) => (field.min, field.max),
        (start, None) if step.is_some() => (field.value(start)?, field.max),
        (only, None) => return field.value(only).map(Steps::only),
        (start, Some(end)) => (field.value(start)?, field.value(end)?),
    };
    field.forward(item, Steps { start, end, step: step.map_or(Ok(1), field::step)? })
}

fn dates(parser: &mut Parser, field: Field, text: &str) -> Result<Dates, String> {
    let mut dates = Dates::default();
    for item in text.split(',') {
        let (day, step) = split(item, "/");
        // A step after `L` or `LW` is checked, and then has no effect.
        step.map(field::step).transpose()?;
        if day.eq_ignore_ascii_case("L") {
            dates.before_last |= 1;
        } else if day.eq_ignore_ascii_case("LW") {
            dates.near_before_last |= 1;
        } else {
            dates.numbered |= parser.values_of(field, text, steps(field, item)?) as u32;
        }
    }
    Ok(dates)
}

fn weekdays(parser: &mut Parser, field: Field, text: &str) -> Result<Weekdays, String> {
    let day = |text| field.value(text).map(|day| Weekdays::set(bits::one(day)));
    let mut weekdays = Weekdays::default();
    for item in text.split(',') {
        if let Some(digits) = item.strip_suffix(['L', 'l']) {
            if number(digits).is_none() {
                return Err(format!("`{item}` needs a weekday's number before `L`: write 5L for the last Friday"));
            }
            weekdays.last |= day(digits)?;
        } else if let Some((name, nth)) = item.split_once('#') {
            let Some(week @ 1..=5) = number(nth) else {
                return Err(format!("`{item}` needs a week: write 1 to 5 after `#`"));
            };
            weekdays.nth[week as usize - 1] |= day(name)?;
        } else {
            weekdays.every |= Weekdays::set(parser.values_of(field, text, steps(field, item)?));
        }
    }
    Ok(weekdays)
}

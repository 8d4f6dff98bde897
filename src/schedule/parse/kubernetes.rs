//! Kubernetes CronJobs, which use robfig/cron: five fields, an optional zone in front, and `@every`.

use super::field::{self, DATE, FROM_SUNDAY, Field, HOUR, MINUTE, MONTH, Steps, leading, split, without_plus};
use super::parser::Parser;
use crate::schedule::clock_change::ClockRule;
use crate::schedule::days::{Dates, Days, Weekdays};
use crate::schedule::pattern::Pattern;
use crate::schedule::timing::Timing;
use crate::schedule::{CronError, Zone, bits};
use crate::time::Span;

const WEEKDAY: Field = Field::weekday(0, 6, FROM_SUNDAY);

pub fn parse(parser: &mut Parser) -> Result<Timing, CronError> {
    let text = take_zone(parser)?;
    if let Some(period) = text.strip_prefix("@every ") {
        let wrong = || parser.blame(period, format!("`{period}` is not a Go duration: use h, m and s, such as 90m"));
        return go_duration(period).map(Timing::Interval).ok_or_else(wrong);
    }
    let [minute, hour, date, month, weekday] = if text.starts_with('@') {
        parser.expand_macro(text, text)?
    } else {
        let fields: Vec<&str> = text.split_whitespace().collect();
        fields[..].try_into().map_err(|_| parser.wrong_field_count(fields.len(), "5 fields, minutes first"))?
    };
    let pattern = Pattern {
        seconds: bits::one(0),
        minutes: parser.field(MINUTE, minute, list)?,
        hours: parser.field(HOUR, hour, list)? as u32,
        days: Days {
            dates: Dates::numbered(parser.field(DATE, date, list)?),
            weekdays: Weekdays::every(parser.field(WEEKDAY, weekday, list)?),
            either: !lists_a_star(DATE, date) && !lists_a_star(WEEKDAY, weekday),
        },
        months: parser.field(MONTH, month, list)? as u16,
        years: None,
    };
    Ok(Timing::calendar(pattern, ClockRule::FollowClock))
}

pub fn strip_zone_prefix(expression: &str) -> Option<&str> {
    expression.strip_prefix("CRON_TZ=").or_else(|| expression.strip_prefix("TZ="))
}

/// The expression after its zone, if it has one.
fn take_zone<'a>(parser: &mut Parser<'a>) -> Result<&'a str, CronError> {
    let Some(rest) = strip_zone_prefix(parser.expression) else { return Ok(parser.expression) };
    let (name, rest) = split(rest, " ");
    let unknown = || parser.blame(name, format!("zone: `{name}` is not known: write an IANA name, such as Asia/Tokyo"));
    parser.zone = Some(Zone::from_database(name).ok_or_else(unknown)?);
    Ok(rest.unwrap_or_default().trim())
}

fn list(parser: &mut Parser, field: Field, text: &str) -> Result<u64, String> {
    let mut items = text.split(',').filter(|item| !item.is_empty());
    items.try_fold(0, |values, item| Ok(values | parser.values_of(field, text, steps(field, item)?)))
}

fn steps(field: Field, item: &str) -> Result<Steps, String> {
    let value = |text| field.value(without_plus(text));
    let (range, step) = split(item, "/");
    let (start, end) = match split(range, "-") {
        ("*" | "?", _) => (field.min, field.max),
        (start, None) if step.is_some() => (value(start)?, field.max),
        (only, None) => return value(only).map(Steps::only),
        (start, Some(end)) => (value(start)?, value(end)?),
    };
    field.forward(item, Steps { start, end, step: step.map(without_plus).map_or(Ok(1), field::step)? })
}

/// A step above 1 makes a star count as a restriction, unlike in cron.
fn lists_a_star(field: Field, text: &str) -> bool {
    text.split(',').any(|item| item.starts_with(['*', '?']) && steps(field, item).is_ok_and(|steps| steps.step == 1))
}

/// Reads `1h30m` or `1.5h`. The scheduler rounds down to whole seconds, and up to at least one.
fn go_duration(text: &str) -> Option<Span> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(Span::SECOND);
    }
    let mut nanos = 0.0;
    loop {
        let (count, after) = leading(rest, |c| c.is_ascii_digit() || *c == '.');
        let (unit, after) = leading(after, |c| c.is_alphabetic());
        let unit = match unit {
            "h" => 3600e9,
            "m" => 60e9,
            "s" => 1e9,
            "ms" => 1e6,
            "us" | "µs" | "μs" => 1e3,
            "ns" => 1.0,
            _ => return None,
        };
        nanos += (count.parse::<f64>().ok()? * unit).round();
        rest = after;
        if rest.is_empty() {
            let secs = if text.starts_with('-') { 0 } else { (nanos / 1e9) as i64 };
            return (nanos < i64::MAX as f64).then(|| Span::from_secs(secs.max(1)));
        }
    }
}

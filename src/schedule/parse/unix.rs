//! Debian's cron: five fields, of which the first character decides how days combine and how clock changes are met.

use super::field::{self, DATE, FROM_SUNDAY, Field, HOUR, MINUTE, MONTH, Steps, leading};
use super::parser::Parser;
use crate::schedule::clock_change::ClockRule;
use crate::schedule::days::{Dates, Days, Weekdays};
use crate::schedule::pattern::Pattern;
use crate::schedule::timing::Timing;
use crate::schedule::{CronError, bits};

pub const WEEKDAY: Field = Field::weekday(0, 7, FROM_SUNDAY);

pub fn parse(parser: &mut Parser) -> Result<Timing, CronError> {
    let fields: Vec<&str> = parser.expression.split_ascii_whitespace().collect();
    let [minute, hour, date, month, weekday] = match fields[..] {
        ["@reboot"] => return Ok(Timing::AtBoot),
        [name] if name.starts_with('@') => parser.expand_macro(name, name)?,
        [prefix, ..] if prefix.contains("TZ=") => {
            return Err(parser.blame(prefix, "cron reads no zone from the expression: set the job's timezone instead"));
        }
        _ => fields[..].try_into().map_err(|_| parser.wrong_field_count(fields.len(), "5 fields, minutes first"))?,
    };
    let pattern = Pattern {
        seconds: bits::one(0),
        minutes: parser.field(MINUTE, minute, list)?,
        hours: parser.field(HOUR, hour, list)? as u32,
        days: Days {
            dates: Dates::numbered(parser.field(DATE, date, list)?),
            weekdays: Weekdays::every(parser.field(WEEKDAY, weekday, list)?),
            either: either_day_is_enough(date, weekday),
        },
        months: parser.field(MONTH, month, list)? as u16,
        years: None,
    };
    Ok(Timing::calendar(pattern, clock_rule(minute, hour)))
}

pub fn either_day_is_enough(date: &str, weekday: &str) -> bool {
    !date.starts_with('*') && !weekday.starts_with('*')
}

pub fn clock_rule(minute: &str, hour: &str) -> ClockRule {
    if minute.starts_with('*') || hour.starts_with('*') { ClockRule::FollowClock } else { ClockRule::ExactlyOnce }
}

fn list(parser: &mut Parser, field: Field, text: &str) -> Result<u64, String> {
    if text == "?" {
        return Err("cron has no `?`: write `*`".to_owned());
    }
    let (mut values, mut rest) = (0, text);
    loop {
        let (steps, after) = item(field, rest)?;
        if steps.start > steps.end {
            let written = rest.strip_suffix(after).unwrap_or(rest);
            let fix = field.split_range(steps.start, steps.end);
            parser.note(field, format!("`{written}` runs backward, so cron matches nothing with it: {fix}"));
        }
        values |= parser.values_of(field, text, steps);
        let Some(next) = after.strip_prefix(',') else {
            // cron stops reading a field at the first character that it does not expect, such as `#`.
            parser.note_ignored(field, text, after);
            return Ok(values);
        };
        rest = next;
    }
}

/// The item that `text` starts with, and what follows it.
fn item(field: Field, text: &str) -> Result<(Steps, &str), String> {
    let word = |text| leading(text, char::is_ascii_alphanumeric);
    let (range, rest) = match (text.strip_prefix('*'), word(text)) {
        (Some(rest), _) => (field.whole(), rest),
        (None, ("", rest)) => return Err(field.not_a_value(field::split(rest, ",").0)),
        (None, (start, rest)) => {
            let start = field.value(start)?;
            if let Some((step, _)) = rest.strip_prefix('/').map(word) {
                return Err(format!("cron takes a step only after a range: write `{start}-{}/{step}`", field.max));
            }
            let Some((end, rest)) = rest.strip_prefix('-').map(word) else { return Ok((Steps::only(start), rest)) };
            (Steps { start, end: field.value(end)?, step: 1 }, rest)
        }
    };
    match rest.strip_prefix('/').map(word) {
        Some((step, rest)) => Ok((Steps { step: field::step(step)?, ..range }, rest)),
        None => Ok((range, rest)),
    }
}

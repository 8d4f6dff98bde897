//! The values, ranges and steps that fields are made of in every dialect.

use super::parser::Parser;
use crate::schedule::bits;
use crate::schedule::pattern::{FIRST_YEAR, LAST_YEAR};

const MONTH_NAMES: &[&str] = &["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
pub const FROM_SUNDAY: &[&str] = &["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];
pub const FROM_MONDAY: &[&str] = &["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"];

pub const SECOND: Field = Field::new("second", 0, 59, "minute");
pub const MINUTE: Field = Field::new("minute", 0, 59, "hour");
pub const HOUR: Field = Field::new("hour", 0, 23, "day");
pub const DATE: Field = Field::new("day-of-month", 1, 31, "month");
pub const MONTH: Field = Field { names: MONTH_NAMES, ..Field::new("month", 1, 12, "year") };
pub const YEAR: Field = Field::new("year", FIRST_YEAR, LAST_YEAR, "");

#[derive(Clone, Copy, PartialEq)]
pub struct Field {
    pub name: &'static str,
    pub min: u32,
    pub max: u32,
    /// The names of the values from `min` up.
    names: &'static [&'static str],
    /// The period at which the field starts again.
    restarts_each: &'static str,
}

impl Field {
    const fn new(name: &'static str, min: u32, max: u32, restarts_each: &'static str) -> Self {
        Self { name, min, max, names: &[], restarts_each }
    }

    /// Each dialect numbers weekdays in its own way.
    pub const fn weekday(min: u32, max: u32, names: &'static [&'static str]) -> Self {
        Self { names, ..Self::new("weekday", min, max, "week") }
    }

    /// How many values pass before the field repeats. Sunday may have two numbers, and counts once.
    pub fn cycle(self) -> u32 {
        if self.names.is_empty() { self.max - self.min + 1 } else { self.names.len() as u32 }
    }

    pub fn named(self, text: &str) -> Option<u32> {
        (self.min..).zip(self.names).find(|(_, name)| name.eq_ignore_ascii_case(text)).map(|(value, _)| value)
    }

    /// A name, or a number within range.
    pub fn value(self, text: &str) -> Result<u32, String> {
        self.check(self.named(text).or_else(|| number(text)).ok_or_else(|| self.not_a_value(text))?)
    }

    pub fn check(self, value: u32) -> Result<u32, String> {
        if (self.min..=self.max).contains(&value) {
            return Ok(value);
        }
        Err(format!("{value} is out of range: write {}", self.choices()))
    }

    pub fn not_a_value(self, text: &str) -> String {
        match text {
            "" => format!("a value is missing: write {}", self.choices()),
            _ => format!("`{text}` is not a value: write {}", self.choices()),
        }
    }

    fn choices(self) -> String {
        match self.names {
            [first, .., last] => format!("{} to {}, or {first} to {last}", self.min, self.max),
            _ => format!("{} to {}", self.min, self.max),
        }
    }

    pub fn whole(self) -> Steps {
        Steps { start: self.min, end: self.max, step: 1 }
    }

    /// The values of `ranges` that lie in this field, for the years, which do not fit a set of bits.
    pub fn sorted_values(self, ranges: &[Steps]) -> Box<[u32]> {
        self.whole().values().filter(|&value| ranges.iter().any(|range| range.has(value))).collect()
    }

    /// What to write in place of a range that wraps round.
    pub fn split_range(self, start: u32, end: u32) -> String {
        let part = |from: u32, to: u32| if from >= to { to.to_string() } else { format!("{from}-{to}") };
        format!("write `{},{}`", part(start, self.max), part(self.min, end))
    }

    pub fn forward(self, item: &str, steps: Steps) -> Result<Steps, String> {
        if steps.start <= steps.end {
            return Ok(steps);
        }
        Err(format!("`{item}` runs backward: {}", self.split_range(steps.start, steps.end)))
    }
}

/// `start-end/step`, to which every list item comes down.
#[derive(Clone, Copy)]
pub struct Steps {
    pub start: u32,
    pub end: u32,
    pub step: u32,
}

impl Steps {
    pub fn only(value: u32) -> Self {
        Self { start: value, end: value, step: 1 }
    }

    fn has(self, value: u32) -> bool {
        (self.start..=self.end).contains(&value) && (value - self.start).is_multiple_of(self.step)
    }

    pub fn values(self) -> impl Iterator<Item = u32> {
        (self.start..=self.end).step_by(self.step.max(1) as usize)
    }
}

/// Digits only, and no more than the schedulers' own integers hold.
pub fn number(text: &str) -> Option<u32> {
    if !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    text.parse::<i32>().ok().map(i32::unsigned_abs)
}

/// Java and Go both read `+5` as 5.
pub fn without_plus(text: &str) -> &str {
    text.strip_prefix('+').filter(|digits| number(digits).is_some()).unwrap_or(text)
}

pub fn step(text: &str) -> Result<u32, String> {
    number(text).filter(|&step| step > 0).ok_or_else(|| format!("`/{text}` is not a step: write 1 or more after `/`"))
}

/// Splits at the first `separator`, if there is one.
pub fn split<'a>(text: &'a str, separator: &str) -> (&'a str, Option<&'a str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

/// Splits off the leading characters that pass `test`.
pub fn leading(text: &str, test: fn(&char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !test(&c)).unwrap_or(text.len()))
}

impl Parser<'_> {
    /// The values of one item of the field `text`. Notes a step that looks like a steady rhythm and is not.
    pub(super) fn values_of(&mut self, field: Field, text: &str, steps: Steps) -> u64 {
        let Steps { start, end, step } = steps;
        let (cycle, period) = (field.cycle(), field.restarts_each);
        let spans_the_cycle = start < field.min + step && end + 1 >= field.min + cycle;
        let last = steps.values().last().unwrap_or(start);
        if step > 1 && spans_the_cycle && !text.contains(',') {
            if step > cycle || (step == cycle && field == DATE) {
                self.note(field, format!("`{text}` restarts each {period}, so it only ever matches {start}"));
            } else if field == DATE {
                let effect = format!("the gap across the end of a month is not always {step} days");
                self.note(field, format!("`{text}` restarts each month on day {start}, so {effect}"));
            } else if cycle % step != 0 {
                let gap = (start + cycle).saturating_sub(last).max(1);
                let effect = format!("the gap from {last} round to {start} is {gap}, not {step}");
                self.note(field, format!("`{text}` restarts each {period}, so {effect}"));
            }
        }
        bits::of(steps.values())
    }
}

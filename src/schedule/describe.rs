//! Schedules in plain English. Written from what matches, not from the text, so every dialect reads alike.

use super::bits;
use super::days::{Dates, Days, Weekdays};
use super::pattern::Pattern;
use crate::time::Span;

pub const WEEKDAY_NAMES: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTH_NAMES: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
/// More times of day than this are summarised.
const MAX_LISTED_TIMES: usize = 6;

pub fn interval(period: Span) -> String {
    let length = length(period);
    format!("every {}", length.strip_prefix("1 ").filter(|unit| !unit.contains(' ')).unwrap_or(&length))
}

/// Without rounding: `1 hour 30 minutes`.
pub fn length(span: Span) -> String {
    let units = [
        (Span::DAY, "day"),
        (Span::HOUR, "hour"),
        (Span::MINUTE, "minute"),
        (Span::SECOND, "second"),
        (Span::MILLISECOND, "millisecond"),
    ];
    let mut rest = span.abs().millis();
    let mut parts = Vec::new();
    for (size, unit) in units {
        let count = rest / size.millis();
        rest %= size.millis();
        if count > 0 {
            parts.push(format!("{count} {unit}{}", if count == 1 { "" } else { "s" }));
        }
    }
    if parts.is_empty() { "0 seconds".to_owned() } else { parts.join(" ") }
}

pub fn pattern(pattern: &Pattern) -> String {
    let [hours, minutes, seconds] = [pattern.hours.into(), pattern.minutes, pattern.seconds].map(values);
    let time = TimesOfDay { hours, minutes, seconds };
    let calendar = calendar(pattern);
    match (time.listed(), calendar) {
        (Some(times), Some(calendar)) => format!("{times} {calendar}"),
        (Some(times), None) => format!("{times} every day"),
        (None, Some(calendar)) => format!("{} {}", time.summary(), calendar.trim_start_matches("every day ")),
        (None, None) => time.summary(),
    }
}

struct TimesOfDay {
    hours: Vec<u32>,
    minutes: Vec<u32>,
    seconds: Vec<u32>,
}

impl TimesOfDay {
    /// `at 02:00 and 14:00`, if there are few enough.
    fn listed(&self) -> Option<String> {
        if self.hours.len() * self.minutes.len() * self.seconds.len() > MAX_LISTED_TIMES {
            return None;
        }
        let minutes = self.hours.iter().flat_map(|&hour| self.minutes.iter().map(move |&minute| (hour, minute)));
        let times = minutes.flat_map(|(hour, minute)| self.seconds.iter().map(move |&s| self.clock(hour, minute, s)));
        Some(format!("at {}", join(times, "and")))
    }

    fn clock(&self, hour: u32, minute: u32, second: u32) -> String {
        if self.seconds == [0] {
            format!("{hour:02}:{minute:02}")
        } else {
            format!("{hour:02}:{minute:02}:{second:02}")
        }
    }

    fn summary(&self) -> String {
        if let Some(hourly) = self.hourly() {
            return hourly;
        }
        let (within_hour, is_steady) = self.within_hour();
        let hour_runs = runs(&self.hours);
        match (is_steady, self.hours.len()) {
            (true, 24) => within_hour,
            (false, 24) => format!("{within_hour} of every hour"),
            (true, _) if hour_runs.len() <= 2 => {
                let last = |values: &[u32]| values.last().copied().unwrap_or_default();
                let first = |values: &[u32]| values.first().copied().unwrap_or_default();
                let stretches = hour_runs.iter().map(|hours| {
                    let from = self.clock(first(hours), first(&self.minutes), first(&self.seconds));
                    format!("from {from} to {}", self.clock(last(hours), last(&self.minutes), last(&self.seconds)))
                });
                format!("{within_hour} {}", join(stretches, "and"))
            }
            (true, _) => format!("{within_hour} during {}", numbered("hour", &self.hours)),
            (false, _) => format!("{within_hour} of {}", numbered("hour", &self.hours)),
        }
    }

    /// Once in each of some evenly spaced hours.
    fn hourly(&self) -> Option<String> {
        let (&[minute], &[second], &[first, .., last]) = (&self.minutes[..], &self.seconds[..], &self.hours[..]) else {
            return None;
        };
        let rhythm = every(spacing(&self.hours)?, "hour");
        Some(match (steady_step(&self.hours, 24), minute, second) {
            (Some(_), 0, 0) => rhythm,
            (Some(_), _, 0) => format!("{rhythm} at minute {minute}"),
            _ => format!("{rhythm} from {} to {}", self.clock(first, minute, second), self.clock(last, minute, second)),
        })
    }

    /// The minutes and seconds, and whether they keep one rhythm through the whole hour.
    fn within_hour(&self) -> (String, bool) {
        let (minutes, seconds) = (numbered("minute", &self.minutes), numbered("second", &self.seconds));
        match (steady_step(&self.seconds, 60), steady_step(&self.minutes, 60)) {
            (_, Some(step)) if self.seconds == [0] => (every(step, "minute"), true),
            (_, None) if self.seconds == [0] => (format!("at {minutes}"), false),
            (Some(step), Some(1)) => (every(step, "second"), true),
            (Some(step), _) => (format!("{} during {minutes}", every(step, "second")), false),
            (None, Some(step)) => (format!("{} at {seconds}", every(step, "minute")), true),
            (None, None) => (format!("at {seconds} of {minutes}"), false),
        }
    }
}

/// The days, months and years. `None` if that is all of them.
fn calendar(pattern: &Pattern) -> Option<String> {
    let months = values(pattern.months.into());
    let months = (months.len() < 12).then(|| ranges(&months, month_name));
    let days = match (days(&pattern.days, months.as_deref()), months) {
        (Some(days), _) => Some(format!("on {days}")),
        (None, months) => months.map(|months| format!("every day in {months}")),
    };
    let Some(years) = &pattern.years else { return days };
    let years = stepped(years, "year", |year| year.to_string());
    Some(format!("{} in {years}", days.as_deref().unwrap_or("every day")))
}

fn days(days: &Days, months: Option<&str>) -> Option<String> {
    if days.is_all() {
        return None;
    }
    let of_month = format!("of {}", months.unwrap_or("the month"));
    let dates = format!("{} {of_month}", dates(days.dates));
    let weekdays_in_months = || match (weekdays(days.weekdays), months) {
        (weekdays, _) if days.weekdays.every == 0 => format!("{weekdays} {of_month}"),
        (weekdays, Some(months)) => format!("{weekdays} in {months}"),
        (weekdays, None) => weekdays,
    };
    Some(match days.either {
        true if days.weekdays == Weekdays::default() => dates,
        true if days.dates == Dates::default() => weekdays_in_months(),
        true => format!("{dates} and also on {}", weekdays_in_months()),
        false if days.weekdays.is_all() => dates,
        false if days.dates.is_all() => weekdays_in_months(),
        false => format!("{dates} if it is {}", join(weekday_items(days.weekdays), "or")),
    })
}

fn dates(dates: Dates) -> String {
    let from_end = |distance| match distance {
        0 => "last".to_owned(),
        _ => format!("{}-last", ordinal(distance + 1)),
    };
    let mut parts = Vec::new();
    let numbered = values(dates.numbered.into());
    if !numbered.is_empty() {
        let days = stepped(&numbered, "day", |day| format!("the {}", ordinal(day)));
        parts.push(days.replace(", the", ",").replace("and the", "and"));
    }
    match values(dates.before_last.into())[..] {
        [] => {}
        [distance] => parts.push(format!("the {} day", from_end(distance))),
        ref all @ [0, .., furthest] if spacing(all) == Some(1) => parts.push(format!("the last {} days", furthest + 1)),
        ref some => parts.push(format!("the {} days", ranges(some, from_end))),
    }
    parts.extend(bits::members(dates.near_numbered).map(|day| format!("the weekday nearest the {}", ordinal(day))));
    parts.extend(bits::members(dates.near_before_last).map(|distance| match distance {
        0 => "the last weekday".to_owned(),
        _ => format!("the weekday nearest the {} day", from_end(distance)),
    }));
    join(parts, "and")
}

pub fn weekdays(weekdays: Weekdays) -> String {
    if weekdays == Weekdays::default() { "no day".to_owned() } else { join(weekday_items(weekdays), "and") }
}

fn weekday_items(weekdays: Weekdays) -> Vec<String> {
    let name = |day: u32| WEEKDAY_NAMES[day as usize % 7].to_owned();
    // Sunday goes last, unless it opens a run such as Sunday to Thursday.
    let opens_a_run = weekdays.every & 0b100_0111 == 0b111;
    let every = u64::from(weekdays.every);
    let mut items = range_items(&values(if opens_a_run { every } else { (every | every << 7) & 0xfe }), name);
    let weeks = ["first", "second", "third", "fourth", "fifth"].into_iter().zip(weekdays.nth);
    for (week, days) in weeks.chain([("last", weekdays.last)]) {
        items.extend(bits::members(days).map(|day| format!("the {week} {}", name(day))));
    }
    items
}

pub fn month_name(month: u32) -> String {
    MONTH_NAMES[(month as usize + 11) % 12].to_owned()
}

pub fn ordinal(number: u32) -> String {
    let suffix = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{suffix}")
}

/// `a, b and c`.
pub fn join(items: impl IntoIterator<Item = String>, conjunction: &str) -> String {
    match &items.into_iter().collect::<Vec<_>>()[..] {
        [] => String::new(),
        [only] => only.clone(),
        [front @ .., last] => format!("{} {conjunction} {last}", front.join(", ")),
    }
}

fn values(set: u64) -> Vec<u32> {
    bits::members(set).collect()
}

fn every(step: u32, unit: &str) -> String {
    if step == 1 { format!("every {unit}") } else { format!("every {step} {unit}s") }
}

/// The distance between neighbours, if it is always the same.
fn spacing(values: &[u32]) -> Option<u32> {
    let mut gaps = values.windows(2).map(|pair| pair[1] - pair[0]);
    gaps.next().filter(|&first| gaps.all(|gap| gap == first))
}

/// The step of values that start at 0 and stay evenly spaced from one cycle into the next.
fn steady_step(values: &[u32], cycle: u32) -> Option<u32> {
    spacing(values).filter(|step| values.first() == Some(&0) && step * values.len() as u32 == cycle)
}

/// `minute 5`, `minutes 5 and 10 to 20`, or `minutes 0, 7, 14 and so on to 56`.
fn numbered(unit: &str, values: &[u32]) -> String {
    match values {
        [only] => format!("{unit} {only}"),
        [first, second, third, _, _, .., last] if spacing(values) > Some(1) => {
            format!("{unit}s {first}, {second}, {third} and so on to {last}")
        }
        _ => format!("{unit}s {}", ranges(values, |value| value.to_string())),
    }
}

/// Like [`ranges`], but a long even series reads `every 2nd day from the 1st to the 31st`.
fn stepped(values: &[u32], unit: &str, name: impl Fn(u32) -> String) -> String {
    match (values, spacing(values)) {
        (&[first, _, _, _, _, .., last], Some(step @ 2..)) => {
            format!("every {} {unit} from {} to {}", ordinal(step), name(first), name(last))
        }
        _ => ranges(values, name),
    }
}

fn ranges(values: &[u32], name: impl Fn(u32) -> String) -> String {
    join(range_items(values, name), "and")
}

fn range_items(values: &[u32], name: impl Fn(u32) -> String) -> Vec<String> {
    let items = runs(values).into_iter().flat_map(|run| match *run {
        [first, _, .., last] => vec![format!("{} to {}", name(first), name(last))],
        _ => run.iter().map(|&value| name(value)).collect(),
    });
    items.collect()
}

fn runs(values: &[u32]) -> Vec<&[u32]> {
    values.chunk_by(|&value, &next| value + 1 == next).collect()
}

#[cfg(test)]
mod tests {
    use crate::schedule::{Cron, Dialect, Schedule, Zone};
    use crate::time::Span;

    fn check(dialect: Dialect, cases: &[(&str, &str)]) {
        for (expression, words) in cases {
            assert_eq!(Cron::parse(expression, Some(dialect), Zone::utc()).unwrap().describe(), *words);
        }
    }

    #[test]
    fn times_of_day() {
        let cases = [
            ("0 0 2 * * *", "at 02:00 every day"),
            ("30 0 2,14 * * *", "at 02:00:30 and 14:00:30 every day"),
            ("* * * * * *", "every second"),
            ("0 */5 * * * *", "every 5 minutes"),
            ("0 */7 * * * *", "at minutes 0, 7, 14 and so on to 56 of every hour"),
            ("0 */15 9-17 * * *", "every 15 minutes from 09:00 to 17:45"),
            ("0 15 * * * *", "every hour at minute 15"),
            ("0 0 */2 * * *", "every 2 hours"),
            ("0 30 9-17 * * *", "every hour from 09:30 to 17:30"),
            ("*/10 5 1,3 * * *", "every 10 seconds during minute 5 of hours 1 and 3"),
        ];
        check(Dialect::Spring, &cases);
    }

    #[test]
    fn days_months_and_years() {
        let cases = [
            ("0 30 9 ? * 2-6", "at 09:30 on Monday to Friday"),
            ("0 0 0 ? * SAT,SUN", "at 00:00 on Saturday and Sunday"),
            ("0 0 0 L * ?", "at 00:00 on the last day of the month"),
            ("0 0 0 L-2 2 ?", "at 00:00 on the 3rd-last day of February"),
            ("0 0 0 15W * ?", "at 00:00 on the weekday nearest the 15th of the month"),
            ("0 0 0 ? 11 THU#4", "at 00:00 on the fourth Thursday of November"),
            ("0 0 0 1,15 1-3 ? 2028", "at 00:00 on the 1st and 15th of January to March in 2028"),
            ("0 0 * * 6 ?", "every hour in June"),
            ("0 0 0 30 2 ?", "never (no date and time match)"),
        ];
        check(Dialect::Quartz, &cases);
    }

    #[test]
    fn both_day_fields_read_as_the_dialect_combines_them() {
        check(Dialect::Unix, &[("0 0 13 * FRI", "at 00:00 on the 13th of the month and also on Friday")]);
        check(Dialect::Unix, &[("0 0 1-31 * FRI", "at 00:00 every day")]);
        check(Dialect::Spring, &[("0 0 0 13 * FRI", "at 00:00 on the 13th of the month if it is Friday")]);
    }

    #[test]
    fn intervals() {
        assert_eq!(Schedule::Every(Span::HOUR).describe(), "every hour");
        assert_eq!(Schedule::Every(Span::from_mins(90)).describe(), "every 1 hour 30 minutes");
        assert_eq!(Schedule::FixedDelay(Span::from_secs(30)).describe(), "30 seconds after each run ends");
    }
}

//! What a valid expression will do that its author probably does not expect.

use chrono::{Datelike, Months, NaiveDate};

use super::clock_change::ClockRule;
use super::cron::Cron;
use super::days::Days;
use super::describe::{join, month_name, ordinal};
use super::pattern::{Pattern, shape_of};
use super::timing::Timing;
use super::zone::Change;
use super::{bits, parse};
use crate::time::{Span, Timestamp};

const COMING_YEAR: Span = Span::from_days(366);

pub fn about(cron: &Cron, now: Timestamp) -> Vec<String> {
    // Parsing again is cheaper than every job keeping notes that are rarely asked for.
    let mut warnings = parse::parse(cron.expression(), cron.dialect()).map(|parsed| parsed.notes).unwrap_or_default();
    match cron.timing() {
        Timing::Interval(_) => {}
        Timing::Disabled => {
            warnings.push("`-` disables the job in Spring: it never fires, so no run is expected".into())
        }
        Timing::AtBoot => warnings.push("`@reboot` has no fire times, so a missing run cannot be noticed".into()),
        Timing::Impossible => warnings.push("it never fires: no date and time match all of its fields".into()),
        Timing::Calendar(pattern, rule) => {
            if cron.next_after(now).is_none() {
                warnings.push(match cron.latest_by(now) {
                    Some(last) => format!("it never fires again: its last time was {}", cron.zone().local(last)),
                    None => "it never fires: the clocks skip every time that matches".into(),
                });
            }
            let changes = cron.zone().changes_after(now.secs()).take_while(|c| c.at <= (now + COMING_YEAR).secs());
            warnings.extend(changes.filter_map(|change| clock_change(cron, pattern, *rule, change)));
            warnings.extend(short_months(cron, pattern, now));
            warnings.extend(both_day_fields(cron, &pattern.days, now));
        }
    }
    warnings
}

fn clock_change(cron: &Cron, pattern: &Pattern, rule: ClockRule, change: Change) -> Option<String> {
    // A job that runs round the clock and follows it keeps its rhythm, and loses nothing.
    let runs_every_hour = pattern.hours.count_ones() == 24;
    let shifts_whole_hours = (change.offset_after - change.offset_before) % 3600 == 0;
    if runs_every_hour && shifts_whole_hours && (change.is_gap() || rule == ClockRule::FollowClock) {
        return None;
    }
    let walls = change.walls();
    let matches = std::iter::successors(pattern.first_from(walls.start), |wall| pattern.first_from(wall + 1));
    let mut affected = matches.take_while(|wall| walls.contains(wall));
    let first = affected.next()?;
    let format = if pattern.seconds == bits::one(0) { "%H:%M" } else { "%H:%M:%S" };
    let show = |wall, format| Timestamp::from_secs(wall).utc().naive_utc().format(format).to_string();
    let times = match affected.last() {
        None => show(first, format),
        Some(last) => format!("{} to {}", show(first, format), show(last, format)),
    };
    let outcome = match (change.is_gap(), rule) {
        (true, ClockRule::ExactlyOnce) => format!("runs the job at {} instead", show(walls.end, format)),
        (true, _) => "does not make up for it".to_owned(),
        (false, ClockRule::FollowClock) => "runs the job both times".to_owned(),
        (false, ClockRule::SecondPass) => "runs the job only the second time".to_owned(),
        (false, ClockRule::FirstPass | ClockRule::ExactlyOnce) => "runs the job only the first time".to_owned(),
    };
    let (date, verb) = (show(first, "%Y-%m-%d"), if change.is_gap() { "skip" } else { "repeat" });
    Some(format!(
        "on {date} the clocks in {} {verb} {times}, and {} {outcome}",
        cron.zone(),
        cron.dialect().scheduler()
    ))
}

/// The 29th to the 31st, in months that lack them.
fn short_months(cron: &Cron, pattern: &Pattern, now: Timestamp) -> Option<String> {
    let dates = pattern.days.dates;
    let named = dates.numbered | dates.near_numbered;
    // A late day that continues a run or a series, as in `25-31` or `*/2`, is not one that the author counts on.
    if bits::has(named, 28) || named.count_ones() > 3 {
        return None;
    }
    let day = bits::first_from(named, 29)?;
    if dates.before_last != 0 || pattern.days.is_all() {
        return None;
    }
    let next = cron.zone().local(cron.next_after(now)?).date();
    if pattern.months == 1 << 2 && named == 1 << 29 && !pattern.days.either {
        return Some(format!("29 February comes only in leap years: the next run is on {next}"));
    }
    let this_month = cron.zone().local(now).date().with_day(1)?;
    let is_scheduled = |first: &NaiveDate| {
        let in_year = pattern.years.as_ref().is_none_or(|years| years.contains(&first.year().unsigned_abs()));
        in_year && bits::has(pattern.months, first.month())
    };
    let lacking: Vec<String> = (0..12)
        .filter_map(|ahead| this_month.checked_add_months(Months::new(ahead)))
        .filter(|first| is_scheduled(first) && shape_of(*first).length < day)
        .map(|first| format!("{} {}", month_name(first.month()), first.year()))
        .collect();
    (!lacking.is_empty())
        .then(|| format!("there is no {} in {}, so that run is left out", ordinal(day), join(lacking, "or")))
}

fn both_day_fields(cron: &Cron, days: &Days, now: Timestamp) -> Option<String> {
    let scheduler = cron.dialect().scheduler();
    if days.either && days.dates.is_all() != days.weekdays.is_all() {
        let cause = "one day field lists every day, and either is enough";
        return Some(format!("{cause}, so {scheduler} fires every day: write `*` in that field"));
    }
    if days.dates.is_all() || days.weekdays.is_all() {
        return None;
    }
    // A day's worth of fire times is skipped at a time, so that the examples are different dates.
    let next_date = |after: Timestamp| cron.next_after(after).map(|at| cron.zone().local(at).date());
    let end_of =
        |date: &NaiveDate| date.and_hms_opt(23, 59, 59).map(|end| cron.zone().resolve_near(end, Timestamp::MAX));
    let dates = std::iter::successors(next_date(now), |date| next_date(end_of(date)?));
    let examples: Vec<String> = dates.take(3).map(|date| date.format("%a %Y-%m-%d").to_string()).collect();
    let rule = if days.either { "when either matches" } else { "only when both match" };
    (!examples.is_empty()).then(|| {
        format!(
            "day of month and weekday are both set, and {scheduler} fires {rule}: next on {}",
            join(examples, "and")
        )
    })
}

#[cfg(test)]
mod tests {
    use crate::schedule::Cron;
    use crate::schedule::Dialect::{self, *};

    fn warnings(expression: &str, dialect: Dialect) -> String {
        let cron = Cron::parse(expression, Some(dialect), "America/New_York".parse().unwrap()).unwrap();
        cron.warnings("2026-01-02T00:00:00Z".parse().unwrap()).join("\n")
    }

    #[test]
    fn ordinary_schedules_get_none() {
        for expression in ["0 4 * * *", "*/5 * * * *", "0 */6 * * *", "30 9 * * 1-5", "0 0 1,15 * *", "0 0 28-31 * *"] {
            assert_eq!(warnings(expression, Unix), "", "{expression}");
        }
    }

    #[test]
    fn each_surprise_is_named_with_its_dates() {
        let cases = [
            (
                "30 2 * * *",
                Unix,
                "on 2026-03-08 the clocks in America/New_York skip 02:30, and cron runs the job at 03:00",
            ),
            ("0 30 2 * * *", Spring, "skip 02:30, and Spring does not make up for it"),
            (
                "0 30 1 * * *",
                Spring,
                "2026-11-01 the clocks in America/New_York repeat 01:30, and Spring runs the job both",
            ),
            ("0 */5 * * * ?", Quartz, "repeat 01:00 to 01:55, and Quartz runs the job only the second time"),
            ("01:30", Systemd, "only the first time"),
            ("0 0 31 * *", Unix, "no 31st in February 2026, April 2026, June 2026, September 2026 or November 2026"),
            ("0 0 29 2 *", Unix, "the next run is on 2028-02-29"),
            ("0 0 13 * FRI", Unix, "when either matches: next on Fri 2026-01-02, Fri 2026-01-09 and Tue 2026-01-13"),
            ("0 0 0 13 * FRI", Spring, "only when both match: next on Fri 2026-02-13"),
            ("0 0 1-31 * FRI", Unix, "fires every day"),
            ("*/7 * * * *", Unix, "`*/7` restarts each hour, so the gap from 56 round to 0 is 4, not 7"),
            ("*/90 * * * *", Unix, "only ever matches 0"),
            ("0 0 0 1/3 * ?", Quartz, "not always 3 days"),
            ("0 12,22-2 * * *", Unix, "`22-2` runs backward, so cron matches nothing with it"),
            ("0 9 * * 2#1", Unix, "silently ignores `#1`"),
            ("0 0 9 ? * MON-FRI/2", Quartz, "silently ignores `/2`"),
            ("0 0 30 2 *", Unix, "never fires"),
            ("2020-01-01", Systemd, "its last time was 2020-01-01 00:00:00"),
            ("-", Spring, "disables the job"),
            ("@reboot", Unix, "no fire times"),
        ];
        for (expression, dialect, words) in cases {
            let found = warnings(expression, dialect);
            assert!(found.contains(words), "{expression}: {found}");
        }
    }
}

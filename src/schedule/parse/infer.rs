//! Telling the dialect from the text, and reading weekday numbers the other way where that cannot be told.

use super::parser::{Parser, check_size};
use super::{kubernetes, quartz, spring};
use crate::schedule::days::Weekdays;
use crate::schedule::{CronError, Dialect, describe};

pub fn infer_dialect(expression: &str) -> Result<Dialect, CronError> {
    check_size(expression)?;
    let fields: Vec<&str> = expression.split_ascii_whitespace().collect();
    match fields[..] {
        // Only Kubernetes has these two forms, and only Spring has `-`.
        _ if kubernetes::strip_zone_prefix(expression).is_some() => Ok(Dialect::Kubernetes),
        ["@every", ..] => Ok(Dialect::Kubernetes),
        ["-"] => Ok(Dialect::Spring),
        [name @ "@reboot"] => {
            let message = "`@reboot` has no fire times, so no run can be missed: leave the job without a schedule";
            Err(CronError::at(expression, name, message))
        }
        [name] if name.starts_with('@') => Ok(Dialect::Unix),
        [_, _, _, _, _] => Ok(Dialect::Unix),
        [_, _, _, _, _, weekday] if depends_on_numbering(weekday) => both_readings(expression, weekday),
        [_, _, _, _, _, _] => Ok(Dialect::Spring),
        [_, _, _, _, _, _, _] => Ok(Dialect::Quartz),
        _ => Err(CronError::new(format!(
            "a cron expression has 5 fields (unix), 6 (spring) or 7 (quartz), and this has {}: \
             give each field, or set the dialect to systemd for an OnCalendar expression",
            fields.len()
        ))),
    }
}

/// The weekday field as the other numbering reads it, and a dialect that numbers that way.
pub fn other_weekdays(expression: &str, dialect: Dialect) -> Option<(Dialect, Weekdays)> {
    let mut fields = expression.split_ascii_whitespace();
    let (text, other) = match dialect {
        Dialect::Quartz | Dialect::XxlJob => (fields.nth(5)?, Dialect::Spring),
        Dialect::Spring | Dialect::Unix | Dialect::Kubernetes | Dialect::Healthchecks => {
            (fields.next_back()?, Dialect::Quartz)
        }
        Dialect::Systemd => return None,
    };
    if !depends_on_numbering(text) {
        return None;
    }
    Some((other, read_weekdays(text, other)?))
}

/// The 2 of `MON#2` is not a weekday number. `*/2` counts, because the week starts on another day.
fn depends_on_numbering(weekday: &str) -> bool {
    weekday.split(',').any(|item| {
        let days = item.split(['#', '/']).next().unwrap_or(item);
        days.contains(|c: char| c.is_ascii_digit()) || item.strip_prefix("*/").is_some_and(|step| step != "1")
    })
}

fn read_weekdays(text: &str, dialect: Dialect) -> Option<Weekdays> {
    let parser = &mut Parser::new(text, dialect);
    match dialect {
        Dialect::Quartz => quartz::weekdays(parser, quartz::WEEKDAY, text).ok(),
        _ => spring::weekdays(parser, spring::WEEKDAY, text).ok(),
    }
}

fn both_readings(expression: &str, weekday: &str) -> Result<Dialect, CronError> {
    let readings = [Dialect::Spring, Dialect::Quartz].map(|dialect| read_weekdays(weekday, dialect));
    if readings == [None, None] {
        // Wrong either way, and the parser says why.
        return Ok(Dialect::Spring);
    }
    let [spring, quartz] = readings.map(|reading| reading.map_or("not valid".to_owned(), describe::weekdays));
    let message = format!(
        "weekday field: `{weekday}` is {spring} in Spring and {quartz} in Quartz: \
         set the dialect to spring, quartz or xxl-job, or write the days by name"
    );
    Err(CronError::at(expression, weekday, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dialect_follows_from_the_fields() {
        let cases = [
            ("0 9 * * 1", Dialect::Unix),
            ("@daily", Dialect::Unix),
            ("0 0 9 ? * MON#2", Dialect::Spring),
            ("0 0 9 ? * 2 *", Dialect::Quartz),
            ("CRON_TZ=UTC 0 9 * * 1", Dialect::Kubernetes),
            ("@every 90m", Dialect::Kubernetes),
        ];
        for (expression, dialect) in cases {
            assert_eq!(infer_dialect(expression), Ok(dialect));
        }
    }

    #[test]
    fn what_cannot_be_told_or_watched_is_refused() {
        let refusal = |expression| infer_dialect(expression).unwrap_err().to_string();
        assert!(refusal("0 0 9 ? * 2-6").contains("Tuesday to Saturday in Spring and Monday to Friday in Quartz"));
        assert!(refusal("0 0 9 * * 0").contains("Sunday in Spring and not valid in Quartz"));
        assert!(refusal("@reboot").contains("no fire times"));
        assert!(refusal("Mon 09:00").contains("systemd"));
    }
}

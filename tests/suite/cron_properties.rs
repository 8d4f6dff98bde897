//! Properties of generated expressions. The seed is fixed, so a failure repeats and needs no regression file.

use chrono::{Datelike, NaiveDateTime, Timelike};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use tickwatch::schedule::{Cron, Dialect, Zone};
use tickwatch::time::{Span, Timestamp};

const DIALECTS: &[Dialect] =
    &[Dialect::Unix, Dialect::Spring, Dialect::Quartz, Dialect::XxlJob, Dialect::Kubernetes, Dialect::Systemd];
const WEEKDAYS: [&str; 7] = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
/// Gaps and folds, some at midnight and some of half an hour, and a leap day with no change at all.
const MOMENTS: &[(&str, &str)] = &[
    ("America/New_York", "2026-03-08T07:00:00Z"),
    ("America/New_York", "2026-11-01T06:00:00Z"),
    ("Africa/Cairo", "2025-04-24T22:00:00Z"),
    ("America/Santiago", "2025-04-06T03:00:00Z"),
    ("Australia/Lord_Howe", "2025-04-05T15:00:00Z"),
    ("Australia/Lord_Howe", "2025-10-04T15:30:00Z"),
    ("Asia/Kathmandu", "2028-02-29T00:00:00Z"),
];

/// A schedule as plain lists, which every dialect can write. `None` is `*`.
#[derive(Clone, Debug)]
struct Plan {
    dialect: Dialect,
    minutes: Option<Vec<u32>>,
    hours: Option<Vec<u32>>,
    dates: Option<Vec<u32>>,
    weekdays: Option<Vec<u32>>,
}

fn plans() -> impl Strategy<Value = Plan> {
    let some_of = |values: Vec<u32>, chance, most| prop::option::weighted(chance, subsequence(values, 1..=most));
    let fields = (
        select(DIALECTS),
        some_of((0..60).collect(), 0.8, 4),
        some_of(vec![0, 1, 2, 3, 12, 23], 0.7, 3),
        some_of((1..=31).collect(), 0.3, 20),
        some_of((0..7).collect(), 0.3, 5),
    );
    fields.prop_map(|(dialect, minutes, hours, dates, weekdays)| {
        let takes_both = !matches!(dialect, Dialect::Quartz | Dialect::XxlJob);
        let weekdays = weekdays.filter(|_| takes_both || dates.is_none());
        Plan { dialect, minutes, hours, dates, weekdays }
    })
}

impl Plan {
    fn cron(&self, zone: &Zone) -> Cron {
        let list = |values: &Option<Vec<u32>>, name: fn(&u32) -> String| {
            values.as_ref().map_or("*".to_owned(), |values| values.iter().map(name).collect::<Vec<_>>().join(","))
        };
        let [minutes, hours, dates] = [&self.minutes, &self.hours, &self.dates].map(|v| list(v, u32::to_string));
        let weekdays = list(&self.weekdays, |&day| WEEKDAYS[day as usize].to_owned());
        let text = match (self.dialect, &self.weekdays) {
            (Dialect::Unix | Dialect::Kubernetes, _) => format!("{minutes} {hours} {dates} * {weekdays}"),
            (Dialect::Spring, _) => format!("0 {minutes} {hours} {dates} * {weekdays}"),
            (Dialect::Systemd, None) => format!("*-*-{dates} {hours}:{minutes}"),
            (Dialect::Systemd, Some(_)) => format!("{weekdays} *-*-{dates} {hours}:{minutes}"),
            (_, None) => format!("0 {minutes} {hours} {dates} * ?"),
            (_, Some(_)) => format!("0 {minutes} {hours} ? * {weekdays}"),
        };
        Cron::parse(&text, Some(self.dialect), zone.clone()).unwrap()
    }

    fn matches(&self, wall: NaiveDateTime) -> bool {
        let has = |values: &Option<Vec<u32>>, value| values.as_ref().is_none_or(|values| values.contains(&value));
        let (date, weekday) =
            (has(&self.dates, wall.day()), has(&self.weekdays, wall.weekday().num_days_from_sunday()));
        let either = matches!(self.dialect, Dialect::Unix | Dialect::Kubernetes)
            && self.dates.is_some()
            && self.weekdays.is_some();
        let day = if either { date || weekday } else { date && weekday };
        day && has(&self.hours, wall.hour()) && has(&self.minutes, wall.minute())
    }

    /// Every fire time in two days, found by looking at the clock each minute.
    fn scan(&self, zone: &Zone, from: Timestamp) -> Vec<Timestamp> {
        let ticks: Vec<_> = (0..2 * 1440).map(|n| from + Span::MINUTE * n).map(|at| (at, zone.local(at))).collect();
        let is_fixed_time = self.dialect == Dialect::Unix && self.minutes.is_some() && self.hours.is_some();
        let minute = chrono::TimeDelta::minutes(1);
        let fires = |index: usize| {
            let wall = ticks[index].1;
            let shown_in = |others: &[(Timestamp, NaiveDateTime)]| others.iter().any(|other| other.1 == wall);
            let on_time = self.matches(wall)
                && match self.dialect {
                    Dialect::Quartz | Dialect::XxlJob => !shown_in(&ticks[index + 1..ticks.len().min(index + 61)]),
                    dialect if dialect == Dialect::Systemd || is_fixed_time => {
                        !shown_in(&ticks[index.saturating_sub(60)..index])
                    }
                    _ => true,
                };
            let since_last_tick = std::iter::successors(Some(ticks[index - 1].1 + minute), |&wall| Some(wall + minute));
            let mut skipped = since_last_tick.take_while(|&skipped| skipped < wall);
            on_time || (is_fixed_time && skipped.any(|skipped| self.matches(skipped)))
        };
        (1..ticks.len()).filter(|&index| fires(index)).map(|index| ticks[index].0).collect()
    }
}

/// Text close enough to an expression to get deep into a parser.
fn near_expressions() -> impl Strategy<Value = String> {
    let number = "([0-9]|[0-9]|[12][0-9]|31|59|60|2028|2147483647|99999999999)";
    let item = format!(r"(\*|{number}|MON|sun|FEB|L|é)((-|/|#|,|\.\.){number}){{0,2}}[LW]?");
    let field = format!(r"(\*|\*|[1-7]|[1-7]|{item})");
    let expression = |pattern: String| prop::string::string_regex(&pattern).unwrap();
    prop_oneof![
        expression(format!("(TZ=UTC )?({field} ){{4,5}}{field}")),
        expression(format!(r"({field} ){{3}}(\? {field} {field}|{field} {field} \?)( {field})?")),
        expression(format!("(Mon |Sat..Sun )?({field}-)?{field}[-~]{field} {field}:{field}( UTC)?")),
        expression(format!(r"@(every )?{number}\.?[hmsµ]?")),
        expression(r"[\PC\t\n]{0,30}".to_owned()),
    ]
}

fn any_time() -> impl Strategy<Value = Timestamp> {
    let millis = prop_oneof![4 => 0..4_000_000_000_000i64, 1 => any::<i64>(), 1 => select(&[i64::MIN, i64::MAX][..])];
    millis.prop_map(Timestamp::from_millis)
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn next_and_latest_agree_with_a_scan_of_every_minute(
        plan in plans(),
        (zone, moment) in select(MOMENTS),
        seconds_off in prop::collection::vec(-7200..7200i64, 8),
    ) {
        let (zone, moment): (Zone, Timestamp) = (zone.parse().unwrap(), moment.parse().unwrap());
        let (cron, from, until) = (plan.cron(&zone), moment - Span::DAY, moment + Span::DAY);
        let scanned = plan.scan(&zone, from);
        let followed = std::iter::successors(cron.next_after(from), |&at| cron.next_after(at));
        prop_assert_eq!(&followed.take_while(|&at| at < until).collect::<Vec<_>>(), &scanned);

        for by in seconds_off.into_iter().chain([-1, 0]).map(|off| moment + Span::from_secs(off)) {
            let wanted = scanned.iter().copied().rfind(|&at| at <= by);
            prop_assert_eq!(cron.latest_by(by).filter(|&at| at > from), wanted);
        }
    }
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn any_text_is_refused_in_one_line_or_gives_ordered_times(
        text in near_expressions(),
        (zone, _) in select(MOMENTS),
        now in any_time(),
    ) {
        for dialect in DIALECTS.iter().copied().map(Some).chain([None]) {
            match Cron::parse(&text, dialect, zone.parse().unwrap()) {
                Ok(cron) => check_times(&cron, now)?,
                Err(error) => {
                    prop_assert_eq!(error.to_string().lines().count(), 1);
                    prop_assert!(error.pointer().is_none_or(|pointer| pointer.lines().count() == 2));
                }
            }
        }
    }

    #[test]
    fn a_zone_that_parses_is_found_again_by_its_name(text in r"(UTC|gmt)?[-+][0-9:é]{0,8}|\PC{0,8}", now in any_time()) {
        if let Ok(zone) = text.parse::<Zone>() {
            zone.resolve_near(zone.local(now), now);
            prop_assert_eq!(zone.name().parse(), Ok(zone));
        }
    }
}

fn check_times(cron: &Cron, now: Timestamp) -> Result<(), TestCaseError> {
    prop_assert!(!cron.describe().is_empty());
    prop_assert!(cron.warnings(now).iter().all(|warning| !warning.is_empty()));
    prop_assert_ne!(cron.other_weekday_reading().map(|other| other.dialect()), Some(cron.dialect()));
    if let Some(next) = cron.next_after(now) {
        prop_assert!(next > now);
        prop_assert!(cron.interval().is_some() || cron.latest_by(next) == Some(next));
    }
    if let Some(latest) = cron.latest_by(now) {
        prop_assert!(latest <= now);
        prop_assert_eq!(cron.next_after(latest - Span::MILLISECOND), Some(latest));
        prop_assert!(cron.next_after(latest).is_none_or(|next| next > now));
    }
    Ok(())
}

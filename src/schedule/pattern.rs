//! The one matcher. It works on wall-clock time, in seconds since 1970-01-01 00:00, and knows no zone or dialect.

use chrono::{Datelike, NaiveDate};

use super::bits;
use super::days::{Days, MonthShape};

pub const DAY_SECS: i64 = 86_400;
/// The years that an expression can name.
pub const FIRST_YEAR: u32 = 1970;
pub const LAST_YEAR: u32 = 2199;
/// Where the search ends for an expression that names no year.
const HORIZON_YEAR: u32 = 9998;

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub seconds: u64,
    pub minutes: u64,
    pub hours: u32,
    pub days: Days,
    /// January is 1.
    pub months: u16,
    /// In rising order. `None` is every year.
    pub years: Option<Box<[u32]>>,
}

impl Pattern {
    /// The first match at or after `from`. Slow to give up unless [`Self::can_match`].
    pub fn first_from(&self, from: i64) -> Option<i64> {
        let today = from.div_euclid(DAY_SECS);
        let later_today = self.first_time_from(from.rem_euclid(DAY_SECS) as u32);
        let day = self.first_day_from(if later_today.is_some() { today } else { today + 1 })?;
        let time = if day == today { later_today } else { self.first_time_from(0) }?;
        Some(day * DAY_SECS + i64::from(time))
    }

    /// False for 30 February and the like. Every month comes in every shape sooner or later.
    pub fn can_match(&self) -> bool {
        let has_day = |month| possible_shapes(month).any(|shape| self.days.in_month(shape) != 0);
        self.first_time_from(0).is_some()
            && bits::members(self.months).any(has_day)
            && (self.years.is_none() || self.first_day_from(0).is_some())
    }

    fn first_time_from(&self, from: u32) -> Option<u32> {
        let (hour, minute, second) = (from / 3600, from / 60 % 60, from % 60);
        let (first_minute, first_second) = (bits::first_from(self.minutes, 0)?, bits::first_from(self.seconds, 0)?);
        if bits::has(self.hours, hour) {
            if bits::has(self.minutes, minute)
                && let Some(second) = bits::first_from(self.seconds, second)
            {
                return Some(hour * 3600 + minute * 60 + second);
            }
            if let Some(minute) = bits::first_from(self.minutes, minute + 1) {
                return Some(hour * 3600 + minute * 60 + first_second);
            }
        }
        Some(bits::first_from(self.hours, hour + 1)? * 3600 + first_minute * 60 + first_second)
    }

    /// In days since 1970-01-01.
    fn first_day_from(&self, from: i64) -> Option<i64> {
        let from = NaiveDate::from_epoch_days(from.try_into().ok()?)?;
        let from_year = u32::try_from(from.year()).ok()?;
        let mut year = self.first_year_from(from_year)?;
        loop {
            let (from_month, from_day) = if year == from_year { (from.month(), from.day()) } else { (1, 1) };
            for month in bits::members(self.months >> from_month << from_month) {
                let first = NaiveDate::from_ymd_opt(year as i32, month, 1)?;
                let days = self.days.in_month(shape_of(first));
                if let Some(day) = bits::first_from(days, if month == from_month { from_day } else { 1 }) {
                    return Some(i64::from(first.to_epoch_days()) + i64::from(day) - 1);
                }
            }
            year = self.first_year_from(year + 1)?;
        }
    }

    fn first_year_from(&self, from: u32) -> Option<u32> {
        match &self.years {
            Some(years) => years.get(years.partition_point(|&year| year < from)).copied(),
            None => (from <= HORIZON_YEAR).then_some(from),
        }
    }
}

pub fn shape_of(first: NaiveDate) -> MonthShape {
    MonthShape { length: first.num_days_in_month().into(), starts_on: first.weekday().num_days_from_sunday() }
}

fn possible_shapes(month: u32) -> impl Iterator<Item = MonthShape> {
    let lengths = match month {
        2 => 28..=29,
        4 | 6 | 9 | 11 => 30..=30,
        _ => 31..=31,
    };
    lengths.flat_map(|length| (0..7).map(move |starts_on| MonthShape { length, starts_on }))
}

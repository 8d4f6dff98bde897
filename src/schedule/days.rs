//! Which days of a month match. A whole month is answered at once, as a set of day numbers.

use super::bits;

const SUNDAY: u32 = 0;
const SATURDAY: u32 = 6;
const WHOLE_WEEK: u8 = 0x7f;

/// All that matching needs to know of a month.
#[derive(Clone, Copy)]
pub struct MonthShape {
    pub length: u32,
    /// The weekday of the 1st. Sunday is 0.
    pub starts_on: u32,
}

impl MonthShape {
    fn weekday(self, day: u32) -> u32 {
        (self.starts_on + day + 6) % 7
    }

    fn days(self) -> u32 {
        (u32::MAX >> (32 - self.length)) << 1
    }

    /// Turns distances from the last day into day numbers.
    fn counted_back(self, distances: u32) -> u32 {
        distances.reverse_bits() >> (31 - self.length)
    }
}

/// The day-of-month field.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Dates {
    pub numbered: u32,
    /// `L` is 0 and `L-3` is 3.
    pub before_last: u32,
    /// `15W`: Monday to Friday, whichever is nearest in the same month.
    pub near_numbered: u32,
    /// `LW` and `L-3W`.
    pub near_before_last: u32,
    /// Spring moves a `30W` that ends its month on a Sunday into the next month, and so loses it.
    pub loses_final_sunday: bool,
}

impl Dates {
    pub fn numbered(days: u64) -> Self {
        Self { numbered: days as u32, ..Self::default() }
    }

    pub fn is_all(self) -> bool {
        self.numbered | 1 == u32::MAX
    }

    pub fn in_month(self, month: MonthShape) -> u32 {
        let mut near_numbered = self.near_numbered;
        if self.loses_final_sunday && month.weekday(month.length) == SUNDAY {
            near_numbered &= !(1 << month.length);
        }
        let targets = (near_numbered | month.counted_back(self.near_before_last)) & month.days();
        let nearest = bits::of(bits::members(targets).map(|day| match month.weekday(day) {
            SATURDAY if day == 1 => 3,
            SATURDAY => day - 1,
            SUNDAY if day == month.length => day - 2,
            SUNDAY => day + 1,
            _ => day,
        }));
        (self.numbered | month.counted_back(self.before_last) | nearest as u32) & month.days()
    }
}

/// The weekday field, as sets of weekdays with Sunday as 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Weekdays {
    pub every: u8,
    /// `FRI#2` is in `nth[1]`.
    pub nth: [u8; 5],
    /// `FRIL`.
    pub last: u8,
}

impl Weekdays {
    /// Takes both 0 and 7 as Sunday.
    pub fn set(weekdays: u64) -> u8 {
        (weekdays | weekdays >> 7) as u8 & WHOLE_WEEK
    }

    pub fn every(weekdays: u64) -> Self {
        Self { every: Self::set(weekdays), ..Self::default() }
    }

    pub fn is_all(self) -> bool {
        self.every == WHOLE_WEEK
    }

    fn in_month(self, month: MonthShape) -> u32 {
        let week_from = |day: u32, weekdays: u8| {
            let two_weeks = u32::from(weekdays) | u32::from(weekdays) << 7;
            (two_weeks >> month.weekday(day) & u32::from(WHOLE_WEEK)) << day
        };
        let weeks = [1, 8, 15, 22, 29].into_iter().zip(self.nth).map(|(day, nth)| week_from(day, nth | self.every));
        weeks.fold(week_from(month.length - 6, self.last), |days, week| days | week) & month.days()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Days {
    pub dates: Dates,
    pub weekdays: Weekdays,
    /// One matching field is enough. Otherwise both must match.
    pub either: bool,
}

impl Days {
    pub fn in_month(&self, month: MonthShape) -> u32 {
        let (dates, weekdays) = (self.dates.in_month(month), self.weekdays.in_month(month));
        if self.either { dates | weekdays } else { dates & weekdays }
    }

    pub fn is_all(&self) -> bool {
        let (dates, weekdays) = (self.dates.is_all(), self.weekdays.is_all());
        if self.either { dates || weekdays } else { dates && weekdays }
    }
}

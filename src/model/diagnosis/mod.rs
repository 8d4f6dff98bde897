//! An alert in words: what happened, on what evidence, and the usual fix.

mod english;

use std::fmt::Display;

use chrono::{NaiveDateTime, Timelike};

use super::Alert;

#[derive(Clone, Debug, PartialEq)]
pub struct Diagnosis {
    /// What happened, with the evidence.
    pub facts: String,
    /// The likely cause and the usual fix.
    pub advice: String,
}

impl Alert {
    pub fn diagnosis(&self) -> Diagnosis {
        english::diagnose(self)
    }

    pub fn summary(&self) -> String {
        let Diagnosis { facts, advice } = self.diagnosis();
        format!("{facts} {advice}")
    }
}

/// `02:00`, with seconds only if there are any.
pub fn clock_face(time: NaiveDateTime) -> impl Display {
    time.format(if time.second() == 0 { "%H:%M" } else { "%H:%M:%S" })
}

/// `UTC`, `UTC+8` or `UTC-3:30`.
fn offset_name(seconds: i32) -> String {
    let (sign, minutes) = (if seconds < 0 { '-' } else { '+' }, seconds.abs() / 60);
    match (minutes / 60, minutes % 60) {
        (0, 0) => "UTC".into(),
        (hours, 0) => format!("UTC{sign}{hours}"),
        (hours, minutes) => format!("UTC{sign}{hours}:{minutes:02}"),
    }
}

/// How many names a sentence lists before it counts the rest.
const LISTED: usize = 8;

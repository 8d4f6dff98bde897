//! The shapes in which the API, the webhook and the command line show things. They change only by addition.

mod alert;
mod job;
mod run;
mod silence;

pub use alert::AlertView;
pub use job::{JobState, JobView, ScheduleView};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
pub use run::RunView;
pub use silence::SilenceView;

use crate::model::Alert;

/// A name as one segment of a URL path.
pub fn segment(name: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    utf8_percent_encode(name, ESCAPED).to_string()
}

/// The page to open on hearing of an alert.
pub fn job_link(base: &str, alert: &Alert) -> String {
    match &alert.subject.job {
        Some(job) => format!("{base}/jobs/{}", segment(job)),
        None => format!("{base}/alerts/{}", alert.id),
    }
}

//! Links to the pages.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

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

//! What a format is given, and what it gives back.

use std::path::Path;

use crate::model::{Event, JobEvent, Stated};
use crate::time::Timestamp;

/// Whole lines of one stream.
pub struct Lines<'a> {
    pub stream: &'a Path,
    /// None, when the stream has gone quiet, lets go of what is held.
    pub bytes: &'a [u8],
    /// The number of the first.
    pub first: usize,
    /// A time without a year is the latest that is not over a day after this.
    pub now: Timestamp,
}

/// One line, out of its container's frame.
pub struct Line<'a> {
    pub number: usize,
    pub text: &'a str,
    /// When the container's runtime saw it.
    pub framed_at: Option<Stated>,
}

/// An event, or why a line that should have been one is not.
pub struct ParsedEvent {
    pub line: usize,
    pub event: Result<Event, String>,
}

impl ParsedEvent {
    pub(super) fn of(line: usize, event: Result<JobEvent, String>) -> Self {
        Self { line, event: event.map(Event::Job) }
    }
}

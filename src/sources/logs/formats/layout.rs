//! Finds the message and the thread in a logger's line, plain or JSON.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::header;
use super::object::Object;
use crate::config::logs::{Format, Log};
use crate::model::Name;

/// Where ECS, Logstash, GELF, Log4j and most other layouts keep each thing.
const USUAL_FIELDS: [(&str, &[&str]); 6] = [
    ("time", &["@timestamp", "timestamp", "time", "ts", "at", "timeMillis", "instant.epochSecond"]),
    ("message", &["formattedMessage", "message", "msg", "short_message"]),
    (
        "thread",
        &[
            "thread_name",
            "process.thread.name",
            "thread",
            "threadName",
            "_process_thread_name",
            "_thread_name",
            "_thread",
        ],
    ),
    (
        "stack_trace",
        &[
            "stack_trace",
            "error.stack_trace",
            "exception",
            "exception.stacktrace",
            "thrown.extendedStackTrace",
            "_error_stack_trace",
            "full_message",
            "throwable.message",
            "thrown.message",
        ],
    ),
    ("job", &["job"]),
    ("run_id", &["run_id"]),
];
/// Taken by their own names too, from a log that has a field for the event.
const EVENT_FIELDS: [&str; 5] = ["event", "host", "status", "duration_ms", "exit_code"];

pub struct Layout {
    format: Format,
    /// For each capture name, the fields that may hold it.
    fields: BTreeMap<Name, Vec<Name>>,
}

pub struct Record<'a> {
    /// The message.
    pub text: Cow<'a, str>,
    /// The whole of a plain line that has a header.
    line: &'a str,
    pub object: Option<Object<'a>>,
}

impl<'a> Record<'a> {
    /// What patterns are tried on, in order. Where a plain line's message begins is a guess, so there are two.
    pub fn readings(&self) -> impl Iterator<Item = &str> {
        let second = std::iter::once_with(|| header::split_after_parts(self.line).1);
        let others = second.filter(|text| *text != self.line).chain([self.line]);
        std::iter::once(&*self.text).chain(others.filter(|text| !text.is_empty() && *text != self.text))
    }

    fn thread(&self) -> Option<&'a str> {
        header::thread(header::split_after_parts(self.line).0)
            .or_else(|| header::thread(header::split_at_separator(self.line)?.0))
    }
}

impl Layout {
    pub fn new(log: &Log) -> Self {
        let usual = USUAL_FIELDS.map(|(name, paths)| (name.into(), paths.iter().map(|path| (*path).into()).collect()));
        let by_event = log.format == Format::Json && log.start.is_empty() && log.end.is_empty();
        let event_fields: &[&str] = if by_event { &EVENT_FIELDS } else { &[] };
        let own_names = event_fields.iter().map(|&name| (name.into(), vec![name.into()]));
        let mapped = log.fields.iter().map(|(name, path)| (name.clone(), vec![path.clone()]));
        Self { format: log.format, fields: usual.into_iter().chain(own_names).chain(mapped).collect() }
    }

    pub fn record<'a>(&self, line: &'a str) -> Record<'a> {
        if let Some(object) = (self.format != Format::Pattern).then(|| Object::parse(line)).flatten() {
            let text = self.field(&object, if self.fields.contains_key("event") { "event" } else { "message" });
            return Record { text: text.unwrap_or_default(), line: "", object: Some(object) };
        }
        if !matches!(self.format, Format::Spring | Format::Quartz) {
            return Record { text: line.into(), line: "", object: None };
        }
        let (_, text) = header::split_at_separator(line).unwrap_or_else(|| header::split_after_parts(line));
        Record { text: text.into(), line, object: None }
    }

    fn field<'a>(&self, object: &Object<'a>, name: &str) -> Option<Cow<'a, str>> {
        self.fields.get(name)?.iter().find_map(|path| object.get(path))
    }

    /// What the layout gives, by capture name.
    pub fn values<'a>(&'a self, record: &Record<'a>) -> BTreeMap<&'a str, Cow<'a, str>> {
        match &record.object {
            Some(object) => self.fields.keys().filter_map(|name| Some((&**name, self.field(object, name)?))).collect(),
            None => record.thread().map(|thread| ("thread", thread.into())).into_iter().collect(),
        }
    }
}

//! Finds the message and the thread in a logger's line, plain or JSON.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::object::Object;
use crate::config::logs::{Format, Log};
use crate::model::Name;

/// Where ECS, Logstash and most other layouts keep each thing.
const USUAL_FIELDS: [(&str, &[&str]); 6] = [
    ("time", &["@timestamp", "timestamp", "time", "ts", "at"]),
    ("message", &["message", "msg"]),
    ("thread", &["thread_name", "process.thread.name", "thread"]),
    ("stack_trace", &["stack_trace", "error.stack_trace", "exception"]),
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
    /// What patterns are tried on, before the whole of a plain line.
    pub text: Cow<'a, str>,
    /// What comes before the message in a plain line.
    pub header: &'a str,
    pub object: Option<Object<'a>>,
}

impl Layout {
    pub fn new(log: &Log) -> Self {
        let usual = USUAL_FIELDS.map(|(name, paths)| (name.into(), paths.iter().map(|path| (*path).into()).collect()));
        let by_event = log.format == Format::Json && log.start.is_empty() && log.end.is_empty();
        let own_names = EVENT_FIELDS.into_iter().filter(|_| by_event).map(|name| (name.into(), vec![name.into()]));
        let mapped = log.fields.iter().map(|(name, path)| (name.clone(), vec![path.clone()]));
        Self { format: log.format, fields: usual.into_iter().chain(own_names).chain(mapped).collect() }
    }

    pub fn record<'a>(&self, line: &'a str) -> Record<'a> {
        if let Some(object) = (self.format != Format::Pattern).then(|| Object::parse(line)).flatten() {
            let text = self.field(&object, if self.fields.contains_key("event") { "event" } else { "message" });
            return Record { text: text.unwrap_or_default(), header: "", object: Some(object) };
        }
        let parts = matches!(self.format, Format::Spring | Format::Quartz).then(|| {
            let separator = memchr::memchr2_iter(b':', b'-', line.as_bytes())
                .find(|at| *at > 0 && matches!(line.as_bytes().get(at - 1..at + 2), Some([b' ', _, b' '])));
            separator.map(|at| (&line[..at], &line[at + 2..]))
        });
        let (header, text) = parts.flatten().unwrap_or(("", line));
        Record { text: text.into(), header, object: None }
    }

    fn field<'a>(&self, object: &Object<'a>, name: &str) -> Option<Cow<'a, str>> {
        self.fields.get(name)?.iter().find_map(|path| object.get(path))
    }

    /// What the layout gives, by capture name.
    pub fn values<'a>(&'a self, record: &Record<'a>) -> BTreeMap<&'a str, Cow<'a, str>> {
        match &record.object {
            Some(object) => self.fields.keys().filter_map(|name| Some((&**name, self.field(object, name)?))).collect(),
            None => thread(record.header).map(|thread| ("thread", thread.into())).into_iter().collect(),
        }
    }
}

/// The last bracket that is not a trace id or a level. Spring Boot puts the application and its group before it.
fn thread(header: &str) -> Option<&str> {
    let is_trace = |text: &str| {
        let id = text.rsplit(',').next().unwrap_or(text);
        id.is_empty() || (id.len() >= 16 && id.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-'))
    };
    let is_level = |text: &str| matches!(text, "TRACE" | "DEBUG" | "INFO" | "WARN" | "ERROR");
    let brackets = header.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0.trim()));
    brackets.filter(|text| !is_trace(text) && !is_level(text)).last()
}

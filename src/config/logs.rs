//! The `logs` section.

use std::collections::BTreeMap;
use std::path::Path;

use encoding_rs::Encoding;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::Name;
use crate::schedule::Zone;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, strum::Display, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    /// tickwatch's own events, as JSON Lines.
    #[default]
    Events,
    /// Any text, read by `start`, `end` and `error`.
    Pattern,
    /// A structured log, read by `fields`.
    Json,
    /// The syslog or journal lines of Debian's cron, cronie or BusyBox's crond.
    Cron,
    /// `journalctl -o json`.
    Systemd,
    /// A Spring application's log, plain or JSON.
    Spring,
    /// Quartz's history plugins.
    Quartz,
}

impl Format {
    /// What to look at when no line matches.
    pub fn deciding_settings(self) -> &'static str {
        match self {
            Self::Events | Self::Quartz => "`path` and `format`",
            Self::Pattern | Self::Spring => "`format` and patterns",
            Self::Json => "`format` and `fields`",
            Self::Cron => "`format`, and the jobs' `command`, `user` and `hosts`",
            Self::Systemd => "`format`, and the jobs' `unit` and `hosts`",
        }
    }
}

/// A regular expression.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Regex::new(&text).map(Self).map_err(|cause| cause.to_string())
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Log {
    pub name: Name,
    /// A file or a glob, relative to the config file. `-` is standard input.
    pub path: String,
    #[serde(default)]
    pub format: Format,
    /// Such as `gbk`. UTF-8 if left out.
    pub encoding: Option<String>,
    /// The zone of times that have no offset.
    pub timezone: Option<Zone>,
    /// The host, for lines that name none.
    pub host: Option<Name>,
    /// The job, for lines that name none.
    pub job: Option<Name>,
    /// How times are written, in strftime form.
    pub timestamp: Option<String>,
    /// A run began.
    #[serde(default)]
    pub start: Vec<Pattern>,
    /// A run ended.
    #[serde(default)]
    pub end: Vec<Pattern>,
    /// A run failed.
    #[serde(default)]
    pub error: Vec<Pattern>,
    /// A run logged an error and carried on.
    #[serde(default)]
    pub logged_error: Vec<Pattern>,
    /// For each capture name, the field of a JSON line that holds it.
    #[serde(default)]
    pub fields: BTreeMap<Name, Name>,
    /// Whether commands and units that no job names become jobs. If left out, only while no job names any.
    pub discover: Option<bool>,
    /// An earlier log has the same format.
    #[serde(skip)]
    pub repeats_format: bool,
}

type Fault = (&'static str, String);

impl Log {
    pub fn is_stdin(&self) -> bool {
        self.path == "-"
    }

    pub fn decoder(&self) -> Option<&'static Encoding> {
        let label = self.encoding.as_deref().unwrap_or("utf-8");
        Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.is_ascii_compatible())
    }

    /// Also makes the path relative to the working folder. An error gives the key at fault.
    pub(super) fn check(&mut self, folder: &Path) -> Result<(), Fault> {
        if !self.is_stdin() {
            self.path = super::disk::glob_in(folder, &self.path).map_err(|problem| ("path", problem))?;
        }
        if self.decoder().is_none() {
            return Err(("encoding", "cannot be read: give one such as utf-8, gbk, big5, shift_jis or latin1".into()));
        }
        let is_strftime = |it: &String| it.contains('%') && chrono::format::StrftimeItems::new(it).parse().is_ok();
        if !self.timestamp.iter().all(is_strftime) {
            return Err(("timestamp", "must be in strftime form, such as \"%d/%m/%Y %H:%M:%S%.f\"".into()));
        }
        let takes_patterns = matches!(self.format, Format::Pattern | Format::Json | Format::Spring);
        let has_patterns = [&self.start, &self.end, &self.error, &self.logged_error].iter().any(|it| !it.is_empty());
        let names_job = |it: &Pattern| it.0.capture_names().flatten().any(|name| name == "job");
        let opening = if self.start.is_empty() { ("end", &self.end) } else { ("start", &self.start) };
        if !takes_patterns && (has_patterns || !self.fields.is_empty()) {
            Err(("format", format!("{} takes no patterns or fields: set `format: pattern` or `json`", self.format)))
        } else if self.end.is_empty()
            && (!self.error.is_empty() || self.format == Format::Pattern && self.start.is_empty())
        {
            Err(("end", "is missing: give a pattern for the line that a good run ends with".into()))
        } else if self.format == Format::Pattern && self.job.is_none() && !opening.1.iter().all(names_job) {
            Err((opening.0, "does not say which job: capture it with (?<job>…), or set `job`".into()))
        } else {
            Ok(())
        }
    }
}

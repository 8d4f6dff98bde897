//! Turns a log's lines into events.

use serde::{Deserialize, Serialize};

use crate::config::logs::Log;
use crate::model::Event;
use crate::sources::events::Written;
use crate::time::Timestamp;

/// What a format remembers from one line of a stream to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {}

pub struct Parser {}

/// What the lines gave, each with its index among them.
pub type Parsed = Vec<(usize, Result<Event, String>)>;

impl Parser {
    pub fn new(_: &Log) -> Result<Self, String> {
        Ok(Self {})
    }

    pub fn read(&self, lines: &[u8], _: &mut Memory, now: Timestamp) -> Parsed {
        let (text, ..) = encoding_rs::UTF_8.decode(lines);
        let lines = text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
        lines.map(|(index, line)| (index, Written::parse(line).and_then(|written| written.check(now)))).collect()
    }
}

//! Where each source goes on reading after a restart. Only the source understands its position, which may have parts.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::engine::{Record, UnreadableRecord};
use crate::model::Name;
use crate::time::Timestamp;

const PREFIX: &str = "position/";

/// A source's name, and a part of its position.
type Key = (Name, String);

#[derive(Default)]
pub struct Positions {
    parts: BTreeMap<Key, StoredPosition>,
    dirty: BTreeSet<Key>,
}

#[derive(Serialize, Deserialize)]
struct StoredPosition {
    position: String,
    /// When its source left the config.
    unused_since: Option<Timestamp>,
}

fn record_key(source: &str, part: &str) -> String {
    format!("{PREFIX}{}", serde_json::json!([source, part]))
}

impl Positions {
    /// One part as it is stored. A position that has no parts is the part `""`.
    pub fn record(source: &str, part: &str, position: String) -> Record {
        Record::new(record_key(source, part), Some(StoredPosition { position, unused_since: None }))
    }

    /// The position of a source that keeps it in one piece.
    pub fn get(&self, source: &str) -> Option<&str> {
        self.parts.get(&(source.into(), String::new())).map(|stored| stored.position.as_str())
    }

    /// Each part's name and content.
    pub fn parts<'a>(&'a self, source: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        let onwards = self.parts.range((Name::from(source), String::new())..);
        onwards.take_while(move |(key, _)| key.0 == source).map(|(key, stored)| (&*key.1, &*stored.position))
    }

    pub fn set(&mut self, source: Name, part: String, position: Option<String>) {
        let key = (source, part);
        if self.parts.get(&key).map(|stored| &stored.position) == position.as_ref() {
            return;
        }
        match position {
            Some(position) => self.parts.insert(key.clone(), StoredPosition { position, unused_since: None }),
            None => self.parts.remove(&key),
        };
        self.dirty.insert(key);
    }

    /// A source that has left the config keeps its position until that expires, in case it comes back.
    pub fn configure(&mut self, sources: &[Name], now: Timestamp) {
        for (key, stored) in &mut self.parts {
            let is_used = sources.contains(&key.0);
            if is_used == stored.unused_since.is_some() {
                stored.unused_since = if is_used { None } else { Some(now) };
                self.dirty.insert(key.clone());
            }
        }
    }

    /// Forgets the sources that left the config before this.
    pub fn expire(&mut self, before: Timestamp) {
        let expired = self.parts.extract_if(.., |_, stored| stored.unused_since.is_some_and(|since| since < before));
        self.dirty.extend(expired.map(|(key, _)| key));
    }

    /// Takes one stored record in place of what is held, if it is a position. An error changes nothing.
    pub fn absorb(&mut self, record: &Record) -> Result<(), UnreadableRecord> {
        let Some(key) = record.key.strip_prefix(PREFIX) else { return Ok(()) };
        let key: Key = serde_json::from_str(key).map_err(|cause| record.unreadable(cause))?;
        match record.read()? {
            Some(stored) => self.parts.insert(key, stored),
            None => self.parts.remove(&key),
        };
        Ok(())
    }

    pub fn is_dirty(&self) -> bool {
        !self.dirty.is_empty()
    }

    /// What has changed since the last call.
    pub fn snapshot(&mut self) -> Vec<Record> {
        let record = |key: Key| Record::new(record_key(&key.0, &key.1), self.parts.get(&key));
        std::mem::take(&mut self.dirty).into_iter().map(record).collect()
    }
}

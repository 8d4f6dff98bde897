//! Format 1 kept a source's position as one text. A log's is now in parts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use crate::engine::Record;
use crate::sources::logs::position::{self, LISTED, LOOSE};
use crate::turn::Positions;

#[derive(Deserialize)]
struct LogPosition {
    files: Follower,
    memories: BTreeMap<PathBuf, Value>,
}

#[derive(Deserialize)]
struct Follower {
    /// Each by its device and inode.
    files: Vec<((u64, u64), Value)>,
    loose: Value,
    listed: Value,
}

pub fn records(source: &str, whole: String) -> Vec<Record> {
    let Ok(LogPosition { files: Follower { files, loose, listed }, memories }) = serde_json::from_str(&whole) else {
        return vec![Positions::record(source, "", polled(whole))];
    };
    let mut parts = vec![(LISTED.to_owned(), listed), (LOOSE.to_owned(), loose)];
    parts.extend(files.into_iter().map(|(file, cursor)| (position::of_file(file), cursor)));
    parts.extend(memories.into_iter().map(|(stream, memory)| (position::of_stream(&stream), memory)));
    parts.retain(|(_, content)| !content.is_null());
    parts.iter().map(|(part, content)| Positions::record(source, part, content.to_string())).collect()
}

/// Without the hash of its jobs, so that the source lists them again.
fn polled(whole: String) -> String {
    let Ok(mut fields) = serde_json::from_str::<serde_json::Map<String, Value>>(&whole) else { return whole };
    fields.retain(|name, _| !["jobs", "jobs_print"].contains(&name.as_str()));
    Value::from(fields).to_string()
}

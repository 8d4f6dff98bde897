//! A log's position as it is stored: JSON in parts, so that a line in one file writes that file's part alone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::formats::ParserState;
use super::listing::FileId;

/// When the files were last listed.
pub const LISTED: &str = "listed";
/// The cursors whose file is gone or has been rewritten.
pub const LOOSE: &str = "loose";
const FILE: &str = "file/";
const STREAM: &str = "stream/";

/// A part's name, and its content or None if it is gone.
pub type Part = (String, Option<String>);

pub fn part(name: impl Into<String>, content: Option<impl Serialize>) -> Part {
    (name.into(), content.and_then(|content| serde_json::to_string(&content).ok()))
}

/// A part that cannot be read counts as missing.
pub fn read<T: DeserializeOwned>(name: &str, content: &str) -> Option<T> {
    serde_json::from_str(content)
        .inspect_err(|cause| tracing::warn!("cannot read the log position {name}: {cause}"))
        .ok()
}

/// The part that holds a file's cursor.
pub fn of_file((device, inode): FileId) -> String {
    format!("{FILE}{device}-{inode}")
}

pub fn file_of(name: &str) -> Option<FileId> {
    let (device, inode) = name.strip_prefix(FILE)?.split_once('-')?;
    device.parse().ok().zip(inode.parse().ok())
}

/// The part that holds what the format remembers of a stream.
pub fn of_stream(stream: &Path) -> String {
    format!("{STREAM}{}", stream.display())
}

pub fn memories<'a>(parts: impl Iterator<Item = (&'a str, &'a str)>) -> BTreeMap<PathBuf, ParserState> {
    parts.filter_map(|(name, content)| Some((name.strip_prefix(STREAM)?.into(), read(name, content)?))).collect()
}

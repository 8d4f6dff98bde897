//! Files, folders and standard input, as text.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::importer::{Importer, Location};

const INPUT_BYTES: u64 = 256 << 20;
pub const STDIN: &str = "-";

pub struct Input {
    /// `None` for standard input.
    pub path: Option<PathBuf>,
    pub text: String,
    label: Rc<str>,
}

impl Input {
    /// Bytes that are not UTF-8 become U+FFFD, so that an old comment does not cost the whole file.
    pub fn read(path: &Path, importer: &mut Importer) -> Option<Self> {
        let path = Some(path.to_owned()).filter(|path| path != Path::new(STDIN));
        let label: Rc<str> = path.as_ref().map_or("<stdin>".into(), |path| path.to_string_lossy().into());
        let bytes = match &path {
            Some(path) => File::open(path).and_then(read_all),
            None => read_all(io::stdin()),
        };
        let bytes = bytes.map_err(|cause| importer.fail(&Location { file: label.clone(), line: None }, cause)).ok()?;
        let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
        let text = without_fence(text);
        Some(Self { path, text, label })
    }

    /// Refuses an input that was `given` by name and is empty, as is the output of a command that failed.
    pub fn read_filled(path: &Path, given: &[PathBuf], importer: &mut Importer) -> Option<Self> {
        let input = Self::read(path, importer)?;
        if !input.text.trim().is_empty() {
            return Some(input);
        }
        if given.iter().any(|given| given == path) {
            let place = Location { file: input.label, line: None };
            importer.fail(&place, "it is empty: check that the command that makes it succeeded");
        }
        None
    }

    pub fn at(&self, line: usize) -> Location {
        Location { file: self.label.clone(), line: Some(line) }
    }

    pub fn lines(&self) -> impl Iterator<Item = (Location, &str)> {
        self.text.lines().enumerate().map(|(index, line)| (self.at(index + 1), line))
    }
}

/// Blanks the ``` lines around text that was copied from a Markdown page, so that line numbers stay right.
fn without_fence(text: String) -> String {
    if !text.trim_start().starts_with("```") {
        return text;
    }
    text.lines().flat_map(|line| [if line.starts_with("```") { "" } else { line }, "\n"]).collect()
}

fn read_all(source: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(INPUT_BYTES + 1).read_to_end(&mut bytes)? as u64 > INPUT_BYTES {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB: split it", INPUT_BYTES >> 20)));
    }
    Ok(bytes)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Subfolders {
    Search,
    Ignore,
}

/// The paths as given, with each folder replaced by the files in it that are `wanted` by their name in lower case.
pub fn files(
    paths: &[PathBuf],
    subfolders: Subfolders,
    wanted: fn(&str) -> bool,
    importer: &mut Importer,
) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut pending: Vec<PathBuf> = paths.iter().rev().cloned().collect();
    let mut seen = HashSet::new();
    while let Some(path) = pending.pop() {
        if !seen.insert(path.clone()) {
            continue;
        }
        if path == Path::new(STDIN) || !path.is_dir() {
            found.push(path);
            continue;
        }
        // A linked folder may lead back here.
        let takes = |entry: &PathBuf| match entry.is_dir() {
            true => subfolders == Subfolders::Search && !entry.is_symlink(),
            false => wanted(&file_name(entry).to_lowercase()),
        };
        pending.extend(entries(&path, importer).into_iter().rev().filter(takes));
    }
    found
}

/// In order of name, without hidden ones.
pub fn entries(folder: &Path, importer: &mut Importer) -> Vec<PathBuf> {
    let listed = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.unwrap_or_else(|cause: io::Error| {
        importer.fail(&Location { file: folder.to_string_lossy().into(), line: None }, cause);
        Vec::new()
    });
    paths.retain(|path| !file_name(path).starts_with('.'));
    paths.sort_unstable();
    paths
}

pub fn file_name(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

pub fn folder_name(path: &Path) -> &str {
    path.parent().map_or("", file_name)
}

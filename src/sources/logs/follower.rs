//! Reads each line of a set of log files once, through rotation, truncation and restarts.
//!
//! A path is not an identity, and neither is an inode: a file is the one that was being read only while it holds the
//! bytes that were read. When it no longer does, its cursor is left for whichever new file, a copy, does.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use serde::{Deserialize, Serialize};

use super::cursor::{Cursor, SAMPLE, read_at};
use super::listing::{self, FileId, Listed, Stamp};
use super::position::{self, Part};
use crate::model::limits::LINE_BYTES;
use crate::time::{Span, Timestamp};

/// How much is read and committed at once. It must hold the longest line.
const CHUNK: u64 = 2 * LINE_BYTES as u64;
/// How much of a file that was there before tickwatch is read for its history.
const HISTORY_BYTES: u64 = 64 << 20;
/// A file that is deleted or moved away is still read for this long, since its writer may have it open.
const LINGER: Span = Span::MINUTE;
const CLOSE_AFTER: Span = Span::from_mins(5);
const LOOSE_CURSORS: usize = 64;

/// Whole lines from one file.
pub struct Chunk<'a> {
    pub stream: &'a Path,
    pub lines: &'a [u8],
    /// Where the lines begin in their file.
    pub offset: u64,
    /// A line past the limit was left out before these.
    pub dropped_line: bool,
    /// Set if the lines were in the file when it was first seen.
    pub backlog: Option<Backlog>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Backlog {
    /// Lines older than this are history.
    pub since: Timestamp,
    /// When the file was last written, if it was there before the log was first followed.
    pub written: Option<Timestamp>,
    until_offset: u64,
}

impl Backlog {
    /// For a stream whose lines are history if they say that they are older than `since`.
    pub fn before(since: Timestamp) -> Self {
        Self { since, written: None, until_offset: u64::MAX }
    }
}

#[derive(Debug, Serialize, Deserialize)]
struct Tracked {
    stream: PathBuf,
    cursor: Cursor,
    backlog: Option<Backlog>,
    /// A gzip file that has been read to its end, or need not be, by its length.
    finished: Option<u64>,
    #[serde(skip)]
    handle: Option<File>,
    /// As it was when it was last read to its end.
    #[serde(skip)]
    stamp: Option<Stamp>,
    #[serde(skip)]
    active: Timestamp,
}

#[derive(Debug, Default)]
pub struct Follower {
    files: BTreeMap<FileId, Tracked>,
    /// Cursors whose file is gone or has been rewritten, newest last.
    loose: Vec<Cursor>,
    /// When the files were last listed. None before the first time.
    listed: Option<Timestamp>,
    /// The position has changed other than by a chunk.
    pub moved: bool,
    /// What differs from the stored position.
    changed_files: BTreeSet<FileId>,
    stored_loose: Vec<Cursor>,
}

#[derive(Debug)]
pub enum Stop<E> {
    Unreadable(String),
    Sink(E),
}

/// Receives each chunk with the position that follows it.
pub trait Sink<E>: FnMut(Chunk, &mut Follower) -> Result<(), E> {}
impl<E, F: FnMut(Chunk, &mut Follower) -> Result<(), E>> Sink<E> for F {}

impl Follower {
    /// Goes on from the parts of a stored position.
    pub fn resume<'a>(parts: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        let mut follower = Self::default();
        for (name, content) in parts {
            if name == position::LISTED {
                follower.listed = position::read(name, content);
            } else if name == position::LOOSE {
                follower.loose = position::read(name, content).unwrap_or_default();
            } else if let Some(id) = position::file_of(name) {
                follower.files.extend(position::read(name, content).map(|tracked| (id, tracked)));
            }
        }
        Self { stored_loose: follower.loose.clone(), ..follower }
    }

    /// The parts of the position that have changed since the last call.
    pub fn take_changes(&mut self) -> Vec<Part> {
        let mut parts = vec![position::part(position::LISTED, self.listed)];
        if self.loose != self.stored_loose {
            self.stored_loose.clone_from(&self.loose);
            parts.push(position::part(position::LOOSE, Some(&self.loose)));
        }
        let changed = std::mem::take(&mut self.changed_files);
        parts.extend(changed.into_iter().map(|id| position::part(position::of_file(id), self.files.get(&id))));
        self.moved = false;
        parts
    }

    pub fn streams(&self) -> impl Iterator<Item = &Path> {
        self.files.values().map(|file| &*file.stream)
    }

    /// Reads what the files hold now, and returns how many there are.
    pub fn poll<E>(&mut self, pattern: &str, now: Timestamp, sink: &mut impl Sink<E>) -> Result<usize, Stop<E>> {
        let listing = listing::list(pattern, self.streams().map(Path::to_owned)).map_err(Stop::Unreadable)?;
        // One unreadable file does not keep the others from being read.
        let mut trouble = None;
        let mut note = |path: &Path, result: io::Result<()>| match result {
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                trouble = Some(format!("{}: {cause}", path.display()))
            }
            _ => {}
        };
        for file in &listing {
            note(&file.path, self.verify(file));
        }
        let listed: BTreeSet<FileId> = listing.iter().map(|file| file.id).collect();
        let unlisted: Vec<FileId> = self.files.keys().filter(|id| !listed.contains(id)).copied().collect();
        for id in unlisted {
            self.drain_unlisted(id, now, sink).map_err(Stop::Sink)?;
        }
        let by_path: BTreeMap<&Path, &Listed> = listing.iter().map(|file| (&*file.path, file)).collect();
        // Current files first, so that a copy of one is known for a copy.
        for file in listing.iter().rev() {
            if !self.files.contains_key(&file.id) {
                note(
                    &file.path,
                    self.adopt(file, by_path.get(&*file.stream).copied(), now)
                        .or_else(|cause| if file.wanted { Err(cause) } else { Ok(()) }),
                );
            }
        }
        self.moved |= self.listed.replace(now).is_none();
        for file in &listing {
            let outcome = if file.is_gzip() {
                self.read_gzip(file, sink)
            } else {
                self.read_plain(file.id, file.stamp, now, sink)
            };
            note(&file.path, outcome.map_err(Stop::Sink)?);
        }
        trouble.map_or(Ok(listing.iter().filter(|file| file.wanted).count()), |trouble| Err(Stop::Unreadable(trouble)))
    }

    /// Lets go of a file that no longer holds what was read from it.
    fn verify(&mut self, file: &Listed) -> io::Result<()> {
        let Some(tracked) = self.files.get_mut(&file.id).filter(|tracked| tracked.stamp != Some(file.stamp)) else {
            return Ok(());
        };
        let fits = match tracked.finished {
            Some(len) => file.is_gzip() && len == file.len,
            None if file.is_gzip() => {
                tracked.cursor.offset > 0 && gzip_head(file).is_ok_and(|head| tracked.cursor.begins(&head))
            }
            None => {
                let handle = tracked.handle.take().map_or_else(|| open(file), Ok)?;
                // With nothing read yet, there is no telling this file from a new one with its inode.
                tracked.cursor.offset > 0 && tracked.cursor.fits(tracked.handle.insert(handle))?
            }
        };
        if !fits {
            self.let_go(file.id);
        }
        Ok(())
    }

    fn let_go(&mut self, id: FileId) {
        self.changed_files.insert(id);
        if let Some(tracked) = self.files.remove(&id).filter(|tracked| tracked.cursor.offset > 0) {
            self.loose.push(tracked.cursor);
            self.loose.drain(..self.loose.len().saturating_sub(LOOSE_CURSORS));
            self.moved = true;
        }
    }

    fn drain_unlisted<E>(&mut self, id: FileId, now: Timestamp, sink: &mut impl Sink<E>) -> Result<(), E> {
        let intact = |tracked: &Tracked| {
            let handle = tracked.handle.as_ref().filter(|handle| tracked.cursor.fits(handle).unwrap_or(false))?;
            handle.metadata().ok()
        };
        let metadata = self.files.get(&id).and_then(intact);
        let readable = match metadata {
            Some(metadata) => self.read_plain(id, listing::stamp(&metadata), now, sink)?.is_ok(),
            None => false,
        };
        if !readable || self.files.get(&id).is_some_and(|tracked| now - tracked.active > LINGER) {
            self.let_go(id);
        }
        Ok(())
    }

    /// Decides where to begin in a file that is not being followed. A copy of a file that is waits.
    fn adopt(&mut self, file: &Listed, current: Option<&Listed>, now: Timestamp) -> io::Result<()> {
        let written = Timestamp::from(chrono::DateTime::<chrono::Utc>::from(file.modified));
        let since = self.listed.unwrap_or(now) - Span::MINUTE;
        let backlog =
            Some(Backlog { since, written: self.listed.is_none().then_some(written), until_offset: file.len });
        let mut tracked = Tracked {
            stream: file.stream.clone(),
            cursor: Cursor::default(),
            backlog,
            finished: None,
            handle: None,
            stamp: None,
            active: now,
        };
        if file.is_gzip() && self.listed.is_none() {
            tracked.finished = Some(file.len);
        } else if file.is_gzip() {
            // One that is still being written is looked at again next time.
            let Ok(head) = gzip_head(file) else { return Ok(()) };
            let same = |cursor: &Cursor| cursor.offset > 0 && cursor.begins(&head);
            if self.files.values().any(|other| other.finished.is_none() && same(&other.cursor))
                || file.path.with_extension("").exists()
            {
                return Ok(());
            }
            tracked.cursor =
                self.loose.iter().rposition(same).map(|index| self.loose.remove(index)).unwrap_or_default();
            tracked.backlog = backlog.map(|backlog| Backlog { until_offset: u64::MAX, ..backlog });
        } else {
            let handle = open(file)?;
            let head = read_at(&handle, 0, SAMPLE)?;
            let is_current = file.path == file.stream;
            let mut loose = self.loose.iter().enumerate().rev().filter(|_| !head.is_empty());
            // A current file that was truncated is new, even if it opens with the same banner.
            if let Some((index, _)) =
                loose.clone().find(|(_, cursor)| cursor.begins(&head) && cursor.fits(&handle).unwrap_or(false))
            {
                (tracked.cursor, tracked.backlog) = (self.loose.remove(index), None);
            } else if !is_current && loose.any(|(_, cursor)| cursor.is_past(&head, file.len)) {
                tracked.cursor = Cursor::at(&handle, last_line_end(&handle, file.len)?)?;
            } else if !is_current && is_copy(file, &handle, current)? {
                return Ok(());
            } else if self.listed.is_none() {
                let skipped = if file.wanted { file.len.saturating_sub(HISTORY_BYTES) } else { file.len };
                tracked.cursor = Cursor::at(&handle, last_line_end(&handle, skipped)?)?;
            }
            tracked.handle = Some(handle);
        }
        self.moved |= tracked.cursor.offset > 0 || tracked.finished.is_some();
        self.files.insert(file.id, tracked);
        self.changed_files.insert(file.id);
        Ok(())
    }

    /// Reads as far as the length in `stamp`, so that a busy file does not starve the rest.
    fn read_plain<E>(
        &mut self,
        id: FileId,
        stamp: Stamp,
        now: Timestamp,
        sink: &mut impl Sink<E>,
    ) -> Result<io::Result<()>, E> {
        while let Some(tracked) = self.files.get_mut(&id) {
            let Some(handle) = tracked.handle.as_ref().filter(|_| tracked.stamp != Some(stamp)) else {
                tracked.handle.take_if(|_| now - tracked.active > CLOSE_AFTER);
                break;
            };
            tracked.active = now;
            let (cursor, sample) = (&tracked.cursor, tracked.cursor.sample_len() as u64);
            let end =
                tracked.backlog.map(|backlog| backlog.until_offset).filter(|end| *end < stamp.0).unwrap_or(stamp.0);
            let wanted = end.saturating_sub(cursor.offset).min(CHUNK);
            // One read both checks the place and goes on from it, so a truncation cannot fall between the two.
            let (bytes, head) = match read_at(handle, cursor.offset - sample, sample + wanted)
                .and_then(|bytes| Ok((bytes, read_at(handle, 0, SAMPLE)?)))
            {
                Ok(read) => read,
                Err(cause) => return Ok(Err(cause)),
            };
            if !cursor.follows(&bytes) || !cursor.begins(&head) {
                break;
            }
            let head = if cursor.offset == sample { &bytes } else { &head };
            if !self.hand_over(id, head, &bytes, sink)? {
                let Some(tracked) = self.files.get_mut(&id) else { break };
                if tracked.backlog.take().is_none() {
                    tracked.stamp = Some(stamp);
                } else {
                    self.changed_files.insert(id);
                }
            }
        }
        Ok(Ok(()))
    }

    fn read_gzip<E>(&mut self, file: &Listed, sink: &mut impl Sink<E>) -> Result<io::Result<()>, E> {
        let Some(tracked) =
            self.files.get(&file.id).filter(|tracked| tracked.finished.is_none() && tracked.stamp != Some(file.stamp))
        else {
            return Ok(Ok(()));
        };
        let skipped = tracked.cursor.offset - tracked.cursor.sample_len() as u64;
        let opened = gzip_head(file).and_then(|head| {
            let mut reader = MultiGzDecoder::new(open(file)?);
            io::copy(&mut reader.by_ref().take(skipped), &mut io::sink())?;
            Ok((head, reader))
        });
        // It was renamed since it was listed, which changes no stamp.
        if opened.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound) {
            return Ok(Ok(()));
        }
        let (mut bytes, mut complete) = (Vec::new(), false);
        if let Ok((head, mut reader)) = opened {
            while let Ok(count) = reader.by_ref().take(CHUNK).read_to_end(&mut bytes) {
                let before = self.files[&file.id].cursor.clone();
                if bytes.len() < before.sample_len() || (!self.hand_over(file.id, &head, &bytes, sink)? && count == 0) {
                    complete = true;
                    break;
                }
                let after = &self.files[&file.id].cursor;
                bytes.drain(..(after.offset - before.offset) as usize + before.sample_len() - after.sample_len());
            }
        }
        // A file that ends early is still being written, or is broken. Either way it is left until it changes.
        if let Some(tracked) = self.files.get_mut(&file.id) {
            (tracked.finished, tracked.stamp) = (complete.then_some(file.len), Some(file.stamp));
            self.changed_files.insert(file.id);
            self.moved = true;
        }
        Ok(Ok(()))
    }

    /// `bytes` begin with the cursor's sample. False if there is no whole line after it.
    fn hand_over<E>(&mut self, id: FileId, head: &[u8], bytes: &[u8], sink: &mut impl Sink<E>) -> Result<bool, E> {
        let Some(tracked) = self.files.get_mut(&id) else { return Ok(false) };
        let cursor = &mut tracked.cursor;
        let (sample, offset, was_overlong) = (cursor.sample_len(), cursor.offset, cursor.overlong);
        let fresh = &bytes[sample..];
        let (start, end) = match memchr::memrchr(b'\n', fresh) {
            Some(last) if was_overlong => (memchr::memchr(b'\n', fresh).unwrap_or(last) + 1, last + 1),
            Some(last) => (0, last + 1),
            None if fresh.len() > LINE_BYTES => (fresh.len(), fresh.len()),
            None => return Ok(false),
        };
        cursor.step(offset + end as u64, head, &bytes[..sample + end]);
        cursor.overlong = fresh[end - 1] != b'\n';
        self.changed_files.insert(id);
        let (stream, backlog, dropped_line) =
            (tracked.stream.clone(), tracked.backlog, cursor.overlong && !was_overlong);
        sink(
            Chunk { stream: &stream, lines: &fresh[start..end], offset: offset + start as u64, dropped_line, backlog },
            self,
        )?;
        Ok(true)
    }
}

/// Opens the file that was listed, and not one that has taken its name since.
fn open(file: &Listed) -> io::Result<File> {
    use std::os::unix::fs::MetadataExt;
    let handle = File::open(&file.path)?;
    let metadata = handle.metadata()?;
    if (metadata.dev(), metadata.ino()) == file.id { Ok(handle) } else { Err(io::ErrorKind::NotFound.into()) }
}

fn gzip_head(file: &Listed) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    MultiGzDecoder::new(open(file)?).take(SAMPLE).read_to_end(&mut head).map(|_| head)
}

/// Whether the file so far holds only what the current file of its stream does.
fn is_copy(file: &Listed, handle: &File, current: Option<&Listed>) -> io::Result<bool> {
    let Some(current) = current else { return Ok(false) };
    Cursor::at(handle, file.len)?.fits(&open(current)?)
}

/// Just past the last line break before `offset`.
fn last_line_end(handle: &File, offset: u64) -> io::Result<u64> {
    let from = offset.saturating_sub(LINE_BYTES as u64);
    Ok(memchr::memrchr(b'\n', &read_at(handle, from, offset - from)?).map_or(from, |index| from + index as u64 + 1))
}

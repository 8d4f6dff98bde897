//! A place in a log, which can be found again in whichever file has that content now.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// How much of the start of a file, and of what lies before the place, identifies it.
pub const SAMPLE: u64 = 1024;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    /// Just past the last line that was read.
    pub offset: u64,
    first_line: u64,
    head: u64,
    tail: u64,
    /// The line at `offset` is past the limit, and is being passed over.
    pub overlong: bool,
}

/// Up to `len` bytes from `offset`: fewer if the file ends first.
pub fn read_at(file: &File, offset: u64, len: u64) -> io::Result<Vec<u8>> {
    struct From<'a>(&'a File, u64);
    impl Read for From<'_> {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            self.0.read_at(buffer, self.1).inspect(|count| self.1 += *count as u64)
        }
    }
    let mut bytes = Vec::with_capacity(len as usize);
    From(file, offset).take(len).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn first_line(head: &[u8]) -> u64 {
    xxh3_64(head.split(|byte| *byte == b'\n').next().unwrap_or_default())
}

impl Cursor {
    pub fn at(file: &File, offset: u64) -> io::Result<Self> {
        let sample = offset.min(SAMPLE);
        let mut cursor = Self::default();
        cursor.step(offset, &read_at(file, 0, sample)?, &read_at(file, offset - sample, sample)?);
        Ok(cursor)
    }

    /// Moves to `offset`, given the file's first bytes and those that end there.
    pub fn step(&mut self, offset: u64, head: &[u8], before: &[u8]) {
        let sample = offset.min(SAMPLE) as usize;
        let head = &head[..sample.min(head.len())];
        (self.offset, self.first_line, self.head) = (offset, first_line(head), xxh3_64(head));
        self.tail = xxh3_64(&before[before.len().saturating_sub(sample)..]);
    }

    pub fn sample_len(&self) -> usize {
        self.offset.min(SAMPLE) as usize
    }

    /// Whether a file that begins with `head` begins as this one did.
    pub fn begins(&self, head: &[u8]) -> bool {
        self.offset == 0 || head.get(..self.sample_len()).is_some_and(|head| xxh3_64(head) == self.head)
    }

    /// Whether these bytes, read from just before the place, are the ones that were there.
    pub fn follows(&self, bytes: &[u8]) -> bool {
        self.offset == 0 || bytes.get(..self.sample_len()).is_some_and(|before| xxh3_64(before) == self.tail)
    }

    /// Whether the file holds what was read.
    pub fn fits(&self, file: &File) -> io::Result<bool> {
        let sample = self.sample_len() as u64;
        Ok(self.begins(&read_at(file, 0, sample)?) && self.follows(&read_at(file, self.offset - sample, sample)?))
    }

    /// Whether the file is a copy that was taken before the last lines that were read.
    pub fn is_past(&self, head: &[u8], len: u64) -> bool {
        len < self.offset && if len >= SAMPLE { self.begins(head) } else { first_line(head) == self.first_line }
    }
}

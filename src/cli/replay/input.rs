//! One file for `replay`, as batches of whole lines. JSON that is laid out otherwise is given one value to a line.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use indicatif::ProgressBar;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::model::limits::LINE_BYTES;
use crate::sources::logs::stdin::whole_lines;
use crate::time::Timestamp;

const CHUNK: usize = 256 << 10;
/// Read ahead to see how a file is laid out. It is one whole batch, so a cron log's first starts come with their ends.
const HEAD: u64 = CHUNK as u64;

pub struct Input {
    reader: Box<dyn BufRead + Send>,
    /// It is an array, or objects that span lines.
    is_document: bool,
    /// Line breaks so far.
    breaks: usize,
    /// In a document, the values.
    pub lines_read: usize,
    /// None for standard input.
    pub modified: Option<Timestamp>,
}

fn is_document(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
    let Some((first, rest)) = head.split_first() else { return false };
    let first_line = rest.split(|byte| *byte == b'\n').next().unwrap_or_default();
    match first {
        b'[' => matches!(rest.trim_ascii_start(), [b'{', ..] | [b']']),
        b'{' => first_line.trim_ascii().is_empty() && rest.trim_ascii_start().starts_with(b"\""),
        _ => false,
    }
}

impl Input {
    pub fn open(path: &Path, progress: &ProgressBar) -> io::Result<Self> {
        let (mut bytes, mut modified): (Box<dyn Read + Send>, _) = (Box::new(io::stdin()), None);
        if path != Path::new("-") {
            let file = File::open(path)?;
            let metadata = file.metadata()?;
            progress.inc_length(metadata.len());
            modified = metadata.modified().ok().map(|time| chrono::DateTime::<chrono::Utc>::from(time).into());
            bytes = Box::new(progress.wrap_read(file));
        }
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
            bytes = Box::new(flate2::read::MultiGzDecoder::new(bytes));
        }
        let (mut text, mut head) = (encoding_rs_io::DecodeReaderBytes::new(bytes), Vec::new());
        text.by_ref().take(HEAD).read_to_end(&mut head)?;
        let is_document = is_document(&head);
        if !is_document && head.trim_ascii_end().contains(&b'\r') && !head.contains(&b'\n') {
            return Err(io::Error::other("its lines end in a carriage return alone: save it with LF or CRLF"));
        }
        let reader = Box::new(BufReader::with_capacity(CHUNK, io::Cursor::new(head).chain(text)));
        Ok(Self { reader, is_document, breaks: 0, lines_read: 0, modified })
    }

    /// The next lines and the number of the first. There are none at the end.
    pub fn next_lines(&mut self) -> io::Result<(usize, Vec<u8>)> {
        if self.is_document {
            return self.next_value();
        }
        let (first, lines) = (self.breaks + 1, whole_lines(&mut self.reader)?);
        self.breaks += memchr::memchr_iter(b'\n', &lines).count();
        self.lines_read =
            self.lines_read.max(self.breaks + usize::from(lines.last().is_some_and(|last| *last != b'\n')));
        Ok((first, lines))
    }

    fn next_value(&mut self) -> io::Result<(usize, Vec<u8>)> {
        loop {
            match self.reader.fill_buf()?.first() {
                None => return Ok((self.breaks + 1, Vec::new())),
                Some(b'\n') => self.breaks += 1,
                Some(b'[' | b']' | b',' | b' ' | b'\t' | b'\r') => {}
                Some(_) => break,
            }
            self.reader.consume(1);
        }
        let (first, mut bounded) = (self.breaks + 1, self.reader.by_ref().take(LINE_BYTES as u64));
        let value = Box::<RawValue>::deserialize(&mut serde_json::Deserializer::from_reader(&mut bounded));
        let value = value.map_err(|cause| {
            let (words, line) = (cause.to_string(), first + cause.line().saturating_sub(1));
            let words = words.split(" at line ").next().unwrap_or_default();
            io::Error::other(match bounded.limit() {
                0 => format!("the value at line {first} is longer than the limit of {} MiB", LINE_BYTES >> 20),
                _ => format!("line {line} is not valid JSON ({words}): correct it, or export the file again"),
            })
        })?;
        self.breaks += value.get().matches('\n').count();
        self.lines_read += 1;
        Ok((first, value.get().replace(['\r', '\n'], " ").into_bytes()))
    }
}

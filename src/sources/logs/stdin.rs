//! Standard input as a log. A pipe cannot be read again, so lines are kept here until they are stored.

use std::io::{BufRead, BufReader, Read};
use std::sync::LazyLock;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use parking_lot::Mutex;

use crate::model::limits::LINE_BYTES;

pub struct Pipe {
    batches: Receiver<Vec<u8>>,
    /// Whole lines. Their reader clears them once they are safe.
    pub unstored: Vec<u8>,
}

/// It outlives each reader, which a reload replaces.
pub static PIPE: LazyLock<Mutex<Pipe>> = LazyLock::new(|| {
    let (sender, batches) = sync_channel(4);
    std::thread::spawn(move || {
        let mut input = BufReader::with_capacity(256 << 10, std::io::stdin());
        while let Some(batch) = whole_lines(&mut input).ok().filter(|batch| !batch.is_empty()) {
            if sender.send(batch).is_err() {
                break;
            }
        }
    });
    Mutex::new(Pipe { batches, unstored: Vec::new() })
});

/// The lines that are ready, or else the next. One past the limit is cut to a length that will be refused.
pub fn whole_lines(input: &mut impl BufRead) -> std::io::Result<Vec<u8>> {
    let ready = input.fill_buf()?;
    let mut lines = ready[..memchr::memrchr(b'\n', ready).map_or(0, |last| last + 1)].to_vec();
    input.consume(lines.len());
    if lines.is_empty()
        && input.take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut lines)? > LINE_BYTES
        && !lines.ends_with(b"\n")
    {
        input.skip_until(b'\n')?;
    }
    Ok(lines)
}

impl Pipe {
    /// Waits a while for lines, unless some are unstored. False once the pipe has ended.
    pub fn fill(&mut self, patience: Duration) -> bool {
        if self.unstored.is_empty() {
            match self.batches.recv_timeout(patience) {
                Ok(batch) => self.unstored = batch,
                Err(cause) => return cause == RecvTimeoutError::Timeout,
            }
        }
        true
    }
}

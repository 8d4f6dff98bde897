//! Passes the job's output on as it comes, and keeps the end of it.

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use parking_lot::Mutex;

use super::signals;
use crate::model::limits;

/// The most that a pipe holds, so that one read empties it.
const PIPE_BYTES: usize = 1 << 20;

#[derive(Default)]
struct Shared {
    tail: Vec<u8>,
    write_error: Option<io::Error>,
    open_streams: usize,
}

pub struct Output {
    shared: Arc<Mutex<Shared>>,
    /// Closing it tells the streams that the job has ended.
    job_alive: Option<PipeWriter>,
}

/// Which of the job's output is reported.
#[derive(Clone, Copy, Default, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Reported {
    /// Standard error, and standard output if it goes to the same place. If not, it is the job's product.
    #[default]
    Auto,
    None,
    All,
}

impl Output {
    /// Also gives the job's standard output and standard error. One that is not reported is the wrapper's own.
    pub fn relay(reported: Reported) -> io::Result<(Self, Stdio, Stdio)> {
        let (job_ended, job_alive) = io::pipe()?;
        let output = Self { shared: Arc::default(), job_alive: Some(job_alive) };
        if reported == Reported::None {
            return Ok((output, Stdio::inherit(), Stdio::inherit()));
        }
        let out = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let err = File::from(io::stderr().as_fd().try_clone_to_owned()?);
        let identity = |file: &File| file.metadata().map(|found| (found.dev(), found.ino()));
        // After `2>&1`, only a shared pipe keeps the two in the order in which they were written.
        let is_merged = identity(&out)? == identity(&err)?;
        let stderr = output.open_stream(err, is_merged, job_ended.try_clone()?)?;
        let stdout = match reported {
            _ if is_merged => stderr.try_clone()?.into(),
            Reported::All => output.open_stream(out, true, job_ended)?.into(),
            _ => Stdio::inherit(),
        };
        Ok((output, stdout, stderr.into()))
    }

    fn open_stream(&self, sink: File, is_stdout: bool, job_ended: PipeReader) -> io::Result<PipeWriter> {
        let (source, writer) = io::pipe()?;
        let sink_is_pipe = sink.metadata()?.file_type().is_fifo();
        let shared = self.shared.clone();
        let stream = Stream { source, sink, sink_is_pipe, is_stdout, job_ended };
        shared.lock().open_streams += 1;
        std::thread::Builder::new().spawn(move || {
            let _ = stream.copy(&shared);
            shared.lock().open_streams -= 1;
            signals::wake_for_change();
        })?;
        Ok(writer)
    }

    pub fn wind_up(&mut self) {
        self.job_alive = None;
    }

    pub fn is_done(&self) -> bool {
        self.shared.lock().open_streams == 0
    }

    /// The end of the output, and why some of standard output could not be passed on.
    pub fn tail(self) -> (String, Option<io::Error>) {
        let mut shared = self.shared.lock();
        (String::from_utf8_lossy(&shared.tail).into_owned(), shared.write_error.take())
    }
}

struct Stream {
    source: PipeReader,
    sink: File,
    sink_is_pipe: bool,
    is_stdout: bool,
    job_ended: PipeReader,
}

impl Stream {
    /// Returning closes the pipe, so the job learns as usual that its reader has gone.
    fn copy(mut self, shared: &Mutex<Shared>) -> io::Result<()> {
        let mut buffer = vec![0; PIPE_BYTES];
        loop {
            // The job's end is looked at first, so that all it wrote is seen in the same pass.
            let mut watched = [
                PollFd::new(self.job_ended.as_fd(), PollFlags::POLLIN),
                PollFd::new(self.source.as_fd(), PollFlags::POLLIN),
                PollFd::new(self.sink.as_fd(), PollFlags::empty()),
            ];
            wait_for(&mut watched[..if self.sink_is_pipe { 3 } else { 2 }])?;
            let [job_ended, source, sink] = watched.map(|each| each.revents().unwrap_or(PollFlags::empty()));
            if !source.is_empty() {
                let count = self.source.read(&mut buffer)?;
                if count == 0 {
                    return Ok(());
                }
                shared.lock().keep(&buffer[..count]);
                match self.write(&buffer[..count]) {
                    Err(cause) if matches!(cause.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset) => {
                        return Ok(());
                    }
                    // A full disk would not have killed the job, and a closed pipe would.
                    Err(cause) if self.is_stdout => shared.lock().write_error = Some(cause),
                    Err(_) | Ok(()) => {}
                }
            }
            if !sink.is_empty() {
                return Ok(());
            }
            if !job_ended.is_empty() && !source.contains(PollFlags::POLLHUP) {
                return self.hand_over();
            }
        }
    }

    /// Like `write_all`, but it also waits on a sink that its owner made non-blocking.
    fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            match self.sink.write(bytes) {
                Ok(0) => return Err(ErrorKind::WriteZero.into()),
                Ok(count) => bytes = &bytes[count..],
                Err(cause) if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    wait_for(&mut [PollFd::new(self.sink.as_fd(), PollFlags::POLLOUT)])?;
                }
                Err(cause) => return Err(cause),
            }
        }
        Ok(())
    }

    /// A process that the job left behind still holds the pipe, and would die of SIGPIPE without a reader.
    fn hand_over(self) -> io::Result<()> {
        cat().stdin(self.source).stdout(self.sink).process_group(0).spawn().map(drop)
    }
}

impl Shared {
    fn keep(&mut self, bytes: &[u8]) {
        self.tail.extend_from_slice(&bytes[bytes.len().saturating_sub(limits::MASKED_BYTES)..]);
        self.tail.drain(..self.tail.len().saturating_sub(limits::MASKED_BYTES));
    }
}

/// Whatever the job's `PATH` is.
pub fn cat() -> Command {
    let mut cat = Command::new(if std::path::Path::new("/bin/cat").exists() { "/bin/cat" } else { "cat" });
    cat.stderr(Stdio::null()).current_dir("/");
    cat
}

fn wait_for(watched: &mut [PollFd]) -> io::Result<()> {
    loop {
        match poll(watched, PollTimeout::NONE) {
            Err(Errno::EINTR) => {}
            outcome => return Ok(outcome.map(drop)?),
        }
    }
}

/// Unlike `eprintln!`, it does not panic if standard error is closed.
pub fn say(message: impl std::fmt::Display) {
    let _ = io::stderr().write_all(format!("tickwatch: {message}\n").as_bytes());
}

//! The job's process, from its launch to passing on how it ended.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use nix::unistd::Pid;

use super::forwarding::Forwarder;
use super::output::{Output, Reported, say};
use super::signals::{self, SelfPipe, Wakeup};
use crate::time::Timestamp;

/// How long a reader that has stalled may hold the wrapper after it is told to stop.
const LAST_OUTPUT_WAIT: Duration = Duration::from_secs(1);

pub fn command(words: &[OsString]) -> Command {
    let mut command = Command::new(words.first().cloned().unwrap_or_default());
    command.args(words.iter().skip(1));
    // With a hook, the launch goes through execvp, which runs a script without `#!` as a shell would.
    // SAFETY: the hook does nothing.
    unsafe { command.pre_exec(|| Ok(())) };
    command
}

/// Everything that can fail before the job starts, so that it can still be run without the wrapper.
pub struct Launcher {
    self_pipe: SelfPipe,
    output: Output,
    stdout: Stdio,
    stderr: Stdio,
}

impl Launcher {
    pub fn new(reported: Reported) -> io::Result<Self> {
        let self_pipe = SelfPipe::install()?;
        let (output, stdout, stderr) = Output::relay(reported)?;
        Ok(Self { self_pipe, output, stdout, stderr })
    }

    pub fn launch(self, words: &[OsString]) -> io::Result<Running> {
        let began = Instant::now();
        let child = command(words).stdout(self.stdout).stderr(self.stderr).spawn()?;
        Ok(Running { child, began, self_pipe: self.self_pipe, output: self.output })
    }
}

pub struct Running {
    child: Child,
    began: Instant,
    self_pipe: SelfPipe,
    output: Output,
}

impl Running {
    pub fn wait(mut self) -> io::Result<Outcome> {
        let mut forwarder = Forwarder::to(Pid::from_raw(self.child.id().cast_signed()));
        let mut signalled = false;
        // One thread both signals and reaps, so the pid cannot have passed to another process.
        let mut status = loop {
            if let Some(status) = self.child.try_wait()? {
                break status;
            }
            if let Some(Wakeup::Signal(first)) = self.self_pipe.wait(None) {
                signalled |= forwarder.pass_on(first, &mut self.self_pipe);
            }
        };
        let (duration, at) = (self.began.elapsed(), crate::clock::now());

        self.output.wind_up();
        let mut stopping = signalled && status.signal().is_some();
        while !self.output.is_done() {
            match self.self_pipe.wait(stopping.then_some(LAST_OUTPUT_WAIT)) {
                Some(Wakeup::Signal(signal)) => stopping |= signals::is_fatal(signal),
                Some(Wakeup::Change) => {}
                None => break,
            }
        }
        let (mut output, write_error) = self.output.tail();
        if let Some(cause) = &write_error {
            let problem = format!("some of the job's output could not be written: {cause}");
            say(&problem);
            output = format!("{output}\ntickwatch: {problem}");
            // The job took the write to have worked. Left to itself, it would have failed.
            if status.success() {
                status = ExitStatus::from_raw(1 << 8);
            }
        }
        Ok(Outcome { status, at, duration, output })
    }
}

pub struct Outcome {
    status: ExitStatus,
    pub at: Timestamp,
    pub duration: Duration,
    /// The end of what is reported of its output.
    pub output: String,
}

impl Outcome {
    /// Says why, and takes the exit status that a shell would give.
    pub fn unlaunched(words: &[OsString], cause: &io::Error) -> Self {
        let program = words.first().map(|word| word.to_string_lossy()).unwrap_or_default();
        let (code, fix) = match cause.kind() {
            io::ErrorKind::NotFound => (127, "check its path, PATH and its `#!` line"),
            _ => (126, "check that it is an executable file"),
        };
        let output = format!("cannot run {program}: {cause}: {fix}");
        say(&output);
        let status = ExitStatus::from_raw(code << 8);
        Self { status, at: crate::clock::now(), duration: Duration::ZERO, output }
    }

    pub fn exit_code(&self) -> i32 {
        self.status.code().unwrap_or_else(|| 128 + self.status.signal().unwrap_or_default())
    }

    /// Ends the wrapper as the job ended. Process 1 cannot kill itself, and exits with the code instead.
    pub fn pass_on(&self) -> ExitCode {
        if let Some(signal) = self.status.signal() {
            signals::die_of(signal);
        }
        ExitCode::from(self.exit_code() as u8)
    }
}

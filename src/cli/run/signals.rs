//! Catches signals, to forward them. They are handled rather than blocked, since a job would inherit the mask.

use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::time::Duration;

use nix::errno::Errno;
use nix::libc;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::Signal::{self, *};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, sigaction};

pub const FORWARDED: [Signal; 8] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH];

static WRITE_END: OnceLock<UnixStream> = OnceLock::new();

/// Wakes the main thread, with one byte for each thing that happened.
pub struct SelfPipe(UnixStream);

pub enum Wakeup {
    Signal(Signal),
    /// The job or one of its streams may have ended.
    Change,
}

impl SelfPipe {
    pub fn install() -> io::Result<Self> {
        let (self_pipe, write_end) = UnixStream::pair()?;
        write_end.set_nonblocking(true)?;
        WRITE_END.get_or_init(|| write_end);
        let action = SigAction::new(SigHandler::Handler(on_signal), SaFlags::SA_RESTART, SigSet::empty());
        // SIGXFSZ is caught so that a write past `ulimit -f` fails instead of killing the wrapper.
        for signal in FORWARDED.into_iter().chain([SIGXFSZ, SIGCHLD]) {
            // SAFETY: the handler makes one write, which is async-signal-safe.
            let before = unsafe { sigaction(signal, &action) }?;
            // What `nohup` ignores must stay ignored, for the job to inherit that.
            if signal != SIGCHLD && matches!(before.handler(), SigHandler::SigIgn) {
                // SAFETY: ignoring runs no code.
                unsafe { sigaction(signal, &before) }?;
            }
        }
        SigSet::empty().thread_set_mask()?;
        Ok(Self(self_pipe))
    }

    /// `None` if the limit passes first.
    pub fn wait(&mut self, limit: Option<Duration>) -> Option<Wakeup> {
        let mut byte = [0];
        self.0.set_read_timeout(limit).and_then(|()| self.0.read_exact(&mut byte)).ok()?;
        let signal = Signal::try_from(c_int::from(byte[0])).ok().filter(|it| FORWARDED.contains(it));
        Some(signal.map_or(Wakeup::Change, Wakeup::Signal))
    }
}

pub fn wake_for_change() {
    wake(0);
}

fn wake(byte: u8) {
    if let Some(mut write_end) = WRITE_END.get() {
        let _ = write_end.write(&[byte]);
    }
}

extern "C" fn on_signal(number: c_int) {
    let interrupted_errno = Errno::last_raw();
    wake(number as u8);
    Errno::set_raw(interrupted_errno);
}

/// Whether it ends a process that does not handle it.
pub fn is_fatal(signal: Signal) -> bool {
    signal != SIGWINCH
}

/// By number, since `Signal` has no real-time signals.
pub fn die_of(signal: c_int) {
    // A core of the wrapper would overwrite the job's.
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    // SAFETY: the default action runs no code of ours.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

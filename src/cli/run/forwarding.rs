//! Passes a signal on to the job, unless it was sent to the whole group and so has reached the job already.
//!
//! A signal does not say to whom it was sent. So an idle process stands in the group as a witness, with the signals
//! blocked: any that is pending there went to more than the wrapper. It is `cat`, so that `pkill tickwatch` passes it by.

use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{SigSet, Signal, kill};
use nix::unistd::{Pid, getpgid, getpgrp};

use super::output::cat;
use super::signals::{self, FORWARDED, SelfPipe, Wakeup};

/// `timeout` and systemd signal the wrapper first, and the others within this.
const TOGETHER: Duration = Duration::from_millis(50);

struct Witness(Child);

impl Witness {
    /// It ends with the wrapper, whose pipe it reads.
    fn start() -> Option<Self> {
        let (mut command, blocked) = (cat(), SigSet::from_iter(FORWARDED));
        command.stdin(Stdio::piped()).stdout(Stdio::null());
        // SAFETY: setting the mask is async-signal-safe.
        unsafe { command.pre_exec(move || Ok(blocked.thread_block()?)) };
        command.spawn().ok().map(Self)
    }

    /// One bit for each signal, from the lowest.
    fn pending(&self) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.0.id())).ok()?;
        u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix("ShdPnd:"))?.trim(), 16).ok()
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub struct Forwarder {
    job: Pid,
    witness: Option<Witness>,
    /// What earlier witnesses got, and the wrapper had not caught yet.
    witnessed: u64,
}

impl Forwarder {
    /// After the job has started, or a signal that came between the two would never reach it.
    pub fn to(job: Pid) -> Self {
        Self { job, witness: Witness::start(), witnessed: 0 }
    }

    /// Deals with `first` and those that come with it. True if any would end a job that does not handle it.
    pub fn pass_on(&mut self, first: Signal, self_pipe: &mut SelfPipe) -> bool {
        let (mut caught, began) = (vec![first], Instant::now());
        while let Some(ring) = TOGETHER.checked_sub(began.elapsed()).and_then(|left| self_pipe.wait(Some(left))) {
            if let Wakeup::Signal(signal) = ring
                && !caught.contains(&signal)
            {
                caught.push(signal);
            }
        }
        // A pending signal cannot be taken back, so each witness serves once.
        let witness = std::mem::replace(&mut self.witness, Witness::start());
        self.witnessed |= witness.and_then(|witness| witness.pending()).unwrap_or(0);
        let is_in_our_group = getpgid(Some(self.job)) == Ok(getpgrp());
        for signal in &caught {
            let bit = 1 << (*signal as i32 - 1);
            if self.witnessed & bit == 0 || !is_in_our_group {
                let _ = kill(self.job, *signal);
            }
            self.witnessed &= !bit;
        }
        caught.into_iter().any(signals::is_fatal)
    }
}

//! Readings of time, memory and processor use.

use std::time::{Duration, Instant};

pub fn timed<T>(task: impl FnOnce() -> T) -> (T, Duration) {
    let began = Instant::now();
    (task(), began.elapsed())
}

pub fn median_ms(rounds: usize, mut task: impl FnMut()) -> f64 {
    let mut times: Vec<Duration> = (0..rounds).map(|_| timed(&mut task).1).collect();
    times.sort_unstable();
    times[rounds / 2].as_secs_f64() * 1e3
}

/// `VmRSS` or its peak, `VmHWM`, in MB. None once the process is gone.
pub fn memory_mb(pid: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kilobytes: f64 = status.split_once(&format!("{field}:"))?.1.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes * 1024.0 / 1e6)
}

pub fn cpu_time(pid: u32) -> Duration {
    nix::time::clock_getcpuclockid(nix::unistd::Pid::from_raw(pid.cast_signed()))
        .and_then(nix::time::clock_gettime)
        .unwrap()
        .into()
}

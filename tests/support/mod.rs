//! What both suites share: the real binary, and stand-ins on loopback for what it talks to.

#![allow(dead_code, unused_imports, reason = "each suite uses its own part")]

mod dice;
pub mod durability;
pub mod figures;
pub mod fixture;
pub mod health;
pub mod history;
mod hook;
pub mod imports;
pub mod migration;
mod sidecar;
mod smtp;
pub mod sql;

use std::process::{Command, Output};
use std::time::{Duration, Instant};

pub use dice::Dice;
pub use hook::{Hook, Received, Reply};
pub use sidecar::{Answer, Sidecar, http};
pub use smtp::{Mail, Smtp};

/// The binary, with none of the caller's tickwatch settings.
pub fn tickwatch() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tickwatch"));
    command.env("TZ", "UTC");
    for name in ["TICKWATCH_CONFIG", "TICKWATCH_URL", "TICKWATCH_TOKEN"] {
        command.env_remove(name);
    }
    command
}

/// A finished command's exit status, standard output and standard error.
pub fn outcome(command: &mut Command) -> (i32, String, String) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    (status.code().unwrap_or(-1), String::from_utf8_lossy(&stdout).into(), String::from_utf8_lossy(&stderr).into())
}

pub fn repo_file(path: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Waits for another process. The limit only ends a test that has failed.
#[track_caller]
pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(75);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    eventually(what, || holds().then_some(()));
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Compares a committed file with what the code generates. `UPDATE=1 cargo test` rewrites it.
#[track_caller]
pub fn assert_current(path: &str, generated: &str) {
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(repo_file(path), generated).unwrap();
    }
    let committed = std::fs::read_to_string(repo_file(path)).unwrap_or_default();
    assert!(committed == generated, "{path} is out of date: run `UPDATE=1 cargo test`");
}

//! Other people's programs, each on loopback in a folder of its own. One that is missing fails the test.

use std::fs::{self, File};
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::support::{free_port, outcome, repo_file, until};

/// A program by its path, or by its name on `PATH` or among those that `tests/real/run` installs.
#[track_caller]
pub fn command(name: &str) -> Command {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&path).chain([repo_file("target/tools/bin"), "/usr/sbin".into()]);
    let program = folders.map(|folder| folder.join(name)).find(|program| program.is_file());
    Command::new(program.unwrap_or_else(|| panic!("{name} is not installed: run tests/real/run")))
}

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    let (status, stdout, stderr) = outcome(command);
    assert_eq!(status, 0, "{command:?}\n{stdout}{stderr}");
    stdout
}

/// A long-running program. Dropping it kills it, and the children that stayed in its process group.
pub struct Program {
    pub port: u16,
    folder: TempDir,
    child: Option<Child>,
}

impl Program {
    /// A folder and a free port, with nothing running yet.
    pub fn prepare() -> Self {
        Self { port: free_port(), folder: tempfile::tempdir().unwrap(), child: None }
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// `127.0.0.1:PORT`.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// Starts it in its folder, in place of whatever ran there, and does not wait.
    pub fn spawn(&mut self, command: &mut Command) {
        self.kill();
        let log = File::create(self.path("output.txt")).unwrap();
        command.current_dir(self.folder()).stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        // Ctrl-C does not reach a group of its own, so it is tied to the life of the test's thread.
        #[cfg(target_os = "linux")]
        // SAFETY: one system call, which neither allocates nor locks.
        unsafe {
            command.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?));
        }
        self.child = Some(command.process_group(0).spawn().unwrap());
    }

    /// Starts it, and waits until its port takes connections.
    #[track_caller]
    pub fn launch(&mut self, command: &mut Command) {
        self.spawn(command);
        let address = self.address();
        self.until("the program to listen", || TcpStream::connect(&address).is_ok());
    }

    /// Waits, but fails at once if the program exits.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut holds: impl FnMut() -> bool) {
        until(what, || {
            let exit = self.child.as_mut().unwrap().try_wait().unwrap();
            assert!(exit.is_none(), "it ended with {exit:?} while we waited for {what}");
            holds()
        });
    }

    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGKILL);
            let _ = child.wait();
        }
    }

    /// Its standard output and error since it was last started.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.path("output.txt")).unwrap_or_default()).into()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("The program's log ends:\n{}", tickwatch::model::text::tail(&self.log(), 3000));
        }
    }
}

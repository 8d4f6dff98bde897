//! A running `tickwatch serve` in a folder of its own.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Child, Command};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use serde_json::Value;
use tempfile::TempDir;

use super::{eventually, tickwatch};

pub struct Sidecar {
    pub folder: TempDir,
    /// `http://127.0.0.1:PORT`. It stays the same across restarts.
    pub url: String,
    /// Sent with every request.
    pub token: Option<String>,
    child: Option<Child>,
    client: Client,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Answer {
    pub fn of(request: RequestBuilder) -> Self {
        let response = request.send().unwrap();
        Self { status: response.status().as_u16(), headers: response.headers().clone(), text: response.text().unwrap() }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

pub fn http() -> Client {
    let _ = tickwatch::outbound::crypto().install_default();
    Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap()
}

impl Sidecar {
    pub fn start(config: &str) -> Self {
        let mut sidecar = Self::prepare(config);
        sidecar.launch();
        sidecar
    }

    /// The folder and its `tickwatch.yaml`, with nothing running yet.
    pub fn prepare(config: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let sidecar = Self { folder, url: "http://127.0.0.1:0".into(), token: None, child: None, client: http() };
        sidecar.write("tickwatch.yaml", config);
        sidecar
    }

    pub fn launch(&mut self) {
        self.launch_with(|_| {});
    }

    pub fn launch_with(&mut self, adjust: impl FnOnce(&mut Command)) {
        let mut command = tickwatch();
        command.args(["serve", "--config", "tickwatch.yaml", "--listen", self.address()]);
        command.current_dir(self.folder.path()).stderr(File::create(self.path("stderr.txt")).unwrap());
        adjust(&mut command);
        self.launch_command(&mut command, "listening on ", "\n");
    }

    /// Starts a server that writes its URL to `stderr.txt`, between `before` and `after`.
    pub fn launch_command(&mut self, command: &mut Command, before: &str, after: &str) {
        let mut child = command.spawn().unwrap();
        self.url = eventually("the sidecar to listen", || {
            assert!(child.try_wait().unwrap().is_none(), "it exited: {}", self.log());
            Some(self.log().split_once(before)?.1.split_once(after)?.0.to_owned())
        });
        self.child = Some(child);
    }

    /// `127.0.0.1:PORT`.
    pub fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    pub fn pid(&self) -> u32 {
        self.child.as_ref().unwrap().id()
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid().cast_signed()), signal).unwrap();
    }

    /// It can write no file past this size, as on a full disk.
    #[cfg(target_os = "linux")]
    pub fn limit_files(&self, bytes: nix::libc::rlim_t) {
        let limit = nix::libc::rlimit { rlim_cur: bytes, rlim_max: nix::libc::RLIM_INFINITY };
        // SAFETY: one system call, given a pointer to a live value.
        let status = unsafe {
            nix::libc::prlimit(self.pid().cast_signed(), nix::libc::RLIMIT_FSIZE, &limit, std::ptr::null_mut())
        };
        assert_eq!(status, 0);
    }

    /// SIGTERM, after which it must exit with 0.
    pub fn stop(&mut self) {
        self.signal(Signal::SIGTERM);
        assert!(self.child.take().unwrap().wait().unwrap().success(), "{}", self.log());
    }

    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// In one step, as a deploy would.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path("next.tmp"), content).unwrap();
        fs::rename(self.path("next.tmp"), self.path(name)).unwrap();
    }

    pub fn append(&self, name: &str, content: impl AsRef<[u8]>) {
        File::options().create(true).append(true).open(self.path(name)).unwrap().write_all(content.as_ref()).unwrap();
    }

    /// Its standard error since it was last launched.
    pub fn log(&self) -> String {
        fs::read_to_string(self.path("stderr.txt")).unwrap_or_default()
    }

    /// A client command that talks to it.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = tickwatch();
        command.args(args).current_dir(self.folder.path()).env("TICKWATCH_URL", &self.url);
        command.envs(self.token.iter().map(|token| ("TICKWATCH_TOKEN", token)));
        command
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.url));
        self.token.iter().fold(request, RequestBuilder::bearer_auth)
    }

    pub fn get(&self, path: &str) -> Answer {
        Answer::of(self.request(Method::GET, path))
    }

    pub fn post(&self, path: &str, body: impl ToString) -> Answer {
        Answer::of(self.request(Method::POST, path).body(body.to_string()))
    }

    /// Events that must be accepted.
    #[track_caller]
    pub fn send(&self, events: impl ToString) {
        let answer = self.post("/api/v1/events", events);
        assert_eq!(answer.status, 200, "{}", answer.text);
    }

    /// The list under `key` in an answer of the API, or nothing if there is no such path yet.
    pub fn list(&self, path: &str, key: &str) -> Vec<Value> {
        self.get(path).json()[key].as_array().cloned().unwrap_or_default()
    }

    pub fn runs(&self, job: &str) -> Vec<Value> {
        self.list(&format!("/api/v1/jobs/{}/runs?limit=1000", tickwatch::views::segment(job)), "runs")
    }

    /// The open ones.
    pub fn alerts(&self) -> Vec<Value> {
        self.list("/api/v1/alerts?limit=1000", "alerts")
    }

    #[track_caller]
    pub fn await_alert(&self, kind: &str) -> Value {
        eventually(kind, || self.alerts().into_iter().find(|alert| alert["kind"] == kind))
    }

    /// The sum of the series whose line begins with `prefix`, if there are any.
    pub fn metric(&self, prefix: &str) -> Option<f64> {
        let text = self.get("/metrics").text;
        let lines = text.lines().filter(|line| line.starts_with(prefix));
        lines.map(|line| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap()).reduce(|a, b| a + b)
    }
}

impl Drop for Sidecar {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("The sidecar's log ends:\n{}", tickwatch::model::text::tail(&self.log(), 6000));
        }
    }
}

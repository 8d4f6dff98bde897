//! Freezes a database, by acting out `tests/data/format-story/` against a binary whose clock libfaketime sets.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use nix::sys::signal::Signal;
use parking_lot::Mutex;
use serde_json::Value;
use tickwatch::time::{Span, Timestamp};
use tickwatch::turn::Door;
use tickwatch::views::segment;

use crate::support::{Answer, Hook, Reply, Sidecar, repo_file, sql, until};

/// A longer step would count as time in which tickwatch was down.
const STEP: Span = Span::SECOND;

/// What the stand-in for every source and receiver goes by.
#[derive(Default)]
struct World {
    now: Timestamp,
    replies: BTreeMap<String, (u16, String)>,
}

struct Stage {
    sidecar: Sidecar,
    stand_in: Hook,
    world: Arc<Mutex<World>>,
}

impl Stage {
    fn new() -> Self {
        let world = Arc::new(Mutex::new(World::default()));
        let shared = world.clone();
        let stand_in = Hook::answering(move |request| {
            let world = shared.lock();
            let (status, body) = world.replies.get(request.uri.path()).cloned().unwrap_or((200, "ok".into()));
            Reply::new(status, body).with("date", world.now.utc().format("%a, %d %b %Y %H:%M:%S GMT"))
        });
        let config = std::fs::read_to_string(repo_file("tests/data/format-story/tickwatch.yaml")).unwrap();
        let sidecar = Sidecar::prepare(&config);
        sidecar.write("app.log", "");
        Self { sidecar, stand_in, world }
    }

    fn start(&mut self) {
        let binary = std::env::var_os("FREEZE_WITH").unwrap_or(env!("CARGO_BIN_EXE_tickwatch").into());
        let library = glob::glob("/usr/lib/*/faketime/libfaketimeMT.so.1").unwrap().flatten().next();
        let mut command = Command::new(binary);
        command
            .args(["serve", "--config", "tickwatch.yaml", "--listen", self.sidecar.address()])
            .envs([("TZ", "UTC"), ("RETENTION", "30d"), ("STAND_IN", &self.stand_in.url)])
            .envs([("FAKETIME_NO_CACHE", "1"), ("DONT_FAKE_MONOTONIC", "1")])
            .env("LD_PRELOAD", library.expect("install libfaketime"))
            .env("FAKETIME_TIMESTAMP_FILE", self.sidecar.path("clock"))
            .current_dir(self.sidecar.folder.path())
            .stderr(std::fs::File::create(self.sidecar.path("stderr.txt")).unwrap());
        self.sidecar.launch_command(&mut command, "listening on ", "\n");
    }

    fn set_clock(&self, now: Timestamp) {
        self.world.lock().now = now;
        self.sidecar.write("clock", now.utc().format("%Y-%m-%d %H:%M:%S").to_string());
    }

    fn walk(&self, until: Timestamp) {
        while self.world.lock().now < until {
            let next = until.min(self.world.lock().now + STEP);
            self.set_clock(next);
            // Any input makes the loop read the clock.
            self.sidecar.send(r#"{"job":"steady","event":"register"}"#);
            // The listener must vouch for each step before the next.
            std::thread::sleep((Door::TICK * 5 / 4).to_std());
        }
    }

    fn call(&self, method: &str, path: &str, body: &str) {
        let answer = Answer::of(self.sidecar.request(method.parse().unwrap(), path).body(body.to_owned()));
        assert!(answer.status < 300, "{method} {path}: {}", answer.text);
    }

    fn database(&self, file: &str) -> String {
        format!("sqlite://{}", self.sidecar.path(file).display())
    }

    fn format(&self) -> u32 {
        sql::run(&self.database("tickwatch.db"), "SELECT version FROM tickwatch_format")[0].parse().unwrap()
    }

    /// Copies the database as of a checkpoint, and keeps every inbox row from then on. The two together are what a
    /// crash before the next checkpoint would leave.
    fn freeze(&mut self) {
        self.sidecar.stop();
        let frozen = self.sidecar.path("frozen.db");
        sql::run(&self.database("tickwatch.db"), &format!("VACUUM INTO '{}'", frozen.display()));
        sql::run(
            &self.database("tickwatch.db"),
            "CREATE TABLE kept AS SELECT * FROM inbox WHERE 0;
             CREATE TRIGGER keep AFTER INSERT ON inbox BEGIN INSERT INTO kept SELECT * FROM inbox WHERE id = NEW.id; END",
        );
        self.start();
    }

    fn act(&mut self, line: &str) {
        let (verb, rest) = line.split_once(' ').unwrap_or((line, ""));
        let (first, more) = rest.split_once(' ').unwrap_or((rest, ""));
        match verb {
            "" | "#" => {}
            "start" => self.start(),
            "restart" => {
                self.sidecar.stop();
                self.start();
            }
            "freeze" => self.freeze(),
            "jump" => self.set_clock(rest.parse().unwrap()),
            "walk" => self.walk(rest.parse().unwrap()),
            "since" if self.format() >= first.parse().unwrap() => self.act(more),
            "since" => {}
            "times" => (0..first.parse().unwrap()).for_each(|_: u32| self.act(more)),
            "send" => self.sidecar.send(rest),
            "append" => self.sidecar.append(first, format!("{more}\n")),
            "reload" => self.sidecar.signal(Signal::SIGHUP),
            "rest" => std::thread::sleep(Duration::from_secs(rest.parse().unwrap())),
            "reply" => {
                let (status, body) = more.split_once(' ').unwrap_or((more, ""));
                self.world.lock().replies.insert(first.into(), (status.parse().unwrap(), body.into()));
            }
            "await" => until(line, || self.sidecar.get(first).text.contains(more)),
            "acknowledge" => {
                let alert = self.sidecar.alerts().into_iter().find(|alert| alert["job"] == rest).unwrap();
                assert_eq!(
                    self.sidecar.command(&["ack", &text(&alert["id"])]).output().unwrap().status.code(),
                    Some(0)
                );
            }
            "unsilence" => {
                let silences = self.sidecar.list("/api/v1/silences", "silences");
                let silence = silences.iter().find(|silence| silence["reason"] == rest).unwrap();
                self.call("DELETE", &format!("/api/v1/silences/{}", text(&silence["id"])), "");
            }
            _ => self.call(verb, first, more),
        }
    }

    /// By path.
    fn answers(&self) -> BTreeMap<String, Value> {
        let mut paths = ["jobs", "alerts?state=all&limit=1000", "silences", "hosts"].map(String::from).to_vec();
        for job in self.sidecar.list("/api/v1/jobs", "jobs") {
            let name = segment(job["name"].as_str().unwrap()).to_string();
            paths.extend(["", "/runs?limit=1000", "/stats?range=30d"].map(|part| format!("jobs/{name}{part}")));
        }
        let alerts = self.sidecar.list("/api/v1/alerts?state=all&limit=1000", "alerts");
        paths.extend(alerts.iter().map(|alert| format!("alerts/{}", text(&alert["id"]))));
        let paths = paths.into_iter().map(|path| format!("/api/v1/{path}"));
        paths.map(|path| (path.clone(), self.sidecar.get(&path).json())).collect()
    }

    fn save(mut self, folder: &Path) {
        let answers = serde_json::to_vec(&self.answers()).unwrap();
        self.sidecar.stop();
        let refill = format!(
            "ATTACH '{}' AS later; UPDATE later.kept SET id = rowid; INSERT INTO inbox SELECT * FROM later.kept;
             DETACH later; PRAGMA journal_mode = DELETE; PRAGMA page_size = 512; VACUUM",
            self.sidecar.path("tickwatch.db").display()
        );
        sql::run(&self.database("frozen.db"), &refill);
        std::fs::create_dir_all(folder).unwrap();
        for file in ["tickwatch.yaml", "app.log", "old.log"] {
            std::fs::copy(self.sidecar.path(file), folder.join(file)).unwrap();
        }
        let database = std::fs::read(self.sidecar.path("frozen.db")).unwrap();
        for (file, bytes) in [("tickwatch.sqlite.gz", database), ("answers.json.gz", answers)] {
            let file = std::fs::File::create(folder.join(file)).unwrap();
            flate2::write::GzEncoder::new(file, flate2::Compression::best()).write_all(&bytes).unwrap();
        }
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[test]
#[ignore = "writes the fixture named by FREEZE_INTO: see tests/data/README.md"]
fn freeze() {
    let folder = repo_file(&std::env::var("FREEZE_INTO").expect("set FREEZE_INTO to the fixture's folder"));
    let mut stage = Stage::new();
    for line in std::fs::read_to_string(repo_file("tests/data/format-story/story.txt")).unwrap().lines() {
        stage.act(line);
    }
    stage.save(&folder);
}

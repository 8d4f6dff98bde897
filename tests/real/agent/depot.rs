//! Builds and runs `depot/`, a Spring Boot jar with every kind of scheduler.

use std::sync::{LazyLock, OnceLock};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::watcher::Watcher;
use crate::programs::{Program, command};
use crate::shop::maven;
use crate::support::repo_file;

/// What every broken job throws.
pub const EXCEPTION: &str = r#"java.lang.IllegalStateException: the "gate" is shut: 仓库"#;

pub static BOOT_2: Depot = Depot::new("2.7.18", Some("target/tools/envs/java-8/bin/java"));
pub static BOOT_3: Depot = Depot::new("3.5.16", None);
pub static BOOT_4: Depot = Depot::new("4.2.0", None);

static AGENT: LazyLock<String> = LazyLock::new(|| {
    maven("clients/java", &["package"]);
    path("clients/java/agent/target/tickwatch-agent.jar")
});

fn path(file: &str) -> String {
    repo_file(file).display().to_string()
}

pub struct Depot {
    boot: &'static str,
    java: Option<&'static str>,
    jar: OnceLock<String>,
}

impl Depot {
    const fn new(boot: &'static str, java: Option<&'static str>) -> Self {
        Self { boot, java, jar: OnceLock::new() }
    }

    fn jar(&self) -> &str {
        self.jar.get_or_init(|| {
            // It is compiled against the API, which is built with the agent.
            LazyLock::force(&AGENT);
            let version = format!("-Dboot.version={}", self.boot);
            maven("tests/real/depot", &[&version, "package"]);
            path(&format!("tests/real/depot/target/{}/depot.jar", self.boot))
        })
    }

    /// Starts a replica with the agent.
    pub fn launch(&self, watcher: &Watcher, host: &str, profiles: &str, options: &[&str]) -> Program {
        let agent = format!("-javaagent:{}", *AGENT);
        self.launch_bare(watcher, host, profiles, &[&[agent.as_str()], options].concat())
    }

    /// Replicas share the watcher's folder, as they would a database.
    pub fn launch_bare(&self, watcher: &Watcher, host: &str, profiles: &str, options: &[&str]) -> Program {
        let mut java = command(&self.java.map_or("java".into(), path));
        java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m", "-Duser.timezone=UTC"]);
        java.args(["-Dfile.encoding=UTF-8", "-Dh2.bindAddress=127.0.0.1", "-Dzookeeper.admin.enableServer=false"]);
        java.arg(format!("-Dshared={}", watcher.sidecar.folder.path().display()));
        java.args([format!("-Dtickwatch.url={}", watcher.sidecar.url), format!("-Dtickwatch.host={host}")]);
        java.arg(format!("-Dspring.profiles.active={profiles}")).args(options).args(["-jar", self.jar()]);
        let mut replica = Program::prepare();
        replica.spawn(&mut java);
        await_line(&mut replica, "The depot is open.");
        replica
    }
}

#[track_caller]
pub fn await_line(replica: &mut Program, line: &str) {
    let output = replica.path("output.txt");
    replica.until(line, || String::from_utf8_lossy(&std::fs::read(&output).unwrap()).contains(line));
}

pub fn terminate(replica: &Program) {
    let pid = std::fs::read_to_string(replica.path("pid")).unwrap();
    kill(Pid::from_raw(pid.trim().parse().unwrap()), Signal::SIGTERM).unwrap();
}

pub fn mend(replica: &Program, fault: &str) {
    std::fs::remove_file(replica.path(fault)).unwrap();
}

/// The agent has said what it watches, and has had nothing to warn of.
#[track_caller]
pub fn assert_one_line_from_the_agent(replica: &Program) {
    let log = replica.log();
    let lines: Vec<_> = log.lines().filter(|line| line.starts_with("tickwatch: ")).collect();
    assert!(matches!(lines[..], [line] if line.starts_with("tickwatch: watching ")), "{lines:#?}");
}

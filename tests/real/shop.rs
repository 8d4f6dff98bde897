//! Builds and runs `shop/`, a small Spring Boot application, with the starter.

use std::sync::{LazyLock, Mutex};

use crate::programs::{Program, command, run};
use crate::support::{Sidecar, repo_file};

/// Two Mavens that fetch at once can spoil each other's files.
static MAVEN: Mutex<()> = Mutex::new(());
/// One jar for every version of Boot.
pub static STARTER: LazyLock<String> = LazyLock::new(|| {
    maven("clients/spring-boot", &["package"]);
    repo_file("clients/spring-boot/target/tickwatch-spring-boot-starter.jar").display().to_string()
});

pub fn maven(project: &str, arguments: &[&str]) {
    let _alone = MAVEN.lock();
    run(command("mvn").args(["--batch-mode", "--quiet"]).args(arguments).current_dir(repo_file(project)));
}

/// The application's class path.
pub struct Shop(Vec<String>);

impl Shop {
    pub fn build(boot: &str) -> Self {
        maven("tests/real/shop", &[&format!("-Dboot.version={boot}"), "compile", "dependency:build-classpath"]);
        let mut shop = Self::built(boot);
        shop.0.push(STARTER.clone());
        shop
    }

    /// `shop/boot2`, which the starter does not serve.
    pub fn build_on_boot_2() -> Self {
        maven("tests/real/shop/boot2", &["compile", "dependency:build-classpath"]);
        Self::built("boot2")
    }

    fn built(folder: &str) -> Self {
        let built = repo_file("tests/real/shop/target").join(folder);
        let libraries = std::fs::read_to_string(built.join("classpath")).unwrap();
        let classes = built.join("classes").display().to_string();
        Self([classes].into_iter().chain(libraries.trim().split(':').map(str::to_owned)).collect())
    }

    pub fn without_actuator(mut self) -> Self {
        let parts =
            ["actuator", "boot-micrometer", "boot-health", "micrometer-core", "micrometer-jakarta", "prometheus"];
        self.0.retain(|path| !parts.iter().any(|part| path.rsplit('/').next().unwrap().contains(part)));
        self
    }

    /// Starts a replica that reports to `sidecar`, in whose folder the replicas keep their locks.
    pub fn launch(&self, replica: &mut Program, host: &str, sidecar: &Sidecar, properties: &[&str]) {
        let mut java = command("java");
        java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m", "-Duser.timezone=UTC"]);
        java.args(["-Dfile.encoding=UTF-8", &format!("-Dlocks={}", sidecar.folder.path().display())]);
        java.args(["-cp", &self.0.join(":"), "shop.Shop", &format!("--server.port={}", replica.port)]);
        java.args([format!("--tickwatch.url={}", sidecar.url), format!("--tickwatch.host={host}")]);
        replica.launch(java.args(properties));
    }
}

//! What the JVM agent adds to a start and to a run. Needs a JDK and Maven.

use std::process::Command;

use crate::measure::median_ms;
use crate::support::{Sidecar, outcome, repo_file};

fn run(command: &mut Command) -> String {
    let (status, out, errors) = outcome(command);
    assert_eq!(status, 0, "{command:?}: {out}{errors}");
    out
}

pub fn agent() {
    let sidecar = Sidecar::start("");
    let folder = sidecar.folder.path();
    run(Command::new("mvn").args(["--quiet", "package", "--file"]).arg(repo_file("clients/java/pom.xml")));
    run(Command::new("javac").arg("-d").arg(folder).arg(repo_file("benches/sidecar/Jobs.java")));
    let jar = repo_file("clients/java/agent/target/tickwatch-agent.jar");
    let flags = [format!("-javaagent:{}", jar.display()), format!("-Dtickwatch.url={}", sidecar.url)];
    let java =
        |flags: &[String], tasks| run(Command::new("java").args(flags).args(["Jobs", tasks]).current_dir(folder));
    for (how, flags) in [("without the agent", &[][..]), ("with it", &flags)] {
        let start = median_ms(9, || drop(java(flags, "0")));
        let each = |tasks| java(flags, tasks).trim().parse::<f64>().unwrap() / 1000.0;
        println!(
            "{how}: start and exit {start:.0} ms; a run {:.1} µs of 50 tasks, {:.1} µs of 500",
            each("50"),
            each("500")
        );
    }
}

//! If the real binary cannot do its job, it says so.

use std::io::Read;

use serde_json::json;

use crate::support::health::{self, await_down, await_recovery};
use crate::support::{Hook, Sidecar, durability, free_port, http, sql, tickwatch, until};

const DATABASE: &str = "sqlite://tickwatch.db";

/// While the file `hang` is there, no `fsync` returns.
#[cfg(target_os = "linux")]
const HANGING_DISK: &str = "#include <unistd.h>\n#include <sys/syscall.h>
    int fsync(int file) { while (!access(\"hang\", F_OK)) usleep(20000); return syscall(SYS_fsync, file); }
    int fdatasync(int file) { return fsync(file); }";

#[cfg(target_os = "linux")]
#[test]
fn a_hung_disk_is_told_and_hangs_no_request() {
    let hook = Hook::start();
    let mut sidecar = Sidecar::prepare(&durability::config(DATABASE, &hook));
    let (source, library) = (sidecar.path("disk.c"), sidecar.path("disk.so"));
    sidecar.write("disk.c", HANGING_DISK);
    let compiled = std::process::Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&library, &source]).status();
    assert!(compiled.unwrap().success());
    sidecar.launch_with(|command| _ = command.env("LD_PRELOAD", &library));
    sidecar.get("/ping/a");

    sidecar.write("hang", "");
    assert_eq!(sidecar.get("/ping/a").status, 503);
    await_down(&sidecar, &hook);
    assert_eq!((sidecar.get("/ping/refused").status, sidecar.get("/api/v1/jobs").status), (503, 200));
    for page in ["/", "/jobs/a", "/alerts?state=all", "/sources"] {
        assert!(matches!(sidecar.get(page).status, 200 | 503), "{page}");
    }
    std::fs::remove_file(sidecar.path("hang")).unwrap();
    await_recovery(&sidecar, &hook);
    assert_eq!(sidecar.get("/api/v1/jobs/refused").status, 404);
}

#[cfg(target_os = "linux")]
#[test]
fn a_disk_with_room_only_for_small_writes_is_one_outage_without_a_heartbeat() {
    let (hook, heartbeat) = (Hook::start(), Hook::start());
    let more = format!("logs: [{{name: log, path: a.log}}]\nheartbeat_url: '{}'", heartbeat.url);
    let mut sidecar = Sidecar::prepare(&format!("{}\n{more}", durability::config(DATABASE, &hook)));
    let line =
        |run: usize| format!("{}\n", json!({"job": "a", "event": "end", "run_id": run, "message": "x".repeat(1000)}));
    sidecar.write("a.log", "");
    sidecar.launch();
    until("the log to be read", || {
        sidecar.append("a.log", line(0));
        sidecar.get("/api/v1/jobs/a").status == 200
    });
    sidecar.limit_files(1 << 20);
    sidecar.append("a.log", (1..1500).map(line).collect::<String>());
    await_down(&sidecar, &hook);
    let failures = || sidecar.log().matches("the database failed").count();
    let (beats, so_far) = (heartbeat.requests().len(), failures());
    until("more failures", || failures() >= so_far + 2);
    assert_eq!(heartbeat.requests().len(), beats);

    sidecar.limit_files(nix::libc::RLIM_INFINITY);
    await_recovery(&sidecar, &hook);
    until("the heartbeat", || heartbeat.requests().len() > beats);
    assert_eq!(hook.alerts().iter().filter(|alert| alert["kind"] == "store_down").count(), 2);
}

#[test]
fn an_outbox_that_cannot_be_emptied_is_told() {
    let (hook, folder) = (Hook::start(), tempfile::tempdir().unwrap());
    let url = format!("sqlite://{}/test.db", folder.path().display());
    let mut sidecar = Sidecar::start(&durability::config(&url, &hook));
    sidecar.stop();
    sql::run(&url, "CREATE TRIGGER refuse BEFORE DELETE ON outbox BEGIN SELECT RAISE(ABORT, 'on purpose'); END");
    sidecar.launch();
    sidecar.get("/ping/a/fail");
    assert!(await_down(&sidecar, &hook).to_string().contains("on purpose"));
}

#[test]
fn an_unread_log_drops_lines_and_stops_nothing() {
    let (folder, (mut unread, writer)) = (tempfile::tempdir().unwrap(), std::io::pipe().unwrap());
    let address = format!("127.0.0.1:{}", free_port());
    let mut sidecar = Sidecar::prepare("");
    let mut command = tickwatch();
    command.args(["serve", "--listen", &address]).current_dir(folder.path()).stderr(writer);
    sidecar.write("stderr.txt", format!("<http://{address}>"));
    sidecar.launch_command(&mut command, "<", ">");
    drop(command);
    until("the server", || http().get(format!("{}/readyz", sidecar.url)).send().is_ok());
    for first in (0..18_000).step_by(3000) {
        let failure = |job| format!("{}\n", json!({"job": format!("j{job}"), "event": "end", "status": "failure"}));
        sidecar.send((first..first + 3000).map(failure).collect::<String>());
    }
    assert!(sidecar.metric("tickwatch_log_lines_dropped_total") > Some(0.0));
    assert_eq!((sidecar.get("/ping/a").status, sidecar.get("/readyz").status), (200, 200));
    sidecar.stop();
    let mut lines = String::new();
    unread.read_to_string(&mut lines).unwrap();
    assert!(lines.contains("listening on"));
}

#[test]
fn the_last_lines_of_the_log_are_written_at_exit() {
    let mut sidecar = Sidecar::start("");
    let failure = |job| format!("{}\n", json!({"job": format!("j{job}"), "event": "end", "status": "failure"}));
    sidecar.send((0..2000).map(failure).collect::<String>());
    sidecar.stop();
    assert_eq!(sidecar.log().matches("firing failing").count(), 2000);
}

#[test]
fn no_text_poisons_the_inbox() {
    let folder = tempfile::tempdir().unwrap();
    health::check_any_key(&format!("sqlite://{}/keys.db", folder.path().display()));
    health::check_poison(&format!("sqlite://{}/test.db", folder.path().display()));
}

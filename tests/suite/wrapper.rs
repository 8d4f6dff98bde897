//! `tickwatch run`, around small shell scripts.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Hook, Reply, Sidecar, eventually, outcome, tickwatch, until};

const TOKEN: &str = "ingest-0123456789abcdef";

struct Host {
    folder: TempDir,
    server: Hook,
}

impl Host {
    fn new(status: u16) -> Self {
        Self { folder: tempfile::tempdir().unwrap(), server: Hook::answering(move |_| Reply::new(status, "")) }
    }

    fn wrapper(&self, options: &[&str]) -> Command {
        let mut command = tickwatch();
        command.args(["run", "--job", "backup"]).args(options).arg("--").current_dir(self.folder.path());
        command.env("TICKWATCH_URL", format!("{}/watch/", self.server.url)).env("TICKWATCH_TOKEN", TOKEN);
        command.env_remove("TICKWATCH_SPOOL").env("XDG_STATE_HOME", self.folder.path());
        command
    }

    fn script(&self, script: &str) -> Command {
        let mut command = self.wrapper(&[]);
        command.args(["sh", "-c", script]);
        command
    }

    fn recover(&self) {
        self.server.answer_with(|_| Reply::new(200, ""));
    }

    fn stored(&self) -> Vec<Value> {
        let taken = self.server.requests().into_iter().filter(|request| request.status == 200);
        taken.flat_map(|request| request.json().as_array().unwrap().clone()).collect()
    }

    fn spooled(&self) -> Vec<PathBuf> {
        glob::glob(&format!("{}/tickwatch/spool/*/*", self.folder.path().display())).unwrap().flatten().collect()
    }
}

/// Returns once the script has printed a line.
fn started(command: &mut Command) -> (Child, BufReader<ChildStdout>) {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    assert!(stdout.read_line(&mut String::new()).unwrap() > 0);
    (child, stdout)
}

fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
}

#[test]
fn a_run_reaches_the_sidecar_with_its_schedule() {
    let (sidecar, host) = (Sidecar::start(""), Host::new(200));
    let options = ["--url", &sidecar.url, "--host", "db-1", "--manual", "--cron", "0 2 * * *"];
    let ran = outcome(host.wrapper(&options).args(["sh", "-c", "echo full >&2; exit 3"]).env("TZ", "Asia/Tokyo"));
    assert_eq!(ran, (3, String::new(), "full\n".into()));
    let run = eventually("the end", || sidecar.runs("backup").pop().filter(|run| run["status"] == "failure"));
    assert_eq!(json!([run["host"], run["exit_code"], run["trigger"]]), json!(["db-1", 3, "manual"]));
    assert!(run["message"].as_str().unwrap().starts_with("full") && run["duration_ms"].is_i64());
    let job = sidecar.get("/api/v1/jobs/backup").text;
    assert!(job.contains("0 2 * * *") && job.contains("Asia/Tokyo"), "{job}");
}

#[test]
fn streams_pass_through_unchanged_and_their_end_is_reported() {
    let host = Host::new(200);
    let input: Vec<u8> = (0..=255).cycle().take(3_000_000).chain(*b"the end").collect();
    fs::write(host.folder.path().join("in"), &input).unwrap();
    let stdin = File::open(host.folder.path().join("in")).unwrap();
    let output = host.script("printf warned >&2; cat").env("TICKWATCH_OUTPUT", "all").stdin(stdin).output().unwrap();
    assert!(output.stdout == input && output.stderr == b"warned");
    let message = host.stored()[1]["message"].as_str().unwrap().to_owned();
    assert!(message.ends_with("the end") && (10_000..=10_240).contains(&message.len()));
    let request = &host.server.requests()[0];
    assert_eq!(
        (request.uri.path(), request.header("authorization")),
        ("/watch/api/v1/events", &*format!("Bearer {TOKEN}"))
    );
}

#[test]
fn streams_into_one_file_keep_their_order() {
    let host = Host::new(200);
    let log = File::create(host.folder.path().join("log")).unwrap();
    let mut command = host.script("for n in $(seq 200); do echo out; echo err >&2; done");
    assert!(command.stdout(log.try_clone().unwrap()).stderr(log).status().unwrap().success());
    assert_eq!(fs::read_to_string(host.folder.path().join("log")).unwrap(), "out\nerr\n".repeat(200));
}

#[test]
fn a_launch_goes_as_in_a_shell() {
    let host = Host::new(200);
    for (name, mode) in [("plain", 0o644), ("no-shebang", 0o755)] {
        fs::write(host.folder.path().join(name), "exit 7\n").unwrap();
        fs::set_permissions(host.folder.path().join(name), fs::Permissions::from_mode(mode)).unwrap();
    }
    for (program, code) in [("./absent", 127), ("./plain", 126), ("./no-shebang", 7)] {
        assert_eq!(outcome(host.wrapper(&[]).arg(program)).0, code);
        assert_eq!(host.stored().pop().unwrap()["exit_code"], code);
    }
}

#[test]
fn signals_are_forwarded_and_a_death_is_repeated() {
    let host = Host::new(200);
    let (mut child, _stdout) = started(&mut host.script("trap 'exit 9' USR1; echo ready; while :; do :; done"));
    signal(&child, Signal::SIGUSR1);
    assert_eq!(child.wait().unwrap().code(), Some(9));

    // The output is never read, so the wrapper is stuck passing it on.
    let (mut child, _stdout) = started(host.script("exec yes").env("TICKWATCH_OUTPUT", "all"));
    signal(&child, Signal::SIGTERM);
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    assert_eq!(host.stored().pop().unwrap()["exit_code"], 143);
}

#[cfg(target_os = "linux")]
#[test]
fn the_job_has_no_blocked_signals_and_inherits_the_ignored() {
    let host = Host::new(200);
    let mut nohup = Command::new("nohup");
    nohup.args([env!("CARGO_BIN_EXE_tickwatch"), "run", "--job", "a", "--", "cat", "/proc/self/status"]);
    let (_, status, _) =
        outcome(nohup.env("TICKWATCH_URL", &host.server.url).env("TICKWATCH_SPOOL", host.folder.path()));
    let mask =
        |name| u64::from_str_radix(status.lines().find_map(|line| line.strip_prefix(name)).unwrap(), 16).unwrap();
    let is_ignored = |signal: Signal| mask("SigIgn:\t") >> (signal as i32 - 1) & 1 == 1;
    assert_eq!((mask("SigBlk:\t"), is_ignored(Signal::SIGHUP), is_ignored(Signal::SIGPIPE)), (0, true, false));
}

#[test]
fn a_closed_pipe_reaches_the_job() {
    let host = Host::new(200);
    let (mut child, stdout) = started(host.script("exec yes").env("TICKWATCH_OUTPUT", "all"));
    drop(stdout);
    assert_eq!(child.wait().unwrap().signal(), Some(13));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_fails_the_command_as_it_would_the_bare_one() {
    let host = Host::new(200);
    for which in ["auto", "all"] {
        let mut command = host.script("seq 100000");
        let (code, _, stderr) =
            outcome(command.env("TICKWATCH_OUTPUT", which).stdout(File::create("/dev/full").unwrap()));
        assert!(code == 1 && stderr.contains("No space left"), "{stderr}");
        assert_eq!(host.stored().pop().unwrap()["exit_code"], 1);
    }
}

#[test]
fn a_product_goes_straight_to_its_file_and_is_not_reported() {
    let host = Host::new(200);
    let reported = |which: &str, is_merged: bool| {
        let file = File::create(host.folder.path().join("dump")).unwrap();
        let mut command = host.script("test -f /dev/stdout && echo direct; echo rows; echo warned >&2");
        if is_merged {
            command.stderr(file.try_clone().unwrap());
        }
        assert_eq!(outcome(command.env("TICKWATCH_OUTPUT", which).stdout(file)).0, 0);
        let mut words: Vec<_> =
            host.stored().pop().unwrap()["message"].as_str().unwrap().lines().map(String::from).collect();
        words.sort();
        (words.join(" "), fs::read_to_string(host.folder.path().join("dump")).unwrap().starts_with("direct"))
    };
    assert_eq!(reported("", false), ("warned".into(), true));
    assert_eq!(reported("auto", true), ("rows warned".into(), false));
    assert_eq!(reported("ALL", false), ("rows warned".into(), false));
    assert_eq!(reported("none", true), (String::new(), true));
    assert_eq!(reported("nome", false), (String::new(), true));
}

#[test]
fn secrets_are_masked_before_they_are_spooled() {
    let host = Host::new(0);
    let script = "echo no route to postgres://app:marigold@db/shop >&2; echo $DB_PASSWORD and ${0#*=} refused >&2";
    outcome(host.script(script).arg("--password=foxglove").env("DB_PASSWORD", "tiger-lily"));
    let end: Value = serde_json::from_slice(&fs::read(&host.spooled()[1]).unwrap()).unwrap();
    assert_eq!(end["message"], "no route to postgres://app:***@db/shop\n*** and *** refused\n");
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_to_the_group_reaches_the_job_once() {
    let host = Host::new(200);
    let script = "trap 'echo term' TERM; trap 'echo usr1' USR1; trap 'exit 0' USR2; echo ready; while :; do :; done";
    let (mut child, mut stdout) = started(host.script(script).process_group(0));
    let children = format!("/proc/{0}/task/{0}/children", child.id());
    until("the witness", || fs::read_to_string(&children).unwrap().split_whitespace().count() == 2);
    let mut heard = String::new();
    for _ in 0..2 {
        killpg(Pid::from_raw(child.id().cast_signed()), Signal::SIGTERM).unwrap();
        stdout.read_line(&mut heard).unwrap();
        // The wrapper forwards in order, so a second TERM would come before this.
        signal(&child, Signal::SIGUSR1);
        stdout.read_line(&mut heard).unwrap();
    }
    signal(&child, Signal::SIGUSR2);
    stdout.read_to_string(&mut heard).unwrap();
    assert_eq!((&*heard, child.wait().unwrap().code()), ("term\nusr1\nterm\nusr1\n", Some(0)));
}

#[test]
fn a_daemon_neither_holds_the_wrapper_nor_loses_its_output() {
    let host = Host::new(200);
    let (mut child, mut stdout) =
        started(host.script("exec 3<&0; (read word <&3; echo $word) & echo ready").env("TICKWATCH_OUTPUT", "all"));
    let mut stdin = child.stdin.take().unwrap();
    assert!(child.wait().unwrap().success());
    stdin.write_all(b"later\n").unwrap();
    let mut rest = String::new();
    stdout.read_to_string(&mut rest).unwrap();
    assert_eq!(rest, "later\n");
}

#[test]
fn unsent_events_wait_privately_and_go_first_with_a_later_run() {
    let host = Host::new(0);
    assert_eq!(outcome(&mut host.script("echo $TICKWATCH_TOKEN >&2")), (0, String::new(), format!("{TOKEN}\n")));
    assert_eq!(host.spooled().len(), 2);
    for file in host.spooled() {
        let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&*file), mode(file.parent().unwrap())), (0o600, 0o700));
        assert!(!fs::read_to_string(&file).unwrap().contains(TOKEN));
    }

    let other_server = Hook::start();
    assert_eq!(outcome(host.wrapper(&["--url", &other_server.url]).arg("true")).0, 0);
    assert_eq!(host.spooled().len(), 2);

    host.recover();
    assert_eq!(outcome(&mut host.script("exit 1")).0, 1);
    let events = host.stored();
    assert_eq!(
        events.iter().map(|event| &event["exit_code"]).collect::<Vec<_>>(),
        [&json!(null), &json!(0), &json!(null), &json!(1)]
    );
    assert!(events[0]["run_id"] == events[1]["run_id"] && events[1]["run_id"] != events[2]["run_id"]);
    let time = |value: &Value| value.as_str().unwrap().parse::<tickwatch::time::Timestamp>().unwrap();
    assert!(time(&events[0]["sent_at"]) >= time(&events[2]["at"]));
    assert!(host.spooled().is_empty());
}

#[test]
fn a_wrapper_killed_while_sending_loses_nothing_and_concurrent_ones_repeat_nothing() {
    let host = Host::new(0);
    let (mut child, _stdout) = started(&mut host.script("echo ready; read line"));
    until("the start to be sent", || !host.server.requests().is_empty());
    child.kill().and_then(|()| child.wait()).unwrap();

    host.recover();
    let children: Vec<Child> = (0..6).map(|_| host.script("true").spawn().unwrap()).collect();
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    assert_eq!((host.stored().len(), host.spooled().len()), (13, 0));
}

#[test]
fn the_start_is_sent_again_while_the_job_runs() {
    let host = Host::new(503);
    let (mut child, _stdout) = started(&mut host.script("echo ready; cat"));
    until("a first try", || !host.server.requests().is_empty());
    host.recover();
    assert_eq!(eventually("a second try", || host.stored().pop())["event"], "start");
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_spool_drops_what_is_too_old_too_much_or_torn() {
    let host = Host::new(503);
    outcome(&mut host.script("true"));
    let [old, torn] = &host.spooled()[..] else { panic!("two events should wait") };
    for number in 0..2_100 {
        fs::copy(old, old.with_file_name(format!("000-{number:04}.json"))).unwrap();
    }
    File::options().write(true).open(old).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    fs::write(torn, "").unwrap();
    outcome(&mut host.script("true"));
    assert!(!old.exists() && (1_990..=2_000).contains(&host.spooled().len()));

    host.recover();
    until("the backlog to go", || outcome(&mut host.script("true")).0 == 0 && host.spooled().is_empty());
    assert!(host.stored().len() > 1_990);
}

#[test]
fn a_refusal_is_said_once_without_the_token() {
    let host = Host::new(200);
    host.server.answer_with(|_| Reply::new(401, json!({"error": format!("{TOKEN} is unknown")})));
    let (code, _, stderr) = outcome(&mut host.script("true"));
    assert!(code == 0 && stderr.lines().count() == 1 && stderr.contains("401") && !stderr.contains(TOKEN), "{stderr}");
    assert_eq!(host.spooled().len(), 2);

    host.server.answer_with(|_| Reply::new(400, json!({"rejected": [{"index": 0, "error": "at: is ahead"}]})));
    let (_, _, stderr) = outcome(&mut host.script("true"));
    assert!(stderr.lines().count() == 1 && stderr.contains("at: is ahead"), "{stderr}");
    assert!(host.spooled().is_empty());
}

#[test]
fn bad_settings_never_stop_the_job() {
    let host = Host::new(200);
    let ran = |command: &mut Command, complaint: &str| {
        let (code, stdout, stderr) = outcome(command.args(["sh", "-c", "echo ran; exit 4"]));
        assert!(code == 4 && stdout == "ran\n" && stderr.contains(complaint), "{code} {stdout} {stderr}");
    };
    ran(&mut host.wrapper(&["--url", "no url"]), "--url");
    ran(host.wrapper(&["--spool", "other"]).env("TICKWATCH_TOKEN", "two\nlines"), "TICKWATCH_TOKEN");
    assert!(host.stored().is_empty());
    ran(&mut host.wrapper(&["--cron", "61 * * * *"]), "minute field");
    ran(&mut host.wrapper(&["--spool", "/dev/null/spool"]), "");
    assert_eq!(host.stored().len(), 4);
    host.server.answer_with(|_| Reply::new(503, ""));
    ran(&mut host.wrapper(&["--spool", "/dev/null/spool"]), "TICKWATCH_SPOOL");
}

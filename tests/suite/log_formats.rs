//! Each log format, from its lines to runs.

use std::path::Path;

use serde_json::json;
use tickwatch::model::{Action, Origin, Run, text};
use tickwatch::sources::logs::formats::{Lines, Parser, ParserState};
use tickwatch::time::Span;

use crate::sim::{Sim, time};
use crate::support::repo_file;

/// `log` is the entry of `logs` less its name and path. The lines come one at a time, with a restart between any two.
pub fn read(log: &str, jobs: &str, bytes: &[u8]) -> Vec<(String, Run)> {
    let now = time("2027-01-03T12:00:00Z");
    let config = format!("defaults: {{timezone: UTC}}\njobs: [{jobs}]\nlogs: [{{name: a, path: a, {log}}}]");
    let mut sim = Sim::new(&config, now);
    let (parser, mut memory) = (Parser::new(&sim.config.logs[0], &sim.config.plan), ParserState::default());
    for bytes in bytes.split_inclusive(|byte| *byte == b'\n').chain([&[][..]]) {
        let found = parser.read(&Lines { stream: Path::new("a"), bytes, first: 1, now }, &mut memory);
        let events = found.into_iter().map(|found| found.event.unwrap()).collect();
        sim.act(now, Action::Events { origin: Origin::History("a".into()), events });
        memory = serde_json::from_str(&serde_json::to_string(&memory).unwrap()).unwrap();
    }
    sim.advance(now + Span::DAY);
    sim.runs.into_values().map(|(job, run)| (job.into(), run)).collect()
}

/// `job status`, then the exit status and the gist of the message if there are any.
pub fn outcomes(runs: &[(String, Run)]) -> Vec<String> {
    let brief = |(job, run): &(String, Run)| {
        let code = run.exit_code().map(|code| format!(" {code}")).unwrap_or_default();
        format!("{job} {}{code} {}", run.status, text::gist(&text::excerpt(run.message()))).trim().to_owned()
    };
    runs.iter().map(brief).collect()
}

fn recording(name: &str) -> Vec<u8> {
    std::fs::read(repo_file("tests/data/logs").join(name)).unwrap()
}

const CHINESE: &str = "format: pattern, timezone: Asia/Shanghai, timestamp: '%Y年%m月%d日 %H:%M:%S', encoding: gbk,
  start: '\\[(?<thread>.+)\\] 任务(?<job>\\S+)开始', error: '\\[(?<thread>.+)\\] 失败',
  end: '\\[(?<thread>.+)\\] 结束(?: 耗时(?<duration>\\S+) 处理(?<processed>[\\d,]+)条)?'";

#[test]
fn patterns_pair_by_thread_and_keep_a_trace_with_its_failure() {
    let log = "2027年01月02日 02:00:00 [t-1] 任务对账开始\r
2027年01月02日 02:00:01 [t-2] 任务报表开始\r
2027年01月02日 02:00:02 [t-2] 失败\r
java.sql.SQLException: 连接超时\r
\tat a.B.c(B.java:1)\r
2027年01月02日 02:00:02 [t-2] 结束\r
2027年01月02日 02:00:09 [t-1] 结束 耗时8.5秒 处理1,200条\r
";
    let runs = read(CHINESE, "", &encoding_rs::GBK.encode(log).0);
    assert_eq!(outcomes(&runs), ["对账 success", "报表 failure java.sql.SQLException: 连接超时"]);
    let run = &runs[0].1;
    assert_eq!((run.started, run.duration), (time("2027-01-01T18:00:00Z"), Some(Span::from_millis(8500))));
    assert_eq!(run.details.as_ref().unwrap().counts["processed"], 1200.0);
}

#[test]
fn container_frames_come_off_and_give_their_time() {
    let log = "format: pattern, job: a, start: ^begin$, end: '^done (?<status>\\w+)$'";
    let cri = "2027-01-02T02:00:00.123456789Z stdout P be\n2027-01-02T02:00:00.2Z stderr F noise\n\
               2027-01-02T02:00:00.5Z stdout F gin\n2027-01-02T10:00:03+08:00 stdout F done failed\n";
    let docker = [("be", "00"), ("gin\n", "00.5"), ("done failed\r\n", "03")].map(|(log, second)| {
        format!("{}\n", json!({"log": log, "stream": "stdout", "time": format!("2027-01-02T02:00:{second}Z")}))
    });
    for lines in [cri, &docker.concat()] {
        let runs = read(log, "", lines.as_bytes());
        assert_eq!(
            (outcomes(&runs), runs[0].1.duration),
            (vec!["a failure done failed".into()], Some(Span::from_millis(2500)))
        );
    }
}

#[test]
fn a_structured_log_is_read_by_its_fields() {
    let lines = r#"{"ts":1798855200,"ctx":{"task":"sync"},"phase":"started","id":7}
{"ts":1798855201,"msg":"unrelated"}
not JSON
{"ts":1798855204,"ctx.task":"sync","phase":"FAILED","id":7,"msg":"no route","rows":"3"}
"#;
    let runs =
        read("format: json, fields: {job: ctx.task, event: phase, run_id: id, rows: rows}", "", lines.as_bytes());
    assert_eq!((outcomes(&runs), runs[0].1.duration), (vec!["sync failure no route".into()], Some(Span::from_secs(4))));
}

const CRONTAB: &str = r#"{name: exit, command: "sleep 1;  exit 3", user: root}, {name: 报表, command: ": 报表"},
  {name: percent, command: 'echo day=\%F (x) 2>/dev/null'}, {name: nightly-report}"#;

#[test]
fn debian_cron_at_each_log_level() {
    let with_ends = ["exit failure 3", "nightly-report success", "percent failure 2", "报表 success"];
    let starts_only = ["exit started", "nightly-report started", "percent started", "报表 started"];
    for (level, wanted) in [(1, starts_only), (7, with_ends), (15, with_ends)] {
        let mut got = outcomes(&read("format: cron", CRONTAB, &recording(&format!("debian-cron-L{level}.syslog"))));
        got.sort();
        assert_eq!(got, wanted, "-L {level}");
    }
}

#[test]
fn cronie_with_one_command_on_two_schedules() {
    let jobs = "{name: early, command: x, cron: '0 2 * * *'}, {name: late, command: x, cron: '0 14 * * *'}";
    let lines = "Dec 31 14:00:01 db-1 CROND[502]: (root) CMD (x)
Dec 31 14:00:02 db-1 CROND[501]: (root) CMDOUT (12 rows)
Dec 31 14:00:03 db-1 CROND[501]: (root) CMDEND (x)
2027-01-01T02:00:01.000000+00:00 db-1 CROND[602]: (root) CMD (x)
";
    let runs = read("format: cron", jobs, lines.as_bytes());
    assert_eq!(outcomes(&runs), ["late success 12 rows", "early lost"]);
    assert_eq!((runs[0].1.started, runs[0].1.host.as_deref()), (time("2026-12-31T14:00:01Z"), Some("db-1")));
}

#[test]
fn a_discovered_command_keeps_its_arguments_out_of_its_name() {
    let runs = read("format: cron", "", b"Jan  2 02:00:01 h CRON[5]: (root) CMD (PW=hunter2 /bin/dump -phunter2)\n");
    assert!(runs[0].0.starts_with("dump-") && !runs[0].0.contains("hunter"), "{runs:?}");
}

#[test]
fn a_command_matches_whatever_its_password_is() {
    let lines = "Jan  1 02:00:01 h CROND[5]: (root) CMD (mysqldump --password=tulip shop)
Jan  1 02:00:02 h CROND[4]: (root) CMDEND (mysqldump --password=tulip shop)
Jan  2 02:00:01 h CROND[7]: (root) CMD (mysqldump --password=\\345\\257\\206a%b shop)
Jan  2 02:00:02 h CROND[6]: (root) CMDEND (mysqldump --password=\\345\\257\\206a%b shop)
";
    for password in ["***", "tulip"] {
        let job = format!("{{name: dump, command: 'mysqldump --password={password} shop'}}");
        assert_eq!(outcomes(&read("format: cron", &job, lines.as_bytes())), ["dump success"; 2]);
    }
    let discovered = read("format: cron", "", lines.as_bytes());
    assert!(discovered.len() == 2 && discovered[0].0 == discovered[1].0, "{discovered:?}");

    let written_out =
        "{name: a, command: 'mysqldump --password=tulip shop'}, {name: b, command: 'mysqldump --password=rose shop'}";
    assert_eq!(read("format: cron", written_out, lines.as_bytes())[0].0, "a");
}

#[test]
fn a_discovered_name_is_stable() {
    let runs =
        read("format: cron", "", b"Jan  2 02:00:01 h CRON[5]: (root) CMD (/usr/sbin/logrotate /etc/logrotate.conf)\n");
    assert_eq!(runs[0].0, "logrotate-033fd2");
}

#[test]
fn cronie_fails_a_run_that_it_could_not_start() {
    let errors = [
        "CROND[900]: (CRON) ERROR chdir failed (/home/app): No such file or directory",
        "CROND[900]: (CRON) ERROR (setreuid failed): Resource temporarily unavailable",
        "CROND[899]: (app) CMDOUT (execl: couldn't exec `/bin/zsh')",
    ];
    for error in errors {
        let lines = [
            "CROND[900]: (app) CMD (report)",
            "CROND[902]: (root) CMD (other)",
            error,
            "CROND[899]: (app) CMDEND (report)",
            "CROND[901]: (root) CMDEND (other)",
        ];
        let lines = lines.map(|line| format!("Jan  2 02:00:01 h {line}\n")).concat();
        let runs = read("format: cron", "{name: a, command: report}, {name: b, command: other}", lines.as_bytes());
        let got = outcomes(&runs);
        assert!(got.len() == 2 && got[0].starts_with("a failure ") && got[1] == "b success", "{got:?}");
        assert!(error.contains(runs[0].1.message().trim()));
    }
}

#[test]
fn busybox_with_each_prefix() {
    let jobs = r"{name: day, command: 'date +\%F # day'}, {name: cut, command: 'tar cf a'}";
    for (prefix, host) in [
        ("Jan  2 02:00:00 box cron.info crond[9]: ", Some("box")),
        ("2027-01-02T02:00:00+00:00 box crond[9]: ", Some("box")),
        ("Sat Jan  2 02:00:00 2027 cron.err crond[9]: ", None),
        ("2027-01-02T02:00:00.1Z stderr F crond: ", None),
    ] {
        let messages = [
            r"USER root pid  13 cmd date +\%F",
            "can't execute 'sendmail' for user root",
            "user root: process already running: tar cf a%b",
            "USER root pid 1400 cmd tar cf a%b",
        ];
        let runs = read("format: cron", jobs, messages.map(|it| format!("{prefix}{it}\n")).concat().as_bytes());
        assert_eq!(outcomes(&runs), ["day started", "cut started"], "{prefix}");
        assert_eq!((runs[0].1.host.as_deref(), runs[0].1.started.secs()), (host, time("2027-01-02T02:00:00Z").secs()));
    }
}

#[test]
fn busybox_fails_a_run_that_it_could_not_start() {
    let lines = "Jan  1 02:00:00 box cron.err crond[13]: can't execute '/bin/bash' for user root
Jan  1 02:00:00 box cron.info crond[9]: USER root pid  13 cmd x
Jan  2 02:00:00 box cron.info crond[9]: USER root pid   0 cmd x
Jan  3 02:00:00 box cron.info crond[9]: USER root pid  15 cmd x
";
    assert_eq!(
        outcomes(&read("format: cron", "{name: a, command: x}", lines.as_bytes())),
        ["a failure can't execute '/bin/bash' for user root", "a failure crond could not start it", "a started"]
    );
}

pub const STARTING: &str = "7d4958e842da4a758f6c1cdc7b36dcc5";
pub const DONE: &str = "39f53479d3a045ac8e11786248231fbf";
const FAILED: &str = "d9b373ed55a64feb8242e02dbe79a49c";

/// A manager's line about the service `backup`. `manager` is `USER_` or empty. Runs are ten minutes apart.
pub fn journal(manager: &str, host: &str, run: i64, id: &str, message: &str) -> String {
    let entry = json!({
        format!("{manager}UNIT"): "backup.service", format!("{manager}INVOCATION_ID"): format!("{host}{run}"),
        "MESSAGE_ID": id, "MESSAGE": message, "_HOSTNAME": host,
        "__REALTIME_TIMESTAMP": ((1_798_855_200 + run * 600) * 1_000_000).to_string(),
    });
    format!("{entry}\n")
}

#[test]
fn a_users_service_promises_an_end_only_once_it_has_logged_one() {
    let of = |entries: &[(i64, &str, &str)]| {
        let lines: String = entries.iter().map(|(run, id, text)| journal("USER_", "h", *run, id, text)).collect();
        outcomes(&read("format: systemd", "{name: backup}", lines.as_bytes()))
    };
    let simple = [
        (1, DONE, "Started b."),
        (2, STARTING, "Starting b..."),
        (2, DONE, "Started b."),
        (3, DONE, "Started b."),
        (3, FAILED, "no"),
    ];
    assert_eq!(of(&simple), ["backup started", "backup started", "backup failure no"]);
    let oneshot = [(1, STARTING, "Starting b..."), (1, DONE, "Finished b."), (2, STARTING, "Starting b...")];
    assert_eq!(of(&oneshot), ["backup success", "backup lost"]);
}

#[test]
fn only_systemds_own_words_skip_a_run() {
    for (message, status) in [
        ("Finished Resend skipped invoices.", "success"),
        ("Finished Mail what was skipped because of an error.", "success"),
        ("Condition check resulted in Backup being skipped.", "skipped"),
        ("Backup was skipped because of a failed condition check (ConditionACPower=true).", "skipped"),
        ("Finished orders was skipped because of an unmet condition check (ConditionPathExists=/a).", "skipped"),
        ("Backup was skipped because all trigger condition checks failed.", "skipped"),
        ("Backup was skipped because no trigger condition checks were met.", "skipped"),
        ("Backup skipped, unmet condition check ConditionPathExists=!/a", "skipped"),
    ] {
        let runs = read("format: systemd", "{name: backup}", journal("", "h", 1, DONE, message).as_bytes());
        assert_eq!(outcomes(&runs), [format!("backup {status}")], "{message}");
    }
}

#[test]
fn systemd_counts_each_run_once_and_leaves_daemons_alone() {
    let [starting, done, failed] = [STARTING, DONE, FAILED];
    let [clean, exited, not_started] =
        ["7ad2d189f7e94e70a38c781354912448", "98e322203f7a4ed290d09fe03c09fe15", "be02cf6855d2428ba40df7e9d022f03d"];
    let entries = [
        (1, "nginx", starting, "Starting nginx..."),
        (1, "nginx", done, "Started nginx."),
        (2, "backup", starting, "Starting backup..."),
        (2, "backup", clean, "backup.service: Deactivated successfully."),
        (2, "backup", done, "Finished backup."),
        (3, "backup", starting, "Starting backup..."),
        (3, "backup", "", "disk full"),
        (3, "backup", exited, "backup.service: Main process exited"),
        (3, "backup", failed, "backup.service: Failed with result 'exit-code'."),
        (3, "backup", not_started, "Failed to start backup."),
        (4, "simple", done, "Started simple."),
        (4, "simple", clean, "simple.service: Deactivated successfully."),
        (5, "unnamed", starting, "Starting unnamed..."),
        (5, "unnamed", done, "Finished unnamed."),
        (1, "nginx", clean, "nginx.service: Deactivated successfully."),
    ];
    let line = |(run, unit, id, message): (i64, &str, &str, &str)| {
        let (time, unit) = ((1_798_855_200 + run * 600) * 1_000_000, format!("{unit}.service"));
        let mut entry = json!({"_SYSTEMD_UNIT": unit, "MESSAGE": message.as_bytes()});
        if !id.is_empty() {
            entry = json!({"UNIT": unit, "MESSAGE_ID": id, "MESSAGE": message, "INVOCATION_ID": format!("i{run}"), "EXIT_STATUS": "3"});
        }
        entry["__REALTIME_TIMESTAMP"] = time.to_string().into();
        format!("{entry}\n")
    };
    let runs = read("format: systemd", "{name: backup}, {name: simple}", entries.map(line).concat().as_bytes());
    assert_eq!(outcomes(&runs), ["backup success", "backup failure 3 disk full", "simple success", "unnamed success"]);
}

#[test]
fn quartz_with_both_plugins_counts_each_run_once() {
    let runs = read("format: quartz, timezone: Asia/Shanghai", "", &recording("quartz-history.log"));
    let sync = "syncOrders success 42 rows";
    let wanted = [
        sync,
        "billing.sendInvoices failure org.quartz.JobExecutionException: db down",
        "search.rebuildIndex failure java.lang.IllegalStateException: boom",
        "billing.vetoMe skipped",
        "reports.slowReport success",
        sync,
        sync,
        sync,
    ];
    assert_eq!(outcomes(&runs), wanted);
    assert_eq!(
        runs.iter().map(|(_, run)| run.manual).collect::<Vec<_>>(),
        [false, false, false, false, false, false, false, true]
    );
}

const SPRING: &str = "format: spring, start: '^start (?<job>\\w+)', end: '^end (?<job>\\w+)'";

#[test]
fn springs_uncaught_exception_belongs_to_the_run_on_its_thread() {
    let failure = "sendInvoices failure java.lang.IllegalStateException: db down";
    assert!(outcomes(&read(SPRING, "", &recording("spring-single-thread.log"))).contains(&failure.to_owned()));

    let script = [
        ("scheduling-1", "start sendInvoices"),
        ("scheduling-2", "start other"),
        ("scheduling-1", "end sendInvoices"),
        ("scheduling-2", "end other"),
        ("scheduling-1", "Unexpected error occurred in scheduled task"),
        ("scheduling-2", "Not executing 'other'. It's locked."),
    ];
    let trace = "java.lang.IllegalStateException: db down\n\tat a.Jobs.sendInvoices(Jobs.java:8)\n";
    let layouts: [fn(&str, &str, &str) -> String; 7] = [
        |thread, text, trace| {
            format!("2027-01-02 02:00:00.004  INFO 47 --- [{thread:>15}] a.Jobs   : {text}\n\n{trace}")
        },
        |thread, text, trace| {
            format!(
                "\x1b[2m2027-01-02T02:00:00.004Z\x1b[0;39m  INFO 47 --- [shop] [eu] [{thread}] [{:49}] a.Jobs : {text}\n{trace}",
                ""
            )
        },
        |thread, text, trace| {
            format!("{}\n", json!({"process.thread.name": thread, "message": text, "error.stack_trace": trace}))
        },
        |thread, text, trace| {
            format!(
                "{}\n",
                json!({"process": {"thread": {"name": thread}}, "message": text, "error": {"stack_trace": trace}})
            )
        },
        |thread, text, trace| format!("{}\n", json!({"thread_name": thread, "message": text, "stack_trace": trace})),
        |thread, text, trace| {
            let entry = json!({"version": "1.1", "short_message": text, "timestamp": 1_798_855_200.004,
                "_process_thread_name": thread, "_error_stack_trace": trace});
            format!("{entry}\n")
        },
        |thread, text, trace| {
            let entry = json!({"timeMillis": 1_798_855_200_004_i64, "thread": thread, "message": text,
                "thrown": {"extendedStackTrace": trace}});
            format!("{entry}\n")
        },
    ];
    for layout in layouts {
        let log =
            script.map(|(thread, text)| layout(thread, text, if text.starts_with('U') { trace } else { "" })).concat();
        assert_eq!(outcomes(&read(SPRING, "", log.as_bytes())), [failure, "other success", "other locked"], "{log}");
    }
}

/// Lines of `(second, thread, message)` in a Logback pattern. An error has its own logger and a trace.
fn spring_log(pattern: &str, script: &[(u32, &str, &str)]) -> Vec<u8> {
    let line = |(second, thread, text): &(u32, &str, &str)| {
        let (level, logger, class, place, trace) = if text.starts_with("Unexpected") {
            let trace = "java.lang.IllegalStateException: db down\n\tat a.Jobs.settle(Jobs.java:8)\n";
            ("ERROR", "o.s.s.s.TaskUtils$LoggingErrorHandler", "TaskUtils$LoggingErrorHandler", "95", trace)
        } else {
            ("INFO ", "c.e.Jobs", "Jobs", "12", "")
        };
        let clock = format!("02:{:02}:{:02},004", second / 60, second % 60);
        let parts = [
            ("%d", "2027-01-02 %T"),
            ("%T", &clock),
            ("%p", level),
            ("%t", thread),
            ("%c", logger),
            ("%C", class),
            ("%L", place),
            ("%m", text),
        ];
        parts.iter().fold(pattern.to_owned(), |line, (mark, part)| line.replace(mark, part)) + "\n" + trace
    };
    script.iter().map(line).collect::<String>().into_bytes()
}

const THREW: &str = "Unexpected error occurred in scheduled task";

#[test]
fn springs_error_is_found_in_any_pattern() {
    let script = [
        (0, "pool-1-thread-1", "start settle"),
        (1, "pool-1-thread-2", "start other"),
        (2, "pool-1-thread-2", "saw 'Unexpected error occurred in scheduled task' in the audit - going on"),
        (3, "pool-1-thread-1", "end settle"),
        (3, "pool-1-thread-2", "end other - 3 rows"),
        (3, "pool-1-thread-1", THREW),
    ];
    for pattern in [
        "%d %p [%t] %c: %m",
        "%T [%t] %p %c - %m",
        "%T [%t] %p %c -- %m",
        "%T [%t] %p %c - [run,%L] - %m",
        "[%p] %d [%t] %C - %m",
        "[%d] [%p] [%t] [%c:%L] %m",
        "[%d][%t][%p][%C] %m",
        "%d %p %c [%t] %m",
        "%d %p [%c] (%t) %m",
        "%d %p %t %C:%L - %m",
        "%d|%p|%t|%c|%m",
        "%d - %t - %c - %p - %m",
        "%d [%t] [user=7] %p %c (%C.java:%L) - %m",
        "02 Jan 2027 %T %p [%t] %m",
    ] {
        let runs = read(SPRING, "", &spring_log(pattern, &script));
        assert_eq!(
            outcomes(&runs),
            ["settle failure java.lang.IllegalStateException: db down", "other success"],
            "{pattern}"
        );
    }
}

#[test]
fn an_async_failure_goes_to_its_own_job_and_no_other() {
    let of = |jobs, script: &[_]| {
        let runs = read(SPRING, jobs, &spring_log("%d %p [%t] %c: %m", script));
        runs.iter().map(|(job, run)| format!("{job} {}", run.status)).collect::<Vec<_>>()
    };
    let settle = "Unexpected exception occurred invoking async method: public void a.Jobs.settle() throws a.Oops";
    let mail = "Unexpected error occurred invoking async method 'public void a.Mail.send(java.lang.String)'.";
    assert_eq!(of("", &[(0, "task-1", "start nightly"), (3, "task-1", settle)]), ["nightly failure"]);
    assert_eq!(
        of("", &[(0, "task-1", "start nightly"), (3, "task-1", "end nightly"), (3, "task-1", settle)]),
        ["nightly failure"]
    );
    assert_eq!(
        of("", &[(0, "s-1", "start settle"), (0, "s-1", "end settle"), (9, "task-1", settle)]),
        ["settle failure"]
    );
    assert_eq!(of("{name: Jobs.settle}", &[(3, "task-1", settle)]), ["Jobs.settle failure"]);
    assert_eq!(
        of("", &[(0, "task-1", "start a"), (1, "task-2", mail), (2, "task-1", "end a"), (9, "task-1", mail)]),
        ["a success"]
    );
}

#[test]
fn an_exception_long_after_an_end_is_another_jobs() {
    let script = [(0, "s-1", "start other"), (1, "s-1", "end other"), (600, "s-1", THREW)];
    let runs = read(SPRING, "{name: settle}", &spring_log("%d %p [%t] %c - %m", &script));
    assert_eq!(outcomes(&runs), ["other success", "settle failure java.lang.IllegalStateException: db down"]);

    let script = [(0, "s-1", "start settle"), (1, "s-1", "gave up"), (1, "s-1", THREW)];
    let runs =
        read(&format!("{SPRING}, error: ^gave up"), "{name: settle}", &spring_log("%d %p [%t] %c - %m", &script));
    assert_eq!(outcomes(&runs), ["settle failure gave up"]);
}

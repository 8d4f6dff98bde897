//! Each log format, from its lines to runs.

use std::path::Path;

use serde_json::json;
use tickwatch::model::{Action, Origin, Run, text};
use tickwatch::sources::logs::formats::{Lines, Memory, Parser};
use tickwatch::time::Span;

use crate::sim::{Sim, time};
use crate::support::repo_file;

/// `log` is the entry of `logs` less its name and path. The lines come one at a time, with a restart between any two.
fn read(log: &str, jobs: &str, bytes: &[u8]) -> Vec<(String, Run)> {
    let now = time("2027-01-03T12:00:00Z");
    let config = format!("defaults: {{timezone: UTC}}\njobs: [{jobs}]\nlogs: [{{name: a, path: a, {log}}}]");
    let mut sim = Sim::new(&config, now);
    let (parser, mut memory) = (Parser::new(&sim.config.logs[0], &sim.config.plan), Memory::default());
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
fn outcomes(runs: &[(String, Run)]) -> Vec<String> {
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
fn systemd_counts_each_run_once_and_leaves_daemons_alone() {
    const IDS: [&str; 6] = [
        "7d4958e842da4a758f6c1cdc7b36dcc5",
        "7ad2d189f7e94e70a38c781354912448",
        "39f53479d3a045ac8e11786248231fbf",
        "98e322203f7a4ed290d09fe03c09fe15",
        "d9b373ed55a64feb8242e02dbe79a49c",
        "be02cf6855d2428ba40df7e9d022f03d",
    ];
    let [starting, clean, done, exited, failed, not_started] = IDS;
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
    let layouts: [fn(&str, &str, &str) -> String; 5] = [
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
    ];
    for layout in layouts {
        let log =
            script.map(|(thread, text)| layout(thread, text, if text.starts_with('U') { trace } else { "" })).concat();
        assert_eq!(outcomes(&read(SPRING, "", log.as_bytes())), [failure, "other success", "other locked"], "{log}");
    }
}

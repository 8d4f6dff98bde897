//! Each log format, followed by a running sidecar, on a log in which one line in a hundred matters.

use tickwatch::clock;
use tickwatch::time::{Span, Timestamp};

use crate::measure::{median_ms, timed};
use crate::support::{Sidecar, until};

/// Writes a line: of a job's start or end if it is given one, and otherwise of no interest.
type Writer = fn(Timestamp, u64, Option<(&str, bool)>) -> String;

fn words(number: u64, run: Option<(&str, bool)>) -> String {
    let chatter = || format!("served GET /orders/{number} in 12 ms for customer 4711");
    run.map_or_else(chatter, |(job, is_end)| format!("{} {job}", if is_end { "finished" } else { "starting" }))
}

fn plain(at: Timestamp, number: u64, run: Option<(&str, bool)>) -> String {
    format!("{at}  INFO 47 --- [shop] [   scheduling-1] com.example.Jobs    : {}", words(number, run))
}

const FORMATS: [(&str, &str, Writer); 7] = [
    ("pattern", "pattern, PATTERNS", plain),
    ("pattern in CRI", "pattern, PATTERNS", |at, number, run| format!("{at} stdout F {}", plain(at, number, run))),
    ("spring", "spring, PATTERNS", plain),
    ("json", "json, PATTERNS", |at, number, run| {
        format!(r#"{{"@timestamp":"{at}","level":"INFO","thread_name":"t-1","message":"{}"}}"#, words(number, run))
    }),
    ("quartz", "quartz", |at, number, run| match run {
        Some((job, false)) => format!("{at} [s_Worker-1] INFO q - Job {job} fired (by trigger t) at:  0"),
        Some((job, true)) => format!("{at} [s_Worker-1] INFO q - Job {job} execution complete at  0 and reports: null"),
        None => plain(at, number, None),
    }),
    ("cron", "cron", |at, number, run| match run {
        Some((job, is_end)) => {
            format!("{at} db CRON[{number}]: (root) {} (x # {job})", if is_end { "END" } else { "CMD" })
        }
        None => format!("{at} db nginx[7]: {}", words(number, None)),
    }),
    ("systemd", "systemd", |at, number, run| {
        let fields = run.map(|(job, is_end)| {
            let id = if is_end { "7ad2d189f7e94e70a38c781354912448" } else { "7d4958e842da4a758f6c1cdc7b36dcc5" };
            format!(r#""UNIT":"{job}.service","MESSAGE_ID":"{id}","INVOCATION_ID":"{}","#, number / 200)
        });
        format!(
            r#"{{"__REALTIME_TIMESTAMP":"{}000",{}"MESSAGE":"{}"}}"#,
            at.millis(),
            fields.unwrap_or_default(),
            words(number, None)
        )
    }),
];

pub fn follow() {
    for (name, format, write) in FORMATS {
        let format = format.replace("PATTERNS", r"start: 'starting (?<job>\S+)', end: 'finished (?<job>\S+)'");
        let mut sidecar = Sidecar::prepare(&format!("logs: [{{name: a, path: '*.log', format: {format}}}]"));
        sidecar.write("live.log", "");
        sidecar.launch();
        let mut written = 0;
        let mut lines = |count: u64, job: &str| {
            // Each run has a time of its own, or it would be taken for a resend.
            let (end, numbers) = (clock::now(), written..written + count);
            let at = |number: u64| end - Span::from_millis(((numbers.end - number) / 100) as i64);
            written += count;
            let run = |number: u64| number.is_multiple_of(100).then_some((job, number % 200 == 100));
            numbers.clone().map(|number| write(at(number), number, run(number)) + "\n").collect::<String>()
        };
        let await_runs = |runs: u64| until("the runs", || sidecar.metric("tickwatch_runs_total") == Some(runs as f64));
        let mut runs = 0;
        let rates = [200_000, 2_000_000].map(|count| {
            sidecar.write(&format!("{count}.log"), lines(count, &format!("bulk-{count}")));
            runs += count / 200;
            count as f64 / timed(|| await_runs(runs)).1.as_secs_f64()
        });
        let delay = median_ms(9, || {
            sidecar.append("live.log", lines(200, "live"));
            runs += 1;
            await_runs(runs);
        });
        println!(
            "{name:<16}{:>9.0} and {:>9.0} lines a second; a run is visible after {delay:.0} ms",
            rates[0], rates[1]
        );
    }
}

//! Mutated input for each parser written here. Nothing may panic, and whatever parses goes on into the engine.
//!
//! These are a few seeded rounds. `fuzz/run` searches for longer, guided by coverage.

use std::path::Path;

use strum::VariantArray;
use tickwatch::model::diagnosis::Language;
use tickwatch::model::{Action, Event, Origin};
use tickwatch::schedule::{Cron, Dialect};
use tickwatch::sources::events::read_body;
use tickwatch::sources::logs::formats::{Lines, Parser, ParserState};
use tickwatch::time::{Span, Timestamp};

use crate::sim::{Dice, Sim, time};
use crate::support::{Sidecar, outcome, repo_file};

const TOKENS: &str = "0 1 -1 7 24 31 59 60 99 1969 9999 2147483648 4294967295 9223372036854775807 1e308 * ? / - , .. ~ # L W % \\ \" ' ( ) [ ] { } : = @ + é 账 💥 \u{0} \r \t null MON FEB";

fn lines_of(pattern: &str) -> Vec<String> {
    let files = glob::glob(&repo_file(pattern).to_string_lossy()).unwrap().flatten();
    let lines: Vec<String> = files
        .flat_map(|file| std::fs::read_to_string(file).unwrap().lines().take(300).map(String::from).collect::<Vec<_>>())
        .collect();
    assert!(!lines.is_empty(), "{pattern}");
    lines
}

fn pick<'a, T>(dice: &mut Dice, items: &'a [T]) -> &'a T {
    &items[dice.below(items.len() as i64) as usize]
}

fn mutate(dice: &mut Dice, line: &str, corpus: &[String]) -> Vec<u8> {
    let (mut bytes, tokens) = (line.as_bytes().to_vec(), TOKENS.split(' ').chain([" "]).collect::<Vec<_>>());
    for _ in 0..dice.below(4) {
        let start = dice.below(bytes.len() as i64 + 1) as usize;
        let word = bytes[start..].iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        let end = start + *pick(dice, &[0, 1, word, word, bytes.len()]).min(&(bytes.len() - start));
        let other = pick(dice, corpus).as_bytes();
        let with = match dice.below(6) {
            0 => vec![dice.below(256) as u8],
            1 => other.iter().copied().skip(dice.below(other.len() as i64 + 1) as usize).take(20).collect(),
            2 => Vec::new(),
            3 => dice.below(100).to_string().into(),
            _ => pick(dice, &tokens).as_bytes().to_vec(),
        };
        bytes.splice(start..end, with);
    }
    bytes
}

/// Each round gets a stretch of the corpus with its lines mutated.
fn fuzz(corpus: &[String], lines: usize, rounds: u64, mut each: impl FnMut(&mut Dice, &[u8])) {
    for seed in 0..rounds {
        let mut dice = Dice(seed);
        let stretch = corpus.iter().cycle().skip(dice.below(corpus.len() as i64) as usize).take(lines);
        let input = stretch.map(|line| mutate(&mut dice, line, corpus)).collect::<Vec<_>>().join(&b'\n');
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| each(&mut dice, &input)));
        assert!(outcome.is_ok(), "seed {seed}: {}", String::from_utf8_lossy(&input));
    }
}

fn judge(sim: &mut Sim, dice: &mut Dice, events: Vec<Event>) {
    for event in events {
        let origin = pick(dice, &[Origin::Single, Origin::Batch, Origin::Source("a".into())]).clone();
        sim.act(sim.engine.now() + Span::from_secs(dice.below(30)), Action::Events { origin, events: vec![event] });
    }
    sim.restart(sim.engine.now() + Span::from_secs(dice.below(100)));
    for alert in sim.opened() {
        assert!(!alert.summary(Language::En).is_empty() && !alert.summary(Language::Zh).is_empty());
    }
}

#[test]
fn cron() {
    let expression =
        |line: &String| serde_json::from_str::<serde_json::Value>(line).unwrap()["expr"].as_str().unwrap().to_owned();
    let corpus: Vec<String> = lines_of("tests/data/cron-cases/*.jsonl").iter().map(expression).collect();
    fuzz(&corpus, 1, 2000, |dice, input| {
        let at = Timestamp::from_secs(dice.below(5_000_000_000));
        for dialect in Dialect::VARIANTS.iter().copied().map(Some).chain([None]) {
            match Cron::parse(&String::from_utf8_lossy(input), dialect, "America/Santiago".parse().unwrap()) {
                Ok(cron) => {
                    assert!(cron.next_after(at).is_none_or(|next| next > at) && cron.latest_by(at) <= Some(at));
                    assert!(!cron.describe().is_empty() && cron.warnings(at).iter().all(|warning| !warning.is_empty()));
                }
                Err(error) => assert!(!error.explained().is_empty()),
            }
        }
    });
}

#[test]
fn events() {
    let (corpus, now) = (lines_of("tests/data/scenarios/*/*/events.jsonl"), time("2027-12-31T00:00:00Z"));
    fuzz(&corpus, 30, 200, |dice, input| {
        let mut events = Vec::new();
        read_body(input, now, |event| events.extend(event));
        let settings = [
            "cron: '* * * * *', pool: p",
            "every: 1m, retries: 1",
            "fixed_delay: 30s, hosts: [app-1, app-2]",
            "owner: x",
        ];
        let first =
            events.iter().find_map(Event::at).map_or(now, |at| at.resolve(&tickwatch::schedule::Zone::utc(), now));
        let mut sim = Sim::new(
            &format!("jobs: [{{name: '*', {}}}]\npools: [{{name: p, size: 1}}]", pick(dice, &settings)),
            first.max(Timestamp::default()),
        );
        judge(&mut sim, dice, events);
    });
}

#[test]
fn log_formats() {
    let formats = [
        "cron",
        "systemd",
        "quartz",
        "json",
        "spring",
        "spring, PATTERNS",
        "pattern, PATTERNS, encoding: gbk",
        "pattern, PATTERNS, timestamp: '%b %e %T'",
    ];
    let patterns = r"start: 'start (?<job>\S*)', end: 'end (?<job>\S*) ?(?<duration>\S*)', error: 'SEVERE|error'";
    let config = |format: &str| {
        crate::config::parse(&format!("logs: [{{name: a, path: a, format: {}}}]", format.replace("PATTERNS", patterns)))
            .unwrap()
    };
    let parsers = formats.map(config).map(|config| Parser::new(&config.logs[0], &config.plan));
    let mut corpus = lines_of("tests/data/logs/*");
    for (id, message) in [
        ("7d4958e842da4a758f6c1cdc7b36dcc5", "start"),
        ("98e322203f7a4ed290d09fe03c09fe15", "x"),
        ("d9b373ed55a64feb8242e02dbe79a49c", "y"),
    ] {
        let entry = serde_json::json!({"UNIT": "a.service", "MESSAGE_ID": id, "EXIT_STATUS": "3", "__REALTIME_TIMESTAMP": "1798855200000000", "event": message, "job": "a", "ts": 1_798_855_200});
        let docker =
            serde_json::json!({"log": format!("{entry}\n"), "stream": "stdout", "time": "2027-01-02T02:00:00Z"});
        corpus.extend([
            entry.to_string(),
            docker.to_string(),
            "2027-01-02T02:00:00Z stdout P sta".into(),
            "2027-01-02T02:00:00Z stdout F rt a".into(),
            "Jan  2 02:00:00 机 cron.info crond[9]: USER root pid  13 cmd a --token=\\346\\212 \\%F %x # 报".into(),
            "Jan  2 02:00:00 h CROND[9]: (CRON) ERROR chdir failed (/a): gone".into(),
            "[02:00:00]|ERROR|(线程-1) a.B:1 -- Unexpected exception occurred invoking async method: void a.B.c()"
                .into(),
        ]);
    }
    fuzz(&corpus, 20, 100, |dice, bytes| {
        let (mut sim, now) = (Sim::new("", time("2027-01-03T00:00:00Z")), time("2027-01-03T00:00:00Z"));
        for parser in &parsers {
            let mut memory = ParserState::default();
            let found = [bytes, &[]]
                .map(|bytes| parser.read(&Lines { stream: Path::new("a"), bytes, first: 1, now }, &mut memory));
            judge(&mut sim, dice, found.into_iter().flatten().filter_map(|found| found.event.ok()).collect());
        }
    });
}

#[test]
fn crontabs() {
    let folder = Sidecar::prepare("");
    fuzz(&lines_of("tests/data/import/*crontab*"), 100, 10, |dice, input| {
        folder.write("crontab", String::from_utf8_lossy(input).as_bytes());
        let system = dice.one_in(2).then_some("--system");
        let (status, jobs, errors) = outcome(folder.command(&["import", "crontab", "crontab"]).args(system));
        assert!(status == 0 || status == 2, "{errors}");
        crate::config::parse(&jobs).unwrap();
    });
}

//! Lines in every log format.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use tickwatch::config::Config;
use tickwatch::sources::logs::formats::{Lines, Parser, ParserState};
use tickwatch::time::Timestamp;

const CONFIG: &str = r"logs:
  - {name: a, path: a, format: cron}
  - {name: b, path: b, format: systemd}
  - {name: c, path: c, format: quartz}
  - {name: d, path: d, format: json}
  - {name: e, path: e, format: spring}
  - {name: f, path: f, format: pattern, start: 'start (?<job>\S*)', end: 'end (?<job>\S*) ?(?<duration>\S*)', error: SEVERE}
";

static PARSERS: LazyLock<Vec<Parser>> = LazyLock::new(|| {
    let config = Config::parse(CONFIG, Path::new("tickwatch.yaml")).unwrap();
    config.logs.iter().map(|log| Parser::new(log, &config.plan)).collect()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for parser in PARSERS.iter() {
        let (mut state, now) = (ParserState::default(), Timestamp::from_secs(1_799_000_000));
        // An empty read lets go of what the parser holds back.
        for bytes in [bytes, &[]] {
            parser.read(&Lines { stream: Path::new("a"), bytes, first: 1, now }, &mut state);
        }
    }
});

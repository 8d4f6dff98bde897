//! Two polls of Actuator: its tasks, a blank line, and its metrics.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use tickwatch::config::Config;
use tickwatch::sources::actuator::{Responses, read};
use tickwatch::time::{Span, Timestamp};

static CONFIG: LazyLock<Config> = LazyLock::new(|| {
    Config::parse("sources: [{name: a, actuator: {url: 'http://127.0.0.1/actuator'}}]", Path::new("a.yaml")).unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (source, mut position) = (&CONFIG.sources[0], None);
    let watched_since = Timestamp::from_secs(1_799_000_000);
    for (poll, asked) in text.split("\n\n\n").zip([watched_since, watched_since + Span::MINUTE]) {
        let (tasks, metrics) = poll.split_once("\n\n").unwrap_or((poll, ""));
        let (tasks, metrics) = (tasks.into(), Ok(metrics.into()));
        let responses = Responses { watched_since, asked, answered: asked, date: None, tasks, metrics };
        let poll = read(&source.name, Span::MINUTE, source.actuator.as_ref().unwrap(), &responses, position.as_deref());
        position = poll.ok().and_then(|poll| poll.position);
    }
});

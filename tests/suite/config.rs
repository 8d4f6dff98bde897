//! What the config file takes, and how it says what is wrong.

use std::path::Path;

use tickwatch::config::Config;

use crate::support::{Sidecar, outcome, repo_file, until};

pub fn parse(text: &str) -> Result<Config, String> {
    Config::parse(text, Path::new("c.yaml")).map_err(|error| error.to_string())
}

#[test]
fn an_error_gives_the_line_and_the_fix() {
    let cases = [
        ("jobs:\n  - name: a\n    corn: x", "c.yaml:3: jobs[0].corn: unknown key `corn`: did you mean `cron`?"),
        ("jobs:\n  - name: a\n    grace: 1m\n    grace: 2m", "c.yaml:4: jobs[0]: duplicate key `grace`"),
        ("jobs:\n  - name: a\n  - name: a", "c.yaml:3: jobs[1].name: `a` is used twice"),
        ("jobs:\n  - name: a\n    cron: 0 0 30 2 *", "c.yaml:3: jobs[0].cron: `0 0 30 2 *` never fires"),
        ("jobs:\n  - name: a\n    cron: */5 * * * *", "Put quotes around"),
        ("jobs:\n  - name: a\n    cron: 0 0 2 * * 1", "Monday"),
        ("jobs:\n  - name: a\n    every: 5M", "c.yaml:3: jobs[0].every: `5M` could be minutes or months"),
        ("jobs:\n  - name: a\n    notify: [ops]", "c.yaml:3: jobs[0].notify: there is no receiver `ops`"),
        (
            "tokens:\n  - {token:abc, scope: read}",
            "c.yaml:2: tokens[0].token:***: write `token: ` with a colon and a space",
        ),
        ("jobs:\n  - name: a\n  \tgrace: 1m", "c.yaml:3: this line is indented with a tab"),
        ("jobs:\n\u{a0} - name: a", "c.yaml:2: this line has a no-break space"),
        ("jobs:\n  - name: a\n    grace:\u{a0}1m", "c.yaml:3: this line has a no-break space"),
        ("jobs:\n  -\u{3000}name: a", "c.yaml:2: this line has the invisible character U+3000"),
        ("jobs:\n  - name：a", "c.yaml:2: this line has a full-width colon"),
        ("\ndatabase: ${TICKWATCH_TEST_UNSET}", "c.yaml:2: database: the environment variable TICKWATCH_TEST_UNSET"),
    ];
    for (text, wanted) in cases {
        let error = parse(text).unwrap_err();
        assert!(error.contains(wanted), "{error}");
    }
}

#[test]
fn an_error_does_not_repeat_a_secret() {
    for text in [
        "receivers: [{name: a, webhook: {url: 'htp:/hunter2'}}]",
        "receivers: [{name: a, webhook: hunter2}]",
        "receivers: [{name: a, email: {smtp: 'me:hunter2@host', from: a@example.com, to: a@example.com}}]",
        "tokens: [hunter2]",
        "tokens: [{token:hunter2, scope: read}]",
        "tokens: [{token=hunter2, scope: read}]",
        "tokens: [{hunter2, scope: read}]",
        "tokens: [{token: abc,hunter2, scope: read}]",
        "tokens: {0a1b2c3dhunter2: admin}",
        "tokens: [{token: read, scope: 0a1b2c3dhunter2}]",
        "tokens: [{token: 'a${hunter2!}', scope: read}]",
        "tokens: [{0a1b2c3d4e5fhunter2: 1, 0a1b2c3d4e5fhunter2: 2}]",
        "receivers: [{name: a, webhook: {url: 'https://a', headers: {Authorization:hunter2}}}]",
        "listen: 127.0.0.1:9630\n  database:postgres://app:hunter2@db/app",
        "retention: 0a1b2c3d4e5fhunter2",
        "tokens: [{token: 'hunter2 x', scope: read}]",
    ] {
        assert!(!parse(text).unwrap_err().contains("hunter2"), "{text}");
    }
}

#[test]
fn anchors_merge_and_defaults_fill_in() {
    let text = "x-night: &night {cron: '0 2 * * *', grace: 5m}
defaults: {timezone: Asia/Shanghai, owner: '${TICKWATCH_TEST_UNSET:-ops}'}
jobs:
  - {<<: *night, name: a, grace: 10m}";
    let job = parse(text).unwrap().plan.job(&"a".into(), None).unwrap();
    assert_eq!((job.cron().unwrap().expression(), job.zone.name()), ("0 2 * * *", "Asia/Shanghai"));
    assert_eq!((job.rules.grace.unwrap().exact(), job.rules.owner.as_deref()), ("10m".into(), Some("ops")));
}

#[test]
fn the_example_runs_as_it_is_however_it_is_saved() {
    let example = std::fs::read_to_string(repo_file("config/tickwatch.yaml")).unwrap();
    let mut sidecar = Sidecar::start(&example);
    assert!(!sidecar.list("/api/v1/jobs", "jobs").is_empty());
    sidecar.stop();

    let windows = format!("\u{feff}{}", example.replace('\n', "\r\n"));
    for bytes in [windows.clone().into_bytes(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        sidecar.write("tickwatch.yaml", bytes);
        let (status, out, errors) = outcome(&mut sidecar.command(&["check", "--config", "tickwatch.yaml"]));
        assert!(status == 0 && out.contains("is valid"), "{out}{errors}");
    }
}

#[test]
fn included_files_add_jobs_and_own_their_errors() {
    let mut sidecar = Sidecar::prepare("include: jobs.d\njobs: [{name: main}]");
    std::fs::create_dir(sidecar.path("jobs.d")).unwrap();
    sidecar.write("jobs.d/a.yaml", "jobs: [{name: first}]");
    sidecar.launch();
    sidecar.write("jobs.d/b.yml", "jobs:\n  - name: second\n  - name: main\n");
    until("the refusal", || sidecar.log().contains("jobs.d/b.yml:3: jobs[1].name: `main` is used twice"));
    std::fs::write(sidecar.path("jobs.d/b.yml"), "jobs: [{name: second}]").unwrap();
    until("the mended file", || sidecar.list("/api/v1/jobs", "jobs").len() == 3);
}

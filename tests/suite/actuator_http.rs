//! The `actuator` source's settings and requests.

use tickwatch::model::Action;
use tickwatch::sources::actuator::Application;
use tickwatch::sources::polled::{Poll, Polled};

use crate::config::parse;
use crate::support::{Hook, Reply};

const NO_TASKS: &str = r#"{"cron":[],"fixedDelay":[],"fixedRate":[]}"#;

fn poll(server: &Hook, settings: &str) -> Result<Poll, String> {
    let config = format!("sources: [{{name: a, actuator: {{url: '{}/manage/?key=hunter2', {settings}}}}}]", server.url);
    let source = parse(&config).unwrap().sources.remove(0);
    let mut application = Application::new(source.name, source.interval, source.actuator.unwrap());
    tokio::runtime::Runtime::new().unwrap().block_on(application.poll(None, tickwatch::clock::now()))
}

#[test]
fn credentials_are_sent_and_prometheus_is_optional() {
    for (settings, header) in [("username: a, password: b", "Basic YTpi"), ("authorization: Bearer t", "Bearer t")] {
        let server = Hook::answering(|request| match request.uri.path() {
            "/manage/scheduledtasks" => Reply::new(200, NO_TASKS),
            _ => Reply::new(404, ""),
        });
        poll(&server, settings).unwrap();
        let sent: Vec<String> = server.requests().iter().map(|it| it.header("authorization").to_owned()).collect();
        assert_eq!(sent, [header, header]);
    }
}

#[test]
fn jobs_are_found_whatever_prometheus_answers() {
    for status in [302, 401, 403, 406, 500, 503] {
        let server = Hook::answering(move |request| match request.uri.path() {
            "/manage/scheduledtasks" => Reply::new(200, r#"{"custom":[{"runnable":{"target":"a.B.c"}}]}"#),
            _ => Reply::new(status, ""),
        });
        let actions = poll(&server, "").unwrap().actions;
        assert!(
            matches!(&actions[0], Action::Inventory(inventory) if inventory.jobs[0].name == "a.B.c"),
            "{actions:?}"
        );
    }
}

#[test]
fn a_bad_answer_gives_the_fix_and_no_secret() {
    for (status, body, wanted) in [
        (404, "hunter2".to_owned(), "management.endpoints.web.exposure.include"),
        (401, "hunter2".to_owned(), "check `username`"),
        (302, "hunter2".to_owned(), "redirects are not followed"),
        (200, r#"{"cron":"hunter2"}"#.to_owned(), "Spring's task list"),
        (200, r#"{"code":401,"hunter2":"sign in"}"#.to_owned(), "it has no `cron`"),
        (200, "[]".to_owned(), "Spring's task list"),
        (200, " ".repeat(17 << 20), "limit of 16 MiB"),
    ] {
        let error = poll(&Hook::answering(move |_| Reply::new(status, &body)), "").unwrap_err();
        assert!(error.contains(wanted) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn bad_settings_are_named() {
    for (settings, wanted) in [
        ("url: hunter2", "actuator.url: is not a URL"),
        ("url: 'http://a', password: hunter2", "actuator.password: has no `username`"),
        ("url: 'http://a', username: a, authorization: hunter2", "give either"),
        (r#"url: 'http://a', authorization: "hunter2\nx""#, "must be one line"),
    ] {
        let error = parse(&format!("sources: [{{name: a, actuator: {{{settings}}}}}]")).unwrap_err();
        assert!(error.contains(wanted) && !error.contains("hunter2"), "{error}");
    }
}

//! The pages as HTML. `tests/real/browser.rs` uses them in a browser.

use std::collections::BTreeSet;

use regex::Regex;
use reqwest::Method;
use serde_json::json;
use url::Url;

use crate::support::{Answer, Hook, Sidecar, Smtp, eventually, outcome, until};

const TOKENS: &str = "tokens: [{token: secret-ingest, scope: ingest}, {token: secret-read, scope: read}, {token: secret-admin, scope: admin}]";

fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(|found| found[1].replace("&#38;", "&").replace("&amp;", "&"))
        .collect()
}

fn header<'a>(answer: &'a Answer, name: &str) -> &'a str {
    answer.headers.get(name).unwrap_or_else(|| panic!("no {name}: {answer:?}")).to_str().unwrap()
}

#[track_caller]
fn assert_shows(answer: &Answer, status: u16, text: &str) {
    assert!(answer.status == status && answer.text.contains(text), "no {status} with {text}: {answer:?}");
}

/// Someone with a cookie, or an empty one.
struct Reader<'a> {
    sidecar: &'a Sidecar,
    cookie: String,
}

impl<'a> Reader<'a> {
    fn new(sidecar: &'a Sidecar) -> Self {
        Self { sidecar, cookie: String::new() }
    }

    fn signed_in(sidecar: &'a Sidecar, token: &str) -> Self {
        let answer = Self::new(sidecar).post("/sign-in", &format!("token={token}"));
        Self { sidecar, cookie: header(&answer, "set-cookie").split(';').next().unwrap().into() }
    }

    fn get(&self, path: &str) -> Answer {
        Answer::of(self.sidecar.request(Method::GET, path).header("cookie", &self.cookie))
    }

    fn post(&self, path: &str, form: &str) -> Answer {
        Answer::of(self.sidecar.request(Method::POST, path).header("cookie", &self.cookie).body(form.to_owned()))
    }

    fn csrf(&self) -> String {
        format!("csrf={}", captures(r#"name="csrf" value="(.*?)""#, &self.get("/silences").text)[0])
    }

    fn submit(&self, path: &str, form: &str) -> Answer {
        self.post(path, &format!("{}&{form}", self.csrf()))
    }
}

fn fail(sidecar: &Sidecar) {
    sidecar.send(
        json!({"job": "a/b c", "event": "end", "status": "failure", "host": "h", "pool": "p", "message": "db down"}),
    );
    sidecar.await_alert("failing");
}

#[test]
fn with_no_data_each_page_says_so() {
    let sidecar = Sidecar::start("");
    for (path, text) in [
        ("/", &*format!("curl -fsS {}/ping/my-first-job", sidecar.url)),
        ("/alerts", "There are none"),
        ("/timeline", "No run in this time"),
        ("/hosts", "No pool is known"),
        ("/silences", "Nothing is silenced"),
        ("/sources", "Nothing has been rejected"),
        ("/edit", "never missed"),
        ("/preview?sort=cron&schedule=30+2+*+*+*", "at 02:30 every day"),
    ] {
        assert_shows(&sidecar.get(path), 200, text);
    }
    for path in ["/jobs/x", "/alerts/x", "/edit?job=x"] {
        assert_shows(&sidecar.get(path), 404, "<code>x</code>");
    }
}

#[test]
fn with_data_each_page_shows_it_under_a_strict_policy() {
    let hook = Hook::start();
    let sidecar =
        Sidecar::start(&format!("receivers: [{{name: ops, group_wait: 0s, webhook: {{url: '{}'}}}}]", hook.url));
    fail(&sidecar);
    sidecar.post("/api/v1/events", json!({"job": "a", "event": "end", "at": "noon"}));
    until("the delivery", || sidecar.get("/alerts/1").text.contains(">delivered<"));
    sidecar.post("/api/v1/silences", json!({"job": "x", "for": "1h", "reason": "moving house"}));
    let inline = Regex::new(r#"<style|<script>| style=| on\w+=|(src|href)="(https?:)?//"#).unwrap();
    for (path, text) in [
        ("/", "1 open alert"),
        ("/jobs/a%2Fb%20c", "db down"),
        ("/alerts", "a/b c is failing"),
        ("/alerts?job=a%2Fb%20c", "Alerts of <a"),
        ("/alerts/1", "<td>ops</td>"),
        ("/timeline", r#"<rect class="failure""#),
        ("/hosts", "timeline?host=h"),
        ("/silences", "moving house"),
        ("/sources", "<code>noon</code> is not a time"),
        ("/edit?job=a%2Fb%20c", r#"jobs/a%2Fb%20c">Cancel"#),
    ] {
        let page = sidecar.get(path);
        assert_shows(&page, 200, text);
        let policy = header(&page, "content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && policy.contains("frame-ancestors 'none'"), "{policy}");
        assert!(!policy.contains("unsafe") && !inline.is_match(&page.text), "{path}");
    }
}

#[test]
fn the_command_on_a_jobs_page_reports_to_it() {
    let sidecar = Sidecar::start("jobs: [{name: -x}]");
    let command = &captures(">tickwatch (run .*?) your-command<", &sidecar.get("/jobs/-x").text)[0];
    let (status, _, errors) = outcome(sidecar.command(&Vec::from_iter(command.split(' '))).arg("true"));
    assert_eq!(status, 0, "{errors}");
    until("the run", || !sidecar.runs("-x").is_empty());
}

#[test]
fn a_resolved_alert_gives_no_advice() {
    let sidecar = Sidecar::start("");
    fail(&sidecar);
    assert_shows(&sidecar.get("/alerts/1"), 200, "fix the cause");
    sidecar.send(json!({"job": "a/b c", "event": "end", "host": "h"}));
    let page =
        eventually("it to resolve", || Some(sidecar.get("/alerts/1").text).filter(|it| it.contains(">resolved<")));
    assert!(page.contains("db down") && !page.contains("fix the cause"), "{page}");
}

#[test]
fn the_overview_puts_trouble_first_and_pages_at_the_table() {
    let sidecar = Sidecar::start("");
    sidecar.send(serde_json::Value::from_iter(
        (0..60).map(|index| json!({"job": format!("J{index:02}"), "event": "end"})),
    ));
    fail(&sidecar);
    let rows = |path| captures(r#"<td><a href="[^"]*">(.*?)<"#, &sidecar.get(path).text);
    assert_eq!((&rows("/")[..2], rows("/").len()), (&["a/b c".to_owned(), "J00".into()][..], 50));
    assert_eq!([rows("/?page=2").len(), rows("/?page=9").len(), rows("/?q=j5").len()], [11, 11, 10]);
    assert_eq!(rows("/?state=critical"), ["a/b c"]);
    assert_shows(&sidecar.get("/?q=j"), 200, r#"?q=j&#38;page=2#jobs""#);
}

#[test]
fn the_form_adds_edits_and_removes_and_keeps_what_it_does_not_show() {
    let sidecar = Sidecar::start("jobs: [{name: owned}]");
    let (reader, job) = (Reader::new(&sidecar), || sidecar.get("/api/v1/jobs/a").json());
    let refused = reader.submit("/edit", "name=a&sort=cron&schedule=0+25+*+*+*&owner=kept");
    assert_shows(&refused, 400, r#"value="kept""#);
    let added = reader.submit("/edit", &format!("name=a&sort=every&schedule=90m&rerun_url={}", sidecar.url));
    assert_eq!(header(&added, "location"), "./jobs/a");
    assert_eq!(job()["can_rerun"], false);
    assert_shows(&reader.submit("/edit", "name=a"), 400, "already a job");

    let settings = json!({"every": "90m", "owner": "ops", "labels": {"tier": "gold"}});
    Answer::of(sidecar.request(Method::PUT, "/api/v1/jobs/a").json(&settings));
    assert_shows(&reader.get("/edit?job=a"), 200, r#"name="schedule" value="1h30m""#);
    assert_eq!(reader.submit("/edit", "job=a&sort=cron&schedule=0+2+*+*+*&owner=&failures=2").status, 303);
    assert_eq!(
        json!([job()["schedule"]["cron"], job()["owner"], job()["labels"]]),
        json!(["0 2 * * *", null, {"tier": "gold"}])
    );

    assert_eq!([reader.submit("/jobs/a/remove", "").status, reader.get("/jobs/a").status], [303, 404]);
    assert_shows(&reader.submit("/edit", "job=owned"), 409, "config file");
    assert_shows(&reader.submit("/jobs/owned/remove", ""), 409, "config file");
    assert!(!reader.get("/jobs/owned").text.contains("Remove"));
}

#[test]
fn signing_in_takes_a_read_or_admin_token_and_ends_with_it() {
    let sidecar = Sidecar::start(TOKENS);
    let stranger = Reader::new(&sidecar);
    assert_shows(&stranger.get("/alerts?state=all"), 401, r#"name="back" value="alerts?state=all""#);
    for token in ["wrong", "secret-ingest", ""] {
        assert_shows(&stranger.post("/sign-in", &format!("token={token}")), 401, "not a token");
    }
    for (back, location) in [("alerts", "./alerts"), ("//other.example", "./"), ("%5Cother.example", "./")] {
        let answer = stranger.post("/sign-in", &format!("token=secret-read&back={back}"));
        let cookie = header(&answer, "set-cookie");
        assert!(cookie.contains("HttpOnly; SameSite=Lax") && !cookie.contains("secret"), "{cookie}");
        assert_eq!(header(&answer, "location"), location);
    }
    let admin = Reader::signed_in(&sidecar, "secret-admin");
    assert_eq!([admin.get("/").status, admin.get("/api/v1/jobs").status], [200, 401]);
    let prolonged = Reader { sidecar: &sidecar, cookie: admin.cookie.replace('=', "=1") };
    assert_eq!(prolonged.get("/").status, 401);
    assert!(header(&admin.submit("/sign-out", ""), "set-cookie").starts_with("tickwatch=; Max-Age=0"));
    sidecar.write("tickwatch.yaml", TOKENS.replace("secret-admin", "another"));
    until("the session to end", || admin.get("/").status == 401);
}

#[test]
fn a_button_pressed_after_the_session_ended_leads_back_to_a_page() {
    let sidecar = Sidecar::start(TOKENS);
    assert_shows(&Reader::new(&sidecar).post("/alerts/1/ack", ""), 401, r#"name="back" value="""#);
}

#[test]
fn a_read_token_sees_no_buttons_and_changes_nothing() {
    let mut sidecar = Sidecar::start(TOKENS);
    sidecar.token = Some("secret-admin".into());
    fail(&sidecar);
    sidecar.token = None;
    let reader = Reader::signed_in(&sidecar, "secret-read");
    for path in ["/", "/jobs/a%2Fb%20c", "/alerts/1", "/silences"] {
        assert_eq!(captures("<button.*?>(.*?)<", &reader.get(path).text), ["Sign out"], "{path}");
    }
    for path in ["/alerts/1/ack", "/jobs/a%2Fb%20c/pause", "/silences", "/edit"] {
        assert_shows(&reader.submit(path, ""), 403, "needs the admin scope");
    }
}

#[test]
fn a_form_without_its_csrf_value_or_from_another_site_is_refused() {
    for config in ["", TOKENS] {
        let sidecar = Sidecar::start(&format!("jobs: [{{name: a}}]\n{config}"));
        let reader =
            if config.is_empty() { Reader::new(&sidecar) } else { Reader::signed_in(&sidecar, "secret-admin") };
        for form in ["", "csrf=", "csrf=guess"] {
            assert_shows(&reader.post("/jobs/a/pause", form), 403, "another site");
        }
        for (name, value) in [("origin", "https://other.example"), ("sec-fetch-site", "same-site")] {
            for path in ["/jobs/a/pause", "/sign-in"] {
                let request = sidecar.request(Method::POST, path).header("cookie", &reader.cookie).header(name, value);
                assert_shows(&Answer::of(request.body(reader.csrf() + "&token=secret-admin")), 403, "another site");
            }
        }
        assert_shows(&reader.get("/jobs/a"), 200, ">Pause<");
        assert_eq!(reader.submit("/jobs/a/pause", "").status, 303);
        assert_shows(&reader.get("/jobs/a"), 200, ">Resume<");
    }
}

#[test]
fn every_link_stays_under_the_prefix_whether_or_not_the_proxy_strips_it() {
    const PUBLIC: &str = "https://ops.example/tools/cron/";
    let sidecar = Sidecar::start(&format!("external_url: {PUBLIC}"));
    fail(&sidecar);
    assert_eq!(sidecar.alerts()[0]["url"], format!("{PUBLIC}jobs/a%2Fb%20c"));
    assert_eq!(header(&sidecar.get("/tools/cron"), "location"), PUBLIC);
    for passed_on in ["/", "/tools/cron/"] {
        let (mut seen, mut waiting) = (BTreeSet::new(), vec![Url::parse(PUBLIC).unwrap()]);
        while let Some(url) = waiting.pop() {
            let inner = url.as_str().strip_prefix(PUBLIC).unwrap_or_else(|| panic!("{url} has left the prefix"));
            if !seen.insert(url.path().to_owned()) {
                continue;
            }
            let page =
                Answer::of(sidecar.request(Method::GET, &format!("{passed_on}{inner}")).header("host", "ops.example"));
            // A form's target takes only POST.
            assert!(matches!(page.status, 200 | 405), "{url}: {page:?}");
            let links = captures(r#"(?:href|src|action|data-preview)="(.*?)""#, &page.text);
            waiting.extend(links.iter().map(|link| url.join(link).unwrap()));
        }
        assert!(seen.len() > 14, "{seen:?}");
        let pause = format!("{passed_on}jobs/a%2Fb%20c/resume");
        assert_eq!(header(&Reader::new(&sidecar).submit(&pause, ""), "location"), "./../../jobs/a%2Fb%20c");
    }
}

#[test]
fn a_runbook_is_a_link_only_if_it_is_a_web_address_and_mails_link_to_the_job() {
    let smtp = Smtp::start();
    let email = format!("{{smtp: '{}', from: a@example.com, to: b@example.com}}", smtp.url);
    let sidecar = Sidecar::start(&format!(
        "external_url: https://ops.example
jobs: [{{name: a, runbook: 'https://wiki.example/a'}}, {{name: b, runbook: 'javascript:alert(1)'}}]
receivers: [{{name: mail, group_wait: 1s, digest: '* * * * * *', email: {email}}}]"
    ));
    sidecar.send(json!(["a", "b"].map(|job| json!({"job": job, "event": "end", "status": "failure"}))));
    let mail = |text| eventually(text, || smtp.mails().into_iter().find(|mail| mail.html.contains(text))).html;
    for html in [mail("javascript:"), sidecar.get("/alerts").text] {
        assert!(html.contains(r#"href="https://wiki.example/a""#) && !html.contains(r#"href="javascript"#), "{html}");
    }
    assert!(mail("Open now (2)").contains(r#"href="https://ops.example/jobs/b""#));
}

#[test]
fn only_a_job_that_nobody_else_declares_has_buttons_to_rename_and_remove_it() {
    let sidecar = Sidecar::start("jobs: [{name: owned}]");
    sidecar.send(json!({"job": "a", "event": "end"}));
    let reader = Reader::new(&sidecar);
    for (job, has_buttons) in [("a", true), ("owned", false)] {
        let page = reader.get(&format!("/jobs/{job}")).text;
        assert_eq!([page.contains("/rename"), page.contains("/remove")], [has_buttons; 2], "{job}");
    }
    assert_shows(&reader.submit("/jobs/owned/rename", "to=b"), 409, "the config file");
    assert!(header(&reader.submit("/jobs/a/rename", "to=+b%2Fc+"), "location").ends_with("jobs/b%2Fc"));
    assert_eq!(sidecar.runs("b/c").len(), 1);
}

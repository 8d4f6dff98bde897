//! The pages in Chromium.

use serde_json::json;
use tickwatch::views::segment;

use crate::support::{Hook, Sidecar, free_port};
use crate::webdriver::{Browser, ENTER, TAB};

const NONE: [&str; 0] = [];

fn fail(sidecar: &Sidecar, job: &str) {
    sidecar.send(json!({"job": job, "event": "end", "status": "failure"}));
    sidecar.await_alert("failing");
}

#[test]
fn an_admin_signs_in_under_a_prefix_and_uses_every_button() {
    let (hook, url) = (Hook::start(), format!("http://127.0.0.1:{}", free_port()));
    let mut sidecar = Sidecar::prepare(&format!(
        "external_url: {url}/cron
tokens: [{{token: secret-admin, scope: admin}}]
jobs: [{{name: billing, rerun_url: '{}'}}]",
        hook.url
    ));
    (sidecar.url, sidecar.token) = (url, Some("secret-admin".into()));
    sidecar.launch();
    fail(&sidecar, "billing");
    let browser = Browser::start();
    browser.open(sidecar.alerts()[0]["url"].as_str().unwrap());
    let complaints = browser.complaints();
    assert!(complaints.len() == 1 && complaints[0].contains("401"), "{complaints:?}");
    browser.fill("token", &format!("secret-admin{ENTER}"));

    browser.click("Acknowledge");
    browser.await_text("acknowledged");
    browser.click("Silence…");
    browser.fill("reason", &format!("known{ENTER}"));
    browser.await_text("silenced");
    assert_eq!(sidecar.list("/api/v1/silences", "silences")[0]["reason"], "known");
    for answer in ["dismiss", "accept"] {
        browser.click("Run again");
        browser.answer_dialog(answer);
    }
    browser.await_text("asked to run again");
    assert_eq!(hook.requests().len(), 1);
    browser.click("Pause");
    browser.await_text("paused");
    browser.click("Resume");
    browser.until("!document.body.innerText.includes('paused')");
    browser.click("Silences");
    browser.click("End now");
    browser.await_text("ended");

    browser.click("Jobs");
    browser.click("Add a job");
    browser.fill("name", "nightly");
    browser.fill("timezone", "Asia/Shanghai");
    browser.fill("schedule", "30 2 * *");
    browser.until("document.querySelector('#preview .error') !== null");
    browser.fill("schedule", " *");
    browser.await_text("at 02:30 every day");
    browser.until("/^(19|20):30$/.test(document.querySelector('#preview time').dataset.yours)");
    browser.click("Save");
    browser.until("location.pathname === '/cron/jobs/nightly'");
    browser.click("Remove");
    browser.answer_dialog("accept");
    browser.until("location.pathname === '/cron/'");
    assert_eq!(sidecar.get("/api/v1/jobs/nightly").status, 404);
    assert_eq!(browser.complaints(), NONE);
    browser.click("Sign out");
    browser.await_text("Sign in");
}

#[test]
fn a_page_refreshes_under_the_keyboard_and_says_when_it_cannot() {
    let (mut sidecar, browser) = (Sidecar::start(""), Browser::start());
    for reason in ["older", "newer"] {
        sidecar.post("/api/v1/silences", json!({"job": reason, "for": "1h", "reason": reason}));
    }
    browser.open(&format!("{}/silences", sidecar.url));
    // Past the link that skips the menu, the form's six controls and the first silence.
    browser.press(&format!("{TAB}{ENTER}{}", TAB.repeat(8)));
    let is_on_older = "document.activeElement.closest('tr')?.innerText.includes('older')";
    browser.until(is_on_older);
    fail(&sidecar, "billing");
    browser.until("document.title.startsWith('(1)')");
    assert_eq!(browser.evaluate(is_on_older), true);
    browser.press(ENTER);
    browser.await_text("ended");
    let silences = sidecar.list("/api/v1/silences", "silences");
    assert!(silences.iter().all(|it| it["active"] == (it["reason"] == "newer")), "{silences:?}");
    assert_eq!(browser.complaints(), NONE);

    // A choice that is not yet sent outlasts a refresh, and does not hide that the server has gone.
    browser.evaluate("document.querySelector('select').value = 'slow'");
    sidecar.stop();
    let refresh = || browser.evaluate("document.dispatchEvent(new Event('visibilitychange'))");
    refresh();
    browser.await_text("cannot be refreshed");
    sidecar.launch();
    refresh();
    browser.until("document.getElementById('stale').hidden");
    assert_eq!(browser.evaluate("document.querySelector('select').value"), "slow");
}

#[test]
fn markup_stays_text_and_no_page_scrolls_sideways() {
    const MARKUP: &str = r#""'></title></pre><img id=planted src=x onerror=alert(1)>"#;
    let (sidecar, browser) = (Sidecar::start(""), Browser::start());
    let name = format!("{MARKUP:W<200}");
    let host = format!("{MARKUP:H<200}");
    sidecar
        .send(json!({"job": name, "event": "end", "status": "failure", "host": host, "pool": name, "message": name}));
    sidecar.post("/api/v1/events", json!({"job": "a", "event": "end", "at": MARKUP}));
    sidecar.post("/api/v1/silences", json!({"job": name, "for": "1h", "reason": name}));
    sidecar.await_alert("failing");
    let job = segment(&name);
    let named =
        [format!("jobs/{job}"), format!("edit?job={job}"), format!("alerts?job={job}"), format!("timeline?pool={job}")];
    for path in named.iter().map(String::as_str).chain(["", "alerts/1", "hosts", "silences", "sources"]) {
        browser.open(&format!("{}/{path}", sidecar.url));
        browser.await_text("<img id=planted");
        assert_eq!(browser.evaluate("document.getElementById('planted')"), json!(null), "/{path}");
        browser.evaluate("document.querySelectorAll('details').forEach((it) => it.open = true)");
        for width in [360, 830, 1280] {
            browser.resize(width);
            let excess =
                browser.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth");
            assert_eq!(excess, 0, "/{path} at {width}");
        }
    }
    assert_eq!(browser.complaints(), NONE);

    browser.resize(360);
    browser.open(&sidecar.url);
    browser.fill("q", &format!("nothing{ENTER}"));
    browser.await_text("No job fits");
    browser.until("document.querySelector('td.empty').getBoundingClientRect().bottom <= innerHeight");
}

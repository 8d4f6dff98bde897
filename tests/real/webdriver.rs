//! Headless Chromium, driven through chromedriver.

use reqwest::blocking::Client;
use serde_json::{Value, json};

use crate::programs::{Program, command};
use crate::support::{Answer, eventually, http, until};

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";

pub struct Browser {
    session: String,
    client: Client,
    _driver: Program,
}

impl Browser {
    /// Its clock is in Berlin.
    pub fn start() -> Self {
        let mut driver = Program::prepare();
        let mut launch = command("chromedriver");
        launch.arg(format!("--port={}", driver.port)).env("TZ", "Europe/Berlin").env("TMPDIR", driver.folder());
        driver.launch(&mut launch);
        let quiet =
            ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"];
        let mut args = [&["--headless", "--disable-gpu", "--no-first-run"], &quiet[..]].concat();
        args.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        // Chromium will not start as root otherwise.
        args.extend(nix::unistd::geteuid().is_root().then_some("--no-sandbox"));
        let options = json!({"binary": command("chromium").get_program().to_str(), "args": args});
        let wanted = json!({"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "WARNING"}});
        let mut browser =
            Self { session: format!("http://{}/session", driver.address()), client: http(), _driver: driver };
        let session = browser.call("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser.resize(1280);
        browser
    }

    fn attempt(&self, path: &str, body: Value) -> Result<Value, String> {
        let answer = Answer::of(self.client.post(format!("{}{path}", self.session)).json(&body));
        if answer.status == 200 { Ok(answer.json()["value"].take()) } else { Err(answer.text) }
    }

    #[track_caller]
    fn call(&self, path: &str, body: Value) -> Value {
        self.attempt(path, body).unwrap()
    }

    pub fn resize(&self, width: u32) {
        let params = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.call("/goog/cdp/execute", json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": params}));
    }

    pub fn open(&self, url: &str) {
        self.call("/url", json!({"url": url}));
    }

    #[track_caller]
    pub fn evaluate(&self, expression: &str) -> Value {
        self.call("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// Waits until a JavaScript expression is true. A page may load meanwhile.
    #[track_caller]
    pub fn until(&self, expression: &str) {
        let script =
            json!({"script": format!("return document.readyState === 'complete' && {expression}"), "args": []});
        until(expression, || self.attempt("/execute/sync", script.clone()) == Ok(true.into()));
    }

    #[track_caller]
    pub fn await_text(&self, text: &str) {
        self.until(&format!("document.body.innerText.includes({})", json!(text)));
    }

    /// Tries again if the element is not there yet, or a refresh has just replaced it.
    #[track_caller]
    fn act_on(&self, xpath: &str, action: &str, body: Value) {
        eventually(xpath, || {
            let found = self.attempt("/element", json!({"using": "xpath", "value": xpath})).ok()?;
            let id = found.as_object()?.values().next()?.as_str()?;
            self.attempt(&format!("/element/{id}/{action}"), body.clone()).ok()
        });
    }

    /// The first link, button or summary with this text.
    #[track_caller]
    pub fn click(&self, text: &str) {
        self.act_on(
            &format!("//*[self::a or self::button or self::summary][normalize-space()='{text}']"),
            "click",
            json!({}),
        );
    }

    #[track_caller]
    pub fn fill(&self, field: &str, text: &str) {
        self.act_on(&format!("//input[@name='{field}']"), "value", json!({"text": text}));
    }

    /// Keys, to whatever has the focus.
    pub fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|way| json!({"type": way, "value": key})));
        self.call(
            "/actions",
            json!({"actions": [{"type": "key", "id": "keys", "actions": Value::from_iter(strokes)}]}),
        );
    }

    /// `accept` or `dismiss`.
    pub fn answer_dialog(&self, answer: &str) {
        self.call(&format!("/alert/{answer}"), json!({}));
    }

    /// The console's warnings and errors since the last call. They include whatever the CSP refused.
    pub fn complaints(&self) -> Vec<String> {
        let entries = self.call("/se/log", json!({"type": "browser"}));
        entries.as_array().unwrap().iter().map(|entry| entry["message"].to_string()).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.client.delete(&self.session).send();
    }
}

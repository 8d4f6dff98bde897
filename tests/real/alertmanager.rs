//! What the real Alertmanager holds and passes on.

use std::time::Duration;

use serde_json::{Value, json};

use crate::programs::{Program, command};
use crate::support::{Answer, Hook, Reply, Sidecar, eventually, http, until};

struct Alertmanager {
    program: Program,
    /// Its only receiver.
    hook: Hook,
}

impl Alertmanager {
    fn start() -> Self {
        let mut manager = Self { program: Program::prepare(), hook: Hook::start() };
        let routes = "route: {receiver: hook, group_wait: 1s, group_interval: 1s}";
        let receivers = format!("receivers: [{{name: hook, webhook_configs: [{{url: '{}'}}]}}]", manager.hook.url);
        manager.program.write("config.yaml", format!("{routes}\n{receivers}"));
        manager.restart();
        manager
    }

    /// It keeps no alert across a restart.
    fn restart(&mut self) {
        let listen = format!("--web.listen-address={}", self.program.address());
        let flags = ["--config.file=config.yaml", "--storage.path=.", "--cluster.listen-address=", &listen];
        self.program.launch(command("prometheus-alertmanager").args(flags));
    }

    fn url(&self) -> String {
        format!("http://{}", self.program.address())
    }

    /// The labels of what is firing.
    fn firing(&self) -> Vec<Value> {
        let alerts = Answer::of(http().get(format!("{}/api/v2/alerts", self.url()))).json();
        alerts.as_array().unwrap().iter().map(|alert| alert["labels"].clone()).collect()
    }

    #[track_caller]
    fn passed_on(&self, status: &str, label: &str, value: &str) -> Value {
        let is_it = |alert: &Value| alert["status"] == status && alert["labels"][label] == value;
        eventually(&format!("{status} {value}"), || self.hook.alerts().into_iter().find(is_it))
    }

    /// A gateway before it, which answers the requests that `status` picks by their number.
    fn gateway(&self, status: fn(usize) -> Option<u16>) -> Hook {
        let (url, mut count) = (format!("{}/api/v2/alerts", self.url()), 0);
        Hook::answering(move |request| {
            let post =
                || Answer::of(http().post(&url).header("content-type", "application/json").body(request.body.clone()));
            let forward = || std::thread::scope(|scope| scope.spawn(post).join().unwrap().status);
            count += 1;
            Reply::new(status(count).unwrap_or_else(forward), "")
        })
    }
}

fn sidecar(url: &str, jobs: &str) -> Sidecar {
    Sidecar::start(&format!(
        "jobs: [{jobs}]\nreceivers: [{{name: am, group_wait: 0s, alertmanager: {{url: '{url}'}}}}]"
    ))
}

#[test]
fn alertmanager_passes_on_an_alert_and_its_end() {
    let manager = Alertmanager::start();
    let sidecar = sidecar(&manager.url(), "{name: 对账, labels: {cost-centre: '7'}}");
    sidecar.post("/ping/对账/3", "db down");
    let firing = manager.passed_on("firing", "job_name", "对账");
    assert_eq!(firing["labels"]["cost_centre"], "7");
    assert!(firing["annotations"]["summary"].as_str().unwrap().contains("db down"));
    sidecar.get("/ping/对账");
    assert_eq!(manager.passed_on("resolved", "job_name", "对账")["fingerprint"], firing["fingerprint"]);
}

#[test]
fn an_alert_that_is_over_before_it_is_sent_is_still_heard() {
    let manager = Alertmanager::start();
    let sidecar = sidecar(&manager.url(), "");
    sidecar.send(json!([1, 0].map(|code| json!({"job": "brief", "event": "end", "exit_code": code}))));
    assert!(manager.passed_on("firing", "job_name", "brief")["annotations"]["resolved_at"].is_string());
}

#[test]
fn a_monitor_gap_is_heard() {
    let manager = Alertmanager::start();
    let mut sidecar = sidecar(&manager.url(), "{name: often, cron: '* * * * * *', grace: 1s}");
    sidecar.get("/ping/often");
    sidecar.stop();
    std::thread::sleep(Duration::from_secs(8));
    sidecar.launch();
    manager.passed_on("firing", "kind", "monitor_gap");
}

#[test]
fn a_worsened_alert_ends_its_warning() {
    let manager = Alertmanager::start();
    let sidecar = sidecar(&manager.url(), "");
    sidecar.send(json!({"job": "a", "event": "end", "status": "failure", "failure_class": "business"}));
    manager.passed_on("firing", "severity", "warning");
    sidecar.get("/ping/a/fail");
    manager.passed_on("firing", "severity", "critical");
    manager.passed_on("resolved", "severity", "warning");
    sidecar.get("/ping/a");
    until("nothing to fire", || manager.firing().is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn open_alerts_are_sent_while_the_database_is_down() {
    let mut manager = Alertmanager::start();
    let sidecar = sidecar(&manager.url(), "");
    sidecar.get("/ping/a/fail");
    manager.passed_on("firing", "job_name", "a");
    manager.restart();
    sidecar.limit_files(1);
    assert_eq!(sidecar.get("/ping/b").status, 503);
    until("the open alert", || manager.firing().iter().any(|labels| labels["job_name"] == "a"));
    assert_eq!(sidecar.get("/readyz").status, 503);
}

#[test]
fn one_404_is_soon_over() {
    let manager = Alertmanager::start();
    let gateway = manager.gateway(|number| (number == 1).then_some(404));
    let sidecar = sidecar(&gateway.url, "");
    sidecar.get("/ping/a/fail");
    manager.passed_on("firing", "job_name", "a");
    assert_eq!(sidecar.list("/api/v1/alerts?state=all", "alerts").len(), 1, "no delivery_failing");
}

#[test]
fn a_refused_refresh_waits_for_the_next_minute() {
    let manager = Alertmanager::start();
    let gateway = manager.gateway(|number| (number > 1).then_some(400));
    let mut sidecar = sidecar(&gateway.url, "");
    sidecar.get("/ping/a/fail");
    manager.passed_on("firing", "job_name", "a");
    // A start refreshes at once.
    sidecar.stop();
    sidecar.launch();
    sidecar.await_alert("delivery_failing");
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!(gateway.requests().len(), 4, "the alert, and one refresh at each level of detail");
}

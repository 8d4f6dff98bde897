//! The real Alertmanager takes an alert, passes it on, and hears of its end.

use crate::programs::{Program, command};
use crate::support::{Hook, Sidecar, eventually};

#[test]
fn alertmanager_passes_on_an_alert_and_its_end() {
    let (hook, mut manager) = (Hook::start(), Program::prepare());
    let routes = "route: {receiver: hook, group_wait: 0s, group_interval: 1s}";
    manager.write(
        "config.yaml",
        format!("{routes}\nreceivers: [{{name: hook, webhook_configs: [{{url: '{}'}}]}}]", hook.url),
    );
    let listen = format!("--web.listen-address={}", manager.address());
    manager.launch(command("prometheus-alertmanager").args([
        "--config.file=config.yaml",
        "--storage.path=.",
        "--cluster.listen-address=",
        &listen,
    ]));
    let sidecar = Sidecar::start(&format!(
        "jobs: [{{name: 对账, labels: {{cost-centre: '7'}}}}]
receivers: [{{name: am, group_wait: 0s, alertmanager: {{url: 'http://{}'}}}}]",
        manager.address()
    ));
    let passed_on = |status| eventually(status, || hook.alerts().into_iter().find(|alert| alert["status"] == status));
    sidecar.post("/ping/对账/3", "db down");
    let firing = passed_on("firing");
    assert_eq!([&firing["labels"]["job_name"], &firing["labels"]["cost_centre"]], ["对账", "7"]);
    assert!(firing["annotations"]["summary"].as_str().unwrap().contains("db down"));
    sidecar.get("/ping/对账");
    assert_eq!(passed_on("resolved")["fingerprint"], firing["fingerprint"]);
}

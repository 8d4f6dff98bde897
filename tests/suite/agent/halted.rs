use serde_json::json;
use tickwatch::model::diagnosis::Language;
use tickwatch::model::{Kind, Severity};

use super::world::{Jvm, World, at, cron, every, with};
use crate::support::Sidecar;

const WHY: &str = "An exception killed the task, and it will never run again.\n\
    java.lang.IllegalStateException: password=hunter2\n\tat shop.Jobs.sync(Jobs.java:8)";

#[test]
fn a_halt_is_one_critical_alert_whatever_the_other_replicas_do() {
    let (mut world, job) = (World::new(), every("sync", "10s"));
    let (a, b) = (Jvm::on("a", [job.clone()]), Jvm::on("b", [job.clone()]));
    let halted = Jvm::on("a", [with(job, "halted", WHY)]);
    world.lives(&a, 0, 30);
    world.runs(&a, "sync", [20], 50, "failure");
    world.lives(&halted, 21, 400);
    world.leaves(&halted, 400);
    world.lives(&b, 0, 500);
    world.runs(&b, "sync", (5..100).step_by(10), 50, "success");
    world.runs(&b, "sync", (105..150).step_by(10), 50, "failure");
    world.runs(&b, "sync", (305..500).step_by(10), 50, "success");
    for secs in [21, 100, 150, 300, 399] {
        let alert = world.until(secs).open(Kind::Failing).unwrap();
        assert_eq!((alert.opened, alert.severity, alert.finding.cause()), (at(21), Severity::Critical, Some("halted")));
        for words in [Language::En, Language::Zh].map(|language| alert.summary(language)) {
            let has = |part| words.contains(part);
            assert!(
                (has("on a.") || has("在 a 上")) && has("never run again") && has("IllegalStateException"),
                "{words}"
            );
            assert!(has("password=***") && !has("hunter2"), "{words}");
        }
    }
    assert!(world.until(404).open(Kind::Failing).is_some());
    assert!(world.until(406).open(Kind::Failing).is_none());
    assert_eq!(world.until(499).raised(), ["failing sync"]);
}

#[test]
fn a_halt_outlasts_its_instance_until_a_success_and_then_hides_no_miss() {
    let (mut world, job) = (World::new(), cron("sync", "0 */10 * * * *"));
    let (old, new) = (Jvm::on("a", [with(job.clone(), "halted", WHY)]), Jvm::on("b", [job]));
    world.lives(&old, 1, 1210);
    world.leaves(&old, 1210);
    world.lives(&new, 1205, 3000);
    assert_eq!(world.until(1799).raised(), ["failing sync"]);
    assert!(world.open(Kind::Failing).unwrap().summary(Language::En).contains("next success"));
    assert_eq!(world.until(2500).raised(), ["failing sync", "missed sync"]);
    world.runs(&new, "sync", [2501], 50, "success");
    assert!(world.until(2502).open(Kind::Failing).is_none());
}

#[test]
fn the_job_page_shows_a_halt_and_a_stack() {
    let sidecar = Sidecar::start("");
    let jobs = [with(every("sync", "1h"), "halted", WHY)];
    sidecar.post("/api/v1/instances", json!({"application": "shop", "instance": "1", "heartbeat": "1m", "jobs": jobs}));
    sidecar.send(json!({"job": "sync", "event": "start", "run_id": "1", "application": "shop", "instance": "1"}));
    sidecar.send(json!({"job": "sync", "event": "progress", "run_id": "1", "stack": "at a.B.c(B.java:4)\n\tat d.E"}));
    assert_eq!(sidecar.await_alert("failing")["cause"], "halted");
    let page = sidecar.get("/jobs/sync").text;
    assert!(page.contains("id=\"halted\"") && page.contains("Jobs.java:8") && !page.contains("hunter2"), "{page}");
    sidecar.post("/api/v1/instances/goodbye", json!({"application": "shop", "instance": "1"}));
    assert_eq!(sidecar.runs("sync")[0]["status"], "lost");
    assert!(sidecar.get("/jobs/sync").text.contains("Last seen at a.B.c(B.java:4)"));
}

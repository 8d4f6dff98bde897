//! Real Spring Boot, Quartz and ShedLock, each watched in every way at once by a tickwatch for each way.

use std::fs;

use serde_json::Value;

use crate::programs::Program;
use crate::shop::Shop;
use crate::support::{Hook, Sidecar, eventually, until};

const BOOT_3: &str = "3.5.16";
const BOOT_4: &str = "4.2.0";
const TOKEN: &str = "0123456789abcdef0123456789abcdef";
const SETTLE: &str = "shop.Jobs.settle";
const EXPORT: &str = "shop.Jobs.export";
const INVOICE: &str = "shop.Jobs.invoice";
const EXCEPTION: &str = r#"java.lang.IllegalStateException: the "ledger" is closed: 账本"#;
/// Short enough to wait for, and long enough for a busy machine. After a slow start, Quartz really does run several
/// fire times of one job at once.
const PATIENCE: &str = "jobs:
- {name: '*', grace: 6s, misses: 2, slow_floor: 1m}
- {name: '*remind', concurrency: allow}
- {name: '*sweep', concurrency: allow}
pools: [{name: shop/taskScheduler, for: 5s}]\n";

/// A tickwatch, and every alert that it has raised.
struct Watcher {
    sidecar: Sidecar,
    hook: Hook,
}

impl Watcher {
    fn start(config: &str) -> Self {
        let mut watcher = Self { sidecar: Sidecar::prepare(""), hook: Hook::start() };
        watcher.configure(config);
        watcher.sidecar.token = Some(TOKEN.into());
        watcher.sidecar.launch();
        watcher
    }

    fn configure(&self, config: &str) {
        let receivers = format!("receivers: [{{name: hook, group_wait: 0s, webhook: {{url: '{}'}}}}]", self.hook.url);
        let tokens = format!("tokens: [{{token: {TOKEN}, scope: admin}}]");
        self.sidecar.write("tickwatch.yaml", format!("{PATIENCE}{receivers}\n{tokens}\n{config}"));
    }

    #[track_caller]
    fn await_runs(&self, job: &str, status: &str, count: usize) {
        until(&format!("{count} {status} runs of {job}"), || {
            self.sidecar.runs(job).iter().filter(|run| run["status"] == status).count() >= count
        });
    }

    #[track_caller]
    fn await_alert(&self, kind: &str, job: &str) -> Value {
        eventually(&format!("{kind} of {job}"), || {
            self.sidecar.alerts().into_iter().find(|alert| alert["kind"] == kind && alert["job"] == job)
        })
    }

    fn job(&self, name: &str) -> Value {
        self.sidecar.get(&format!("/api/v1/jobs/{name}")).json()
    }
}

#[track_caller]
fn assert_has(text: &Value, part: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "{part} is not in {text}");
}

fn sources(replicas: &[(&str, &Program)]) -> String {
    let source = |(host, replica): &(&str, &Program)| {
        let url = format!("http://{}/actuator", replica.address());
        format!("- {{name: {host}, interval: 700ms, actuator: {{url: '{url}', host: {host}, application: shop}}}}\n")
    };
    format!("sources:\n{}", replicas.iter().map(source).collect::<String>())
}

/// The console in Boot's plain layout, and a file in its JSON one.
fn spring_log(replica: &Program, file: &str) -> String {
    let patterns = r"start: '^begin (?<job>\S+)', end: '^done (?<job>\S+)'";
    format!("logs: [{{name: app, path: '{}', format: spring, {patterns}}}]", replica.path(file).display())
}

struct Scene {
    replica: Program,
    starter: Watcher,
    actuator: Watcher,
    plain_log: Watcher,
    json_log: Watcher,
    quartz_log: Watcher,
}

impl Scene {
    fn start(shop: &Shop) -> Self {
        let (mut replica, starter) = (Program::prepare(), Watcher::start(""));
        let token = format!("--tickwatch.token={TOKEN}");
        let logging = ["--logging.file.name=app.json", "--logging.structured.format.file=ecs"];
        shop.launch(&mut replica, "a", &starter.sidecar, &[&token, logging[0], logging[1]]);
        let console = replica.path("output.txt");
        Self {
            actuator: Watcher::start(&sources(&[("a", &replica)])),
            plain_log: Watcher::start(&spring_log(&replica, "output.txt")),
            json_log: Watcher::start(&spring_log(&replica, "app.json")),
            quartz_log: Watcher::start(&format!("logs: [{{name: q, path: '{}', format: quartz}}]", console.display())),
            replica,
            starter,
        }
    }

    /// Each way of watching, with a job that it sees.
    fn views(&self) -> [(&Watcher, &'static str); 8] {
        [
            (&self.starter, SETTLE),
            (&self.starter, "sweep"),
            (&self.starter, "billing.remind"),
            (&self.actuator, SETTLE),
            (&self.plain_log, SETTLE),
            (&self.json_log, SETTLE),
            (&self.quartz_log, "sweep"),
            (&self.quartz_log, "billing.remind"),
        ]
    }

    fn health_raises_nothing(&self) {
        // Past the grace of the first fire times.
        for (watcher, job) in self.views() {
            watcher.await_runs(job, "success", 7);
        }
        for (watcher, _) in self.views() {
            assert_eq!(watcher.hook.alerts(), [Value::Null; 0]);
        }
    }

    fn schedules_are_known(&self) {
        for watcher in [&self.starter, &self.actuator] {
            assert_eq!(watcher.job(SETTLE)["schedule"]["cron"], "*/2 * * * * *");
            assert_eq!(watcher.job(EXPORT)["schedule"]["fixed_delay"], "1s");
            assert_eq!(watcher.job("shop.Jobs.heartbeat")["schedule"]["every"], "300ms");
            assert_eq!(watcher.job("shop.Jobs.leapDay")["pool"], "shop/taskScheduler");
            assert!(watcher.job(SETTLE)["baseline_ms"].is_number());
        }
        assert_eq!(self.starter.job("shop.Jobs.leapDay")["timezone"], "Asia/Shanghai");
        assert_eq!(self.starter.job("sweep")["schedule"]["every"], "2s");
        let remind = self.starter.job("billing.remind");
        assert_eq!(remind["schedule"]["dialect"], "quartz");
        assert_has(&remind["timezone"], "+08");
    }

    fn an_exception_raises_failing(&self) {
        self.replica.write("fail", "");
        for (watcher, job) in self.views() {
            assert_has(&watcher.await_alert("failing", job)["error"], EXCEPTION);
        }
        fs::remove_file(self.replica.path("fail")).unwrap();
        self.await_calm();
    }

    fn starvation_names_the_blocker(&self) {
        self.replica.write("hold", "");
        for watcher in [&self.starter, &self.actuator] {
            assert_has(&watcher.sidecar.await_alert("pool_saturated")["summary"], EXPORT);
            let missed = watcher.await_alert("missed", SETTLE);
            assert_eq!(missed["cause"], "pool_blocked", "{missed}");
            assert_has(&missed["summary"], EXPORT);
        }
        fs::remove_file(self.replica.path("hold")).unwrap();
        self.await_calm();
    }

    fn await_calm(&self) {
        for (watcher, job) in self.views() {
            until(&format!("the alerts beside {job} to resolve"), || watcher.sidecar.alerts().is_empty());
        }
    }

    fn a_second_replica_duplicates_all_but_the_locked_job(&self, shop: &Shop) {
        let mut second = Program::prepare();
        shop.launch(&mut second, "b", &self.starter.sidecar, &[&format!("--tickwatch.token={TOKEN}")]);
        self.actuator.configure(&sources(&[("a", &self.replica), ("b", &second)]));
        let logs = [&self.replica, &second].map(|replica| {
            format!(
                "{{name: '{0}', host: '{0}', path: '{1}', format: spring}}",
                replica.port,
                replica.path("output.txt").display()
            )
        });
        let lock_logs = Watcher::start(&format!("logs: [{}]", logs.join(", ")));
        // For its first two minutes, a new replica may be part of a rolling deploy.
        for count in [15, 30, 45, 55] {
            until(&format!("{count} runs on the second replica"), || {
                self.starter.sidecar.runs(SETTLE).iter().filter(|run| run["host"] == "b").count() >= count
            });
        }
        for watcher in [&self.starter, &self.actuator] {
            watcher.await_alert("duplicate", SETTLE);
        }
        for (watcher, job) in [(&self.starter, INVOICE), (&lock_logs, "invoice")] {
            watcher.await_runs(job, "locked", 3);
            watcher.await_runs(job, "success", 3);
            assert_eq!(watcher.sidecar.alerts().iter().find(|alert| alert["job"] == job), None);
        }
    }
}

fn is_watched_in_every_way(boot: &str) {
    let shop = Shop::build(boot);
    let scene = Scene::start(&shop);
    scene.health_raises_nothing();
    scene.schedules_are_known();
    scene.an_exception_raises_failing();
    scene.starvation_names_the_blocker();
    scene.a_second_replica_duplicates_all_but_the_locked_job(&shop);
    drop(scene);
    lambdas_are_kept_apart(&shop);
    outlives_tickwatch(&shop.without_actuator());
}

fn lambdas_are_kept_apart(shop: &Shop) {
    const NAMES: [&str; 3] =
        ["shop.Tenants.cron-0_0_2_x_x_x", "shop.Tenants.cron-x_x_x_x_x_x", "shop.Tenants.cron-x_x_x_x_x_x.2"];
    let (mut replica, unused) = (Program::prepare(), Sidecar::start(""));
    replica.write("fail", "");
    shop.launch(&mut replica, "a", &unused, &["--tenants=true"]);
    let actuator = Watcher::start(&sources(&[("a", &replica)]));
    assert_has(&actuator.await_alert("failing", NAMES[2])["error"], EXCEPTION);
    assert_eq!(actuator.job(NAMES[0])["schedule"]["cron"], "0 0 2 * * *");
    actuator.await_runs(NAMES[1], "success", 2);
    assert!(actuator.sidecar.runs(NAMES[1]).iter().all(|run| run["status"] != "failure"));
}

/// tickwatch is absent as the application starts, and later frozen, which leaves a request hanging.
fn outlives_tickwatch(shop: &Shop) {
    use nix::sys::signal::Signal;
    let (mut replica, mut sidecar) = (Program::prepare(), Sidecar::start(""));
    sidecar.stop();
    shop.launch(&mut replica, "a", &sidecar, &[]);
    let beats = |replica: &Program| replica.log().matches(": beat").count();
    until("jobs to run without tickwatch", || beats(&replica) >= 10);
    assert_eq!(replica.log().matches("tickwatch takes no events").count(), 1, "{}", replica.log());

    sidecar.launch();
    let has_all = |sidecar: &Sidecar, count| sidecar.runs("shop.Jobs.heartbeat").len() >= count;
    let before = beats(&replica);
    until("the kept events", || has_all(&sidecar, before));
    sidecar.signal(Signal::SIGSTOP);
    let frozen = beats(&replica);
    until("jobs to run beside a frozen tickwatch", || beats(&replica) >= frozen + 10);
    sidecar.signal(Signal::SIGCONT);
    until("the events since", || has_all(&sidecar, frozen + 10));
    let runs = sidecar.runs("shop.Jobs.heartbeat");
    assert!(runs.len() <= beats(&replica) + 1, "a run was counted twice");
    assert!(runs.iter().all(|run| run["status"] != "failure" && run["duration_ms"].as_u64() < Some(2000)), "{runs:?}");
}

#[test]
fn boot_2_is_read_in_the_applications_own_json_and_without_prometheus() {
    let (mut replica, unused) = (Program::prepare(), Sidecar::start(""));
    let properties = [
        "--server.address=127.0.0.1",
        "--management.endpoints.web.exposure.include=scheduledtasks",
        "--spring.jackson.property-naming-strategy=SNAKE_CASE",
        "--spring.jackson.default-property-inclusion=non_empty",
        "--spring.jackson.generator.write-numbers-as-strings=true",
        "--spring.mvc.throw-exception-if-no-handler-found=true",
        "--spring.web.resources.add-mappings=false",
    ];
    Shop::build_on_boot_2().launch(&mut replica, "a", &unused, &properties);
    let actuator = Watcher::start(&sources(&[("a", &replica)]));
    until("the jobs", || actuator.job("shop.Shop.delay-5s")["schedule"]["fixed_delay"] == "5s");
    assert_eq!(actuator.job("shop.Shop.every-60s")["schedule"]["every"], "1m");
    assert_eq!(actuator.sidecar.log().matches("/prometheus answered 500").count(), 1);
    assert_eq!(actuator.sidecar.alerts(), [Value::Null; 0]);
}

#[test]
fn boot_3_is_watched_in_every_way() {
    is_watched_in_every_way(BOOT_3);
}

#[test]
fn boot_4_is_watched_in_every_way() {
    is_watched_in_every_way(BOOT_4);
}

//! The metrics, the rules and the dashboards' queries, as Prometheus reads them.

use std::fs::{self, File};

use regex::{Captures, Regex};
use serde_json::{Value, json};
use tickwatch::clock;
use tickwatch::metrics::FAMILIES;
use tickwatch::time::Span;

use crate::programs::{Program, command, run};
use crate::support::{Answer, Hook, Sidecar, eventually, http, repo_file, until};

const TOKEN: &str = "a-token-that-only-reads";
const RULES: &str = "alerts/tickwatch.rules.yml";

fn read(path: &str) -> String {
    fs::read_to_string(repo_file(path)).unwrap()
}

fn dashboards() -> Vec<Value> {
    let paths = glob::glob(repo_file("dashboards/*.json").to_str().unwrap()).unwrap();
    paths.map(|path| serde_json::from_slice(&fs::read(path.unwrap()).unwrap()).unwrap()).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Fills variables in as Grafana would, with All wherever that is a choice.
fn substituted(dashboard: &Value, query: &Value, interval: &str) -> String {
    let value = |groups: &Captures| match &groups[1] {
        "job_name" => "report".to_owned(),
        "__range" => "86400s".to_owned(),
        "__interval" | "__rate_interval" => interval.to_owned(),
        name => {
            let variable = list(&dashboard["templating"]["list"]).iter().find(|variable| variable["name"] == name);
            variable.unwrap()["allValue"].as_str().unwrap().to_owned()
        }
    };
    Regex::new(r"\$(\w+)").unwrap().replace_all(query.as_str().unwrap(), value).into()
}

fn panel_query(uid: &str, title: &str, legend: &str) -> String {
    let dashboard = dashboards().into_iter().find(|dashboard| dashboard["uid"] == format!("tickwatch-{uid}")).unwrap();
    let titled = list(&dashboard["panels"]).iter().filter(|panel| panel["title"] == title);
    let target = titled.flat_map(|panel| list(&panel["targets"])).find(|target| target["legendFormat"] == legend);
    substituted(&dashboard, &target.unwrap()["expr"], "1h")
}

/// The files that the scrape example names, and the example as `prometheus.yml`.
fn install_example() -> Program {
    let program = Program::prepare();
    program.write("prometheus.yml", read("dashboards/prometheus.yml"));
    program.write("tickwatch.rules.yml", read(RULES));
    program.write("tickwatch.token", format!("{TOKEN}\n"));
    program
}

struct Prometheus(Program);

impl Prometheus {
    /// Scrapes it twice under two names, which is how replicas look.
    fn scraping(sidecar: &Sidecar) -> Self {
        let mut program = install_example();
        let mut config: Value = serde_yaml::from_str(&read("dashboards/prometheus.yml")).unwrap();
        config["global"] = json!({"scrape_interval": "1s", "evaluation_interval": "1s"});
        let replicas = ["a", "b"].map(|name| json!({"targets": [sidecar.address()], "labels": {"instance": name}}));
        config["scrape_configs"][0]["static_configs"] = json!(replicas);
        program.write("prometheus.yml", config.to_string());
        let address = program.address();
        let flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address", &address];
        program.launch(command("prometheus").args(flags));
        program.until("Prometheus", || Answer::of(http().get(format!("http://{address}/-/ready"))).status == 200);
        Self(program)
    }

    fn api(&self, path: &str, parameters: &[(&str, &str)]) -> Value {
        let url = url::Url::parse_with_params(&format!("http://{}/api/v1/{path}", self.0.address()), parameters);
        let mut answer = Answer::of(http().get(url.unwrap())).json();
        assert_eq!(answer["status"], "success", "{parameters:?}: {answer}");
        answer["data"].take()
    }

    fn values(&self, query: &str) -> Vec<f64> {
        let data = self.api("query", &[("query", query)]);
        list(&data["result"]).iter().map(|series| series["value"][1].as_str().unwrap().parse().unwrap()).collect()
    }
}

/// A tickwatch that has something to show in every metric.
fn busy_sidecar(hook: &Hook) -> Sidecar {
    let mut sidecar = Sidecar::prepare(&format!(
        "
tokens: [{{token: {TOKEN}, scope: read}}, {{token: a-token-for-everything, scope: admin}}]
jobs:
  - {{name: report, every: 500ms, grace: 200ms, timeout: 1s, failures: 1, pool: workers, owner: payments}}
  - {{name: nightly, cron: '0 2 * * *'}}
pools: [{{name: workers, for: 100ms}}]
logs: [{{name: app, path: '*.jsonl'}}]
receivers: [{{name: hook, group_wait: 0s, webhook: {{url: '{}'}}}}]
",
        hook.url
    ));
    sidecar.token = Some("a-token-for-everything".into());
    sidecar.write("app.jsonl", "");
    sidecar.launch();
    sidecar.await_alert("missed");
    for _ in 0..6 {
        sidecar.send(json!({"job": "report", "event": "end", "duration_ms": 10}));
    }
    sidecar.stop();
    // Fire times must pass while it is down.
    std::thread::sleep(std::time::Duration::from_secs(2));
    sidecar.launch();
    until("a gap", || sidecar.metric("tickwatch_unobserved_runs_total").is_some());

    sidecar.send(json!({"job": "report", "event": "start", "run_id": "never-ends", "host": "app-1"}));
    sidecar.send(json!({"job": "a \"quoted\\\" 结算", "event": "end", "status": "skipped"}));
    sidecar.send(json!({"job": "early", "event": "end", "host": "app-2", "sent_at": clock::now() + Span::HOUR}));
    for age in [Span::SECOND, Span::ZERO] {
        let at = clock::now() - age;
        sidecar.send(json!({"event": "pool", "pool": "workers", "size": 2, "active": 2, "queued": 5, "at": at}));
    }
    sidecar.append("app.jsonl", "not an event\n");
    for kind in ["stuck", "clock_skew", "pool_saturated", "missed"] {
        sidecar.await_alert(kind);
    }
    sidecar
}

#[test]
fn promtool_accepts_every_metric() {
    let hook = Hook::start();
    let sidecar = busy_sidecar(&hook);
    let text = sidecar.get("/metrics").text;
    // No input makes a worker die.
    for family in FAMILIES.iter().filter(|family| family.name != "tickwatch_worker_restarts_total") {
        assert!(text.contains(&format!("# TYPE {} ", family.name)), "nothing here fills {}", family.name);
    }
    sidecar.write("metrics.txt", text);
    run(command("promtool").args(["check", "metrics"]).stdin(File::open(sidecar.path("metrics.txt")).unwrap()));
}

#[test]
fn promtool_accepts_the_scrape_example() {
    let example = install_example();
    run(command("promtool").args(["check", "config"]).arg(example.path("prometheus.yml")));
}

#[test]
fn the_rules_pass_their_tests() {
    run(command("promtool").args(["check", "rules", "--lint-fatal"]).arg(repo_file(RULES)));
    run(command("promtool").args(["test", "rules"]).arg(repo_file("alerts/tickwatch.test.yml")));
}

#[test]
fn every_dashboard_query_returns_data_and_counts_replicas_once() {
    let hook = Hook::start();
    let sidecar = busy_sidecar(&hook);
    let prometheus = Prometheus::scraping(&sidecar);
    until("two scrapes of each", || prometheus.values("count_over_time(tickwatch_jobs[1m]) >= 2").len() == 2);

    for (job, run) in [("report", "a"), ("report", "b"), ("nightly", "c")] {
        sidecar.send(json!({"job": job, "event": "end", "run_id": run, "exit_code": 1}));
    }
    until("both to show the failures", || {
        prometheus.values("sum(tickwatch_runs_total{status='failure'})") == [2.0 * 3.0]
    });
    assert_eq!(prometheus.values(&panel_query("fleet", "Failed runs", "Failed runs")), [3.0]);
    assert_eq!(prometheus.values(&panel_query("job", "Last 30 days", "Failed")), [2.0]);
    assert_eq!(prometheus.values(&panel_query("fleet", "tickwatch", "tickwatch")), [1.0]);
    assert_eq!(
        prometheus.values(&panel_query("fleet", "Jobs", "Jobs")),
        [sidecar.list("/api/v1/jobs", "jobs").len() as f64]
    );
    for (title, severity) in [("Critical alerts", "critical"), ("Warnings", "warning")] {
        let query = panel_query("fleet", title, title);
        until(title, || {
            let open = sidecar.alerts().iter().filter(|alert| alert["severity"] == severity).count();
            open > 0 && prometheus.values(&query) == [open as f64]
        });
    }
    let firing = eventually("the rule to fire", || {
        Some(prometheus.values("ALERTS{alertname='TickwatchClockSkew', host='app-2'}")).filter(|all| !all.is_empty())
    });
    assert_eq!(firing, [1.0]);

    let mut empty = Vec::new();
    for dashboard in dashboards() {
        for variable in list(&dashboard["templating"]["list"]).iter().filter(|variable| variable["type"] == "query") {
            let query = substituted(&dashboard, &variable["query"], "2m");
            let (series, label) = query["label_values(".len()..query.len() - 1].rsplit_once(", ").unwrap();
            if list(&prometheus.api(&format!("label/{label}/values"), &[("match[]", series)])).is_empty() {
                empty.push(format!("{}: {query}", dashboard["uid"]));
            }
        }
        for panel in list(&dashboard["panels"]) {
            for target in list(&panel["targets"]) {
                let values = prometheus.values(&substituted(&dashboard, &target["expr"], "2m"));
                if values.is_empty() || values.iter().any(|value| !value.is_finite()) {
                    empty.push(format!("{}: {} {}", dashboard["uid"], panel["title"], target["refId"]));
                }
            }
        }
    }
    assert!(empty.is_empty(), "no data from {empty:#?}");
}

/// Ten days in hours. A nightly job fails at hour 230 and is first lost at 235. Replica `a` is gone from hour 228,
/// and `b` and `c` begin at 231, so nobody was scraped as the failure was counted.
#[test]
fn rare_runs_are_counted_exactly_across_an_outage_and_new_replicas() {
    let mut input = Vec::new();
    for (instance, alive) in [("a", 0..228), ("b", 231..241), ("c", 231..241)] {
        let mut add = |metric: &str, labels: &str, value: fn(u32) -> Option<u32>| {
            let sample = |hour| value(hour).filter(|_| alive.contains(&hour)).map_or("_".into(), |n| n.to_string());
            let values: Vec<String> = (0..241).map(sample).collect();
            let series = format!("tickwatch_{metric}{{job='tickwatch', instance='{instance}'{labels}}}");
            input.push(json!({"series": series, "values": values.join(" ")}));
        };
        add("jobs", "", |_| Some(1));
        add("runs_total", ", job_name='report', status='success'", |hour| Some(500 + (hour + 12) / 24));
        add("runs_total", ", job_name='report', status='failure'", |hour| Some(40 + u32::from(hour >= 230)));
        add("runs_total", ", job_name='report', status='lost'", |hour| (hour >= 235).then_some(1));
    }
    let check = |query: String, hour: u32, value: u32| json!({"expr": query, "eval_time": format!("{hour}h"), "exp_samples": [{"labels": "{}", "value": value}]});
    let bars = panel_query("job", "Expected and actual runs", "{{status}}");
    let checks = [
        check(panel_query("job", "Last 24 hours", "Succeeded"), 240, 1),
        check(panel_query("job", "Last 7 days", "Succeeded"), 240, 7),
        check(panel_query("job", "Last 30 days", "Succeeded"), 240, 10),
        check(panel_query("job", "Last 24 hours", "Failed"), 240, 1),
        check(panel_query("job", "Last 7 days", "Lost"), 240, 1),
        check(panel_query("fleet", "Failed runs", "Failed runs"), 240, 1),
        // Ten successes, the failure and the lost run are each in one bar.
        check(format!("sum(sum_over_time(({bars})[239h:1h]))"), 240, 12),
        check(panel_query("fleet", "tickwatch", "tickwatch"), 229, 0),
    ];
    let scratch = Program::prepare();
    let tests = json!([{"interval": "1h", "input_series": input, "promql_expr_test": checks}]);
    scratch.write("test.yml", json!({"evaluation_interval": "1h", "tests": tests}).to_string());
    run(command("promtool").args(["test", "rules"]).arg(scratch.path("test.yml")));
}

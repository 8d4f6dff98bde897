//! What can be checked of the dashboards and rules without Grafana or Prometheus. `tests/real` runs their queries.

use std::collections::BTreeSet;
use std::fs;

use prometheus::proto::MetricType;
use regex::Regex;
use serde_json::{Value, json};
use strum::VariantArray;
use tickwatch::metrics::FAMILIES;
use tickwatch::model::Kind;

use crate::support::repo_file;

fn read(path: &str) -> String {
    fs::read_to_string(repo_file(path)).unwrap()
}

fn dashboards() -> Vec<Value> {
    let paths = fs::read_dir(repo_file("dashboards")).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "json"));
    let all: Vec<Value> = paths.map(|path| serde_json::from_slice(&fs::read(path).unwrap()).unwrap()).collect();
    assert!(!all.is_empty());
    all
}

fn rules() -> Vec<Value> {
    let file: Value = serde_yaml::from_str(&read("alerts/tickwatch.rules.yml")).unwrap();
    list(&file["groups"]).iter().flat_map(|group| list(&group["rules"])).cloned().collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn panels(dashboard: &Value) -> impl Iterator<Item = &Value> {
    list(&dashboard["panels"]).iter().filter(|panel| panel["type"] != "row")
}

/// The first group of each match.
fn found<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|groups| groups.get(1).unwrap().as_str()).collect()
}

/// Each metric's name, with its matchers.
fn selectors(query: &str) -> Vec<(&str, &str)> {
    let all = found(r"\b((?:tickwatch_\w+|up\b)(?:\{[^}]*\})?)", query);
    assert!(!all.is_empty(), "no metric in {query}");
    all.into_iter().map(|selector| selector.split_once('{').unwrap_or((selector, ""))).collect()
}

fn labels_of(metric: &str) -> Vec<&'static str> {
    let mut labels = vec!["job", "instance"];
    if metric != "up" {
        let family = FAMILIES.iter().find(|family| family.name == metric);
        let family = family.unwrap_or_else(|| panic!("there is no metric {metric}"));
        labels.extend(family.labels);
        labels.extend((family.kind == MetricType::SUMMARY).then_some("quantile"));
    }
    labels
}

/// `shown` are the labels that a legend, a summary or a variable reads from the result.
fn assert_names_exist(query: &str, shown: Vec<&str>) {
    let mut known = BTreeSet::new();
    for (metric, matchers) in selectors(query) {
        let labels = labels_of(metric);
        for label in found(r#"(\w+)(?:=|!=|=~|!~)""#, matchers) {
            assert!(labels.contains(&label), "{metric} has no label {label}");
        }
        for kind in found(r#"\bkind(?:=~?|!~)"([^"]*)""#, matchers).into_iter().flat_map(|kinds| kinds.split('|')) {
            assert!(kind.parse::<Kind>().is_ok(), "there is no kind {kind}");
        }
        known.extend(labels);
    }
    let grouped = found(r"\b(?:by|on|without|ignoring|group_left|group_right) \(([^)]+)\)", query);
    for label in grouped.into_iter().flat_map(|labels| labels.split(", ")).chain(shown) {
        assert!(known.contains(label), "no label {label} in {query}");
    }
}

#[test]
fn dashboards_import_without_edits() {
    let source = json!({"type": "prometheus", "uid": "${datasource}"});
    for dashboard in dashboards() {
        let uid = text(&dashboard["uid"]);
        assert!((1..=40).contains(&uid.len()), "{uid}");
        assert_eq!((&dashboard["schemaVersion"], &dashboard["editable"]), (&json!(36), &json!(false)), "{uid}");
        for key in ["id", "__inputs", "dashboard", "apiVersion"] {
            assert!(dashboard.get(key).is_none(), "{uid} has {key}");
        }

        let variables = list(&dashboard["templating"]["list"]);
        assert_eq!(
            variables[0],
            json!({"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"})
        );
        for (variable, (name, label)) in variables[1..3].iter().zip([("job", "Job"), ("instance", "Instance")]) {
            let settings = ["name", "label", "multi", "allValue", "refresh"].map(|key| &variable[key]);
            assert_eq!(json!(settings), json!([name, label, true, ".+", 2]), "{uid}");
        }
        assert!(variables[1..].iter().all(|variable| variable["datasource"] == source), "{uid}");
        for used in found(r"\$\{?(\w+)", &dashboard.to_string()) {
            let declared = variables.iter().any(|variable| variable["name"] == used);
            assert!(declared || used.starts_with("__"), "{uid} does not declare ${used}");
        }

        for panel in panels(&dashboard) {
            let place = format!("{uid}, panel {}", panel["id"]);
            assert!(["timeseries", "stat", "table", "state-timeline"].contains(&text(&panel["type"])), "{place}");
            let words = [&panel["title"], &panel["description"], &panel["fieldConfig"]["defaults"]["unit"]];
            assert!(words.iter().all(|words| !text(words).is_empty()), "{place} needs a title, description and unit");
            let targets = list(&panel["targets"]);
            let ids: BTreeSet<&str> = targets.iter().map(|target| text(&target["refId"])).collect();
            assert!(!ids.is_empty() && ids.len() == targets.len(), "{place} needs targets with unique ids");
            assert!(targets.iter().chain([panel]).all(|part| part["datasource"] == source), "{place}");
        }
    }
}

#[test]
fn panels_fit_the_grid() {
    for dashboard in dashboards() {
        let (mut ids, mut cells) = (BTreeSet::new(), BTreeSet::new());
        for panel in list(&dashboard["panels"]) {
            let [x, y, w, h] = ["x", "y", "w", "h"].map(|key| panel["gridPos"][key].as_u64().unwrap());
            assert!(ids.insert(panel["id"].as_u64().unwrap()), "{} repeats an id", panel["title"]);
            assert!(x + w <= 24, "{} is too wide", panel["title"]);
            let mut covered = (x..x + w).flat_map(|x| (y..y + h).map(move |y| (x, y)));
            assert!(covered.all(|cell| cells.insert(cell)), "{} overlaps another", panel["title"]);
        }
    }
}

#[test]
fn each_dashboard_links_to_the_others() {
    let all = dashboards();
    let uids: BTreeSet<&str> = all.iter().map(|dashboard| text(&dashboard["uid"])).collect();
    assert_eq!(uids.len(), all.len());
    for dashboard in &all {
        let json = dashboard.to_string();
        let reached = found(r"/d/([\w-]+)", &json).into_iter().chain([text(&dashboard["uid"])]);
        assert_eq!(reached.collect::<BTreeSet<_>>(), uids);
    }
}

#[test]
fn dashboards_use_metrics_and_labels_that_exist() {
    for dashboard in dashboards() {
        for variable in &list(&dashboard["templating"]["list"])[1..] {
            let query = text(&variable["query"]);
            assert_names_exist(query, found(r", (\w+)\)$", query));
        }
        for target in panels(&dashboard).flat_map(|panel| list(&panel["targets"])) {
            let query = text(&target["expr"]);
            assert_names_exist(query, found(r"\{\{(\w+)\}\}", text(&target["legendFormat"])));
            for (_, matchers) in selectors(query) {
                assert!(matchers.starts_with(r#"job=~"$job", instance=~"$instance""#), "unfiltered: {query}");
            }
            for window in found(r"\b(?:rate|irate|increase)\([^\[]*\[([^\]]*)\]", query) {
                assert_eq!(window, "$__rate_interval", "{query}");
            }
        }
    }
}

#[test]
fn rules_use_metrics_and_labels_that_exist_and_are_tested() {
    let (tests, runbook) = (read("alerts/tickwatch.test.yml"), read("docs/runbook.md"));
    let tested = found(r"alertname: (\w+)\s+exp_alerts:", &tests);
    for rule in rules() {
        let notes = &rule["annotations"];
        assert_names_exist(text(&rule["expr"]), found(r"\$labels\.(\w+)", text(&notes["summary"])));
        assert!(tested.contains(&text(&rule["alert"])), "no test makes {} fire", rule["alert"]);
        if let Some((_, heading)) = text(&notes["runbook"]).split_once('#')
            && heading != "{{ $labels.kind }}"
        {
            assert!(runbook.contains(&format!("\n## {heading}\n")), "the runbook has no {heading}");
        }
    }
}

#[test]
fn every_kind_has_one_rule() {
    let rules = rules();
    let catch_all = rules.iter().find(|rule| rule["alert"] == "TickwatchAlert").unwrap();
    let left_out = found(r#"kind!~"([^"]*)""#, text(&catch_all["expr"])).join("|");
    for kind in Kind::VARIANTS.iter().map(Kind::to_string) {
        let matcher = format!("kind=\"{kind}\"");
        let covers = |rule: &&Value| rule["labels"]["kind"] == kind || text(&rule["expr"]).contains(&matcher);
        let is_caught = !left_out.split('|').any(|other| other == kind);
        assert_eq!(rules.iter().filter(covers).count() + usize::from(is_caught), 1, "rules for {kind}");
    }
}

//! The reference files that are generated from the code, and the docs that must cover it.

use strum::VariantArray;
use tickwatch::metrics::FAMILIES;
use tickwatch::model::Kind;

use crate::support::{assert_current, repo_file};

fn read(path: &str) -> String {
    std::fs::read_to_string(repo_file(path)).unwrap()
}

#[test]
fn the_metrics_page_lists_every_metric() {
    const HEAD: &str = "| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n";
    let rows = FAMILIES.iter().map(|family| {
        let kind = format!("{:?}", family.kind).to_lowercase();
        format!("| `{}` | {kind} | {} | {} |\n", family.name, family.labels.join(", "), family.help)
    });
    let page = read("docs/metrics.md");
    let prose = page.split_once(HEAD).unwrap().0;
    assert_current("docs/metrics.md", &format!("{prose}{HEAD}{}", rows.collect::<String>()));
}

#[test]
fn every_kind_of_alert_has_a_runbook_entry() {
    let runbook = read("docs/runbook.md");
    for kind in Kind::VARIANTS {
        assert!(runbook.contains(&format!("\n## {kind}\n")), "{kind}");
    }
}

#[test]
fn the_openapi_document_and_the_config_schema_are_current() {
    assert_current("docs/openapi.json", &format!("{:#}\n", tickwatch::api::openapi::document()));
    assert_current("config/schema.json", &format!("{:#}\n", tickwatch::config::schema::schema()));
}

//! One crate has no compiler to keep its modules apart, so this does.

use regex::Regex;

use crate::support::imports::Imports;
use crate::support::repo_file;

/// A module may use only those before it.
const ORDER: [&str; 24] = [
    "time", "clock", "memory", "secret", "mask", "logging", "outbound", "schedule", "model", "engine", "config",
    "sources", "routing", "turn", "views", "store", "monitor", "notify", "metrics", "service", "api", "web", "server",
    "cli",
];
const PURE: [&str; 6] = ["time", "schedule", "model", "engine", "routing", "turn"];

/// Each source file, with its module and its text.
fn sources() -> Vec<(String, String, String)> {
    let root = repo_file("src");
    let files = glob::glob(&format!("{}/**/*.rs", glob::Pattern::escape(&root.to_string_lossy()))).unwrap().flatten();
    let read = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&root).unwrap().to_string_lossy().into_owned();
        (name.split(['/', '.']).next().unwrap().to_owned(), name, std::fs::read_to_string(path).unwrap())
    };
    files.map(read).filter(|(module, ..)| module != "lib" && module != "main").collect()
}

#[test]
fn modules_depend_one_way() {
    let rank = |module: &str| ORDER.iter().position(|each| *each == module).unwrap_or_else(|| panic!("place {module}"));
    let uses = Regex::new(r"crate::(?:(\w+)|\{([\w, ]+)\})").unwrap();
    for (module, file, text) in sources() {
        for found in uses.captures_iter(&text) {
            for used in found.get(1).or(found.get(2)).unwrap().as_str().split(", ") {
                assert!(rank(used) <= rank(&module), "{file} uses {used}");
            }
        }
    }
}

#[test]
fn the_api_and_the_pages_go_through_the_service_which_knows_no_http() {
    let past_the_service = Regex::new(r"\.live\(\)|\.store\b|\.health\b|\.submit\(|crate::(engine|store)").unwrap();
    for (module, file, text) in sources() {
        match module.as_str() {
            "api" | "web" => assert_eq!(past_the_service.find(&text).map(|found| found.as_str()), None, "in {file}"),
            "service" => assert!(!text.contains("axum"), "{file} uses axum"),
            _ => {}
        }
    }
}

#[test]
fn the_core_reads_no_clock_and_does_no_io() {
    let impure =
        Regex::new(r"tokio|sqlx|axum|reqwest|crate::clock|std::(fs|io|net|env|thread)|(Utc|Instant|Time)::now");
    for (_, file, text) in sources().into_iter().filter(|(module, ..)| PURE.contains(&module.as_str())) {
        assert_eq!(impure.as_ref().unwrap().find(&text).map(|found| found.as_str()), None, "in {file}");
    }
}

#[test]
fn no_circle_of_imports_has_more_than_three_files() {
    let sources = sources();
    let imports = Imports::of(sources.iter().map(|(_, file, text)| (file.as_str(), text.as_str())));
    let mut report = String::new();
    for circle in imports.circles() {
        if circle.len() <= 3 {
            continue;
        }
        report += &format!("\nA circle of {} files:\n", circle.len());
        for file in &circle {
            let used: Vec<&str> = circle.iter().copied().filter(|other| imports.0[*file].contains(*other)).collect();
            report += &format!("  {file} imports {}\n", used.join(", "));
        }
    }
    assert!(report.is_empty(), "{report}");
}

#[test]
fn a_circle_is_found_however_its_imports_are_written() {
    let imports = Imports::of([
        ("a/mod.rs", "mod b;\nmod c;\npub use b::B as Renamed;\npub use c::*;"),
        ("a/b.rs", "use super::{\n    C,\n};\npub struct B;"),
        ("a/c.rs", "pub struct C(crate::d::D);"),
        ("d.rs", "use crate::{e::{self}, f::F};\npub struct D(e::E);"),
        ("e.rs", "use crate::a::Renamed;\npub struct E;"),
        ("f.rs", "// crate::d::D\npub struct F;\nconst TEXT: &str = \"crate::d::D\";"),
    ]);
    assert_eq!(Vec::from_iter(imports.circles()), [["a/b.rs", "a/c.rs", "d.rs", "e.rs"]]);
}

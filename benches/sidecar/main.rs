//! Times the real binary through the interfaces that users call. `cargo bench --bench sidecar -- NAME...` picks parts.

#[path = "../../tests/support/mod.rs"]
mod support;

mod alerts;
mod commands;
mod fleet;
mod load;
mod logs;
mod measure;
mod peer;

const PARTS: &[(&str, fn())] = &[
    ("misses", alerts::misses),
    ("logs", logs::follow),
    ("run", commands::wrapper),
    ("peer", peer::compare),
    ("replay", commands::replay),
];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for name in &wanted {
        assert!(
            PARTS.iter().any(|part| part.0 == name),
            "choose from {:?}",
            PARTS.iter().map(|part| part.0).collect::<Vec<_>>()
        );
    }
    for (name, part) in PARTS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name)) {
        println!("\n== {name}");
        part();
    }
}

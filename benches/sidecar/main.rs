//! Times the real binary through the interfaces that users call. `cargo bench --bench sidecar -- NAME...` picks parts.

#[path = "../../tests/support/mod.rs"]
mod support;

mod commands;
mod fleet;
mod load;
mod measure;
mod peer;

const PARTS: [(&str, fn()); 2] = [("peer", peer::compare), ("replay", commands::replay)];

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for name in &wanted {
        assert!(PARTS.iter().any(|part| part.0 == name), "choose from {:?}", PARTS.map(|part| part.0));
    }
    for (name, part) in PARTS.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name)) {
        println!("\n== {name}");
        part();
    }
}

//! Times the real binary through the interfaces that users call. `cargo bench --bench sidecar -- NAME...` picks parts.

#[path = "../../tests/support/mod.rs"]
mod support;

mod alerts;
mod commands;
mod figures;
mod fleet;
mod growth;
mod jvm;
mod load;
mod logs;
mod measure;
mod moving;
mod pages;
mod peer;
mod scale;

const PARTS: &[(&str, fn())] = &[
    ("peer", peer::compare),
    ("misses", alerts::misses),
    ("idle", scale::idle),
    ("restart", scale::restart),
    ("migrate", moving::migrate),
    ("copy", moving::copy),
    ("jobs", scale::many_jobs),
    ("growth", growth::ratios),
    ("pages", pages::pages),
    ("figures", figures::month),
    ("logs", logs::follow),
    ("replay", commands::replay),
    ("run", commands::wrapper),
    ("config", commands::config),
];
/// They need a database, half an hour, and Java.
const ONLY_BY_NAME: &[(&str, fn())] = &[("postgres", scale::postgres), ("soak", scale::soak), ("jvm", jvm::agent)];

fn main() {
    let all = || PARTS.iter().chain(ONLY_BY_NAME);
    let find = |name: String| {
        all()
            .find(|part| part.0 == name)
            .unwrap_or_else(|| panic!("choose from {:?}", Vec::from_iter(all().map(|part| part.0))))
    };
    let wanted: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).map(find).collect();
    for (name, part) in if wanted.is_empty() { PARTS.iter().collect() } else { wanted } {
        println!("\n== {name}");
        part();
    }
}

//! A file for each importer.

#![no_main]

use std::sync::LazyLock;

use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = FOLDER.path().join("a.timer");
    std::fs::write(&file, bytes).unwrap();
    for importer in ["crontab", "crontab --system", "systemd", "kubernetes", "healthchecks"] {
        tickwatch::cli::main(["tickwatch", "import"].into_iter().chain(importer.split(' ')).chain(file.to_str()));
    }
});

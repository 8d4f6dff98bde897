//! A config file.

#![no_main]

use std::path::Path;

use tickwatch::config::Config;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // These would read the machine's own files.
    if !["include", "file:", "tls"].iter().any(|key| text.contains(key)) {
        drop(Config::parse(text, Path::new("tickwatch.yaml")).map_err(|error| error.to_string()));
    }
});

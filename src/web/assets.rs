//! The files that the pages load, built into the executable.

use std::sync::LazyLock;

pub const STYLE: &str = include_str!("../../assets/app.css");
pub const SCRIPT: &str = include_str!("../../assets/app.js");
pub const ICON: &str = include_str!("../../assets/icon.svg");

pub static HASH: LazyLock<u32> =
    LazyLock::new(|| xxhash_rust::xxh3::xxh3_64([STYLE, SCRIPT, ICON].concat().as_bytes()) as u32);

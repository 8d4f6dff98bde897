//! The tests that need only Rust. They are one program, so that it is linked once.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod commands;
mod config;
mod cron_cases;
mod cron_properties;
mod end_to_end;
mod engine_properties;
mod import;
mod ingest;
mod layers;
mod reference;
mod scenarios;
mod sim;
mod wrapper;

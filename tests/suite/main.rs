//! The tests that need only Rust. They are one program, so that it is linked once.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod actuator;
mod actuator_http;
mod actuator_replicas;
mod api;
mod boot;
mod channels;
mod commands;
mod config;
mod cron_cases;
mod cron_properties;
mod dashboards;
mod delivery;
mod demo;
mod deploy;
mod downtime;
mod end_to_end;
mod engine_properties;
mod faults;
mod follower;
mod formats;
mod fuzz;
mod history;
mod import;
mod ingest;
mod instances;
mod layers;
mod lifecycle;
mod log_formats;
mod log_hosts;
mod logs;
mod pages;
mod reference;
mod retiring;
mod routing;
mod scenarios;
mod sim;
mod status;
mod storage;
mod turn;
mod usual;
mod wrapper;
mod xxl_job;

//! The tests that need other programs. `tests/real/run` installs those, then runs these.

#[path = "../support/mod.rs"]
mod support;

mod agent;
mod alertmanager;
mod browser;
mod cron;
mod health;
mod mail;
mod moving;
mod postgres;
mod programs;
mod prometheus;
mod shop;
mod spring;
mod tls;
mod webdriver;
mod xxl_job;

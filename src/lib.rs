//! tickwatch watches scheduled jobs. `docs/architecture.md` maps these modules.

pub mod api;
pub mod cli;
pub mod clock;
pub mod config;
pub mod engine;
mod logging;
pub mod mask;
mod memory;
pub mod metrics;
pub mod model;
pub mod monitor;
pub mod notify;
pub mod outbound;
pub mod routing;
pub mod schedule;
pub mod secret;
pub mod server;
pub mod service;
pub mod sources;
pub mod store;
pub mod time;
pub mod turn;
pub mod views;
pub mod web;

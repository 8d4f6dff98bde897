//! Inventories and events as the JVM agent sends them, on a virtual clock and default settings.

mod deploys;
mod halted;
mod replicas;
mod stacks;
pub mod world;

//! The JVM agent in real applications. Each test ends by naming every alert that was ever raised.

mod deploy;
mod depot;
mod one_jvm;
mod replicas;
mod sharded;
mod starter;
mod watcher;

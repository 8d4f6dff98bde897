//! What the commands share.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::ValueEnum;

use crate::config::ConfigError;

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
}

/// Something that the user typed is wrong, which is exit status 2.
pub fn usage(message: impl std::fmt::Display) -> anyhow::Error {
    ConfigError::new(message.to_string()).into()
}

pub fn print(text: impl std::fmt::Display) -> anyhow::Result<ExitCode> {
    io::stdout().write_all(format!("{text}\n").as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

pub fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

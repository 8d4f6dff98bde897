//! The command line: one file for each command.

mod ack;
mod backup;
mod check;
mod client;
mod common;
mod copy;
mod demo;
mod import;
mod next;
mod pause;
mod remove;
mod rename;
mod replay;
mod run;
mod serve;
mod silence;
mod status;
mod table;
mod test_notify;

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use common::{Format, print, runtime, usage};

use crate::config::ConfigError;

/// Watches scheduled jobs, and says why a run was missed, slow or failing.
#[derive(Parser)]
#[command(name = "tickwatch", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the sidecar
    Serve(serve::Args),
    /// Run a command and report it
    Run(run::Args),
    /// Start a throwaway server with a made-up fleet in which things go wrong
    Demo(demo::Args),
    /// Validate a config file, and show each job's schedule and next fire times
    Check(check::Args),
    /// Show the fire times of a cron expression
    Next(next::Args),
    /// Run the engine over recorded events or logs, sending and storing nothing
    Replay(replay::Args),
    /// Print `jobs:` for existing crontabs, systemd timers, CronJobs or Healthchecks checks
    Import(import::Args),
    /// Show every job and open alert. Exits 1 if an alert is firing
    Status(status::StatusArgs),
    /// Show a job's latest runs
    Runs(status::RunsArgs),
    /// Show the open alerts
    Alerts(status::AlertsArgs),
    /// Keep matching alerts from being sent for a while
    Silence(Box<silence::Args>),
    /// Acknowledge an alert, which stops its reminders and escalation
    Ack(ack::Args),
    /// Stop watching a job until it is resumed
    Pause(pause::Args),
    /// Watch a paused job again
    Resume(pause::Args),
    /// Give a job another name, with its history
    Rename(rename::Args),
    /// Forget a job and its history
    Remove(remove::Args),
    /// Send a test message to one receiver
    TestNotify(test_notify::Args),
    /// Copy the SQLite database, while it is in use or not
    Backup(backup::Args),
    /// Move a whole installation between SQLite and PostgreSQL
    Copy(copy::Args),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print a JSON Schema of the config file, for editors
    Schema,
}

pub fn main(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> ExitCode {
    let outcome = match Cli::parse_from(arguments).command {
        Command::Serve(args) => serve::run(args),
        Command::Run(args) => run::run(args),
        Command::Demo(args) => demo::run(args),
        Command::Backup(args) => backup::run(args),
        Command::Copy(args) => copy::run(args),
        Command::Check(args) => check::run(args),
        Command::Next(args) => next::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Import(args) => import::run(args),
        Command::Silence(args) => silence::run(*args),
        Command::Ack(args) => ack::run(args),
        Command::Pause(args) => pause::run(args, "pause"),
        Command::Resume(args) => pause::run(args, "resume"),
        Command::Rename(args) => rename::run(args),
        Command::Remove(args) => remove::run(args),
        Command::Status(args) => status::status(args),
        Command::Runs(args) => status::runs(args),
        Command::Alerts(args) => status::alerts(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tickwatch", &mut script);
            print(String::from_utf8_lossy(&script))
        }
        Command::Schema => print(format_args!("{:#}", crate::config::schema::schema())),
        Command::TestNotify(args) => test_notify::run(args),
    };
    outcome.unwrap_or_else(|error| {
        // The reader of a pipe has seen enough.
        if error.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        let causes = error.chain().map(ToString::to_string);
        let message =
            causes.reduce(|outer, inner| if outer.contains(&inner) { outer } else { format!("{outer}: {inner}") });
        eprintln!("error: {}", message.unwrap_or_default());
        ExitCode::from(if error.is::<ConfigError>() { 2 } else { 1 })
    })
}

#[test]
fn every_command_is_well_formed() {
    Cli::command().debug_assert();
}

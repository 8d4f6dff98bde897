//! `tickwatch import`: prints `jobs:` for what another scheduler or monitor already has.

mod calendars;
mod columns;
mod crontab;
mod healthchecks;
mod importer;
mod inputs;
mod kubernetes;
mod names;
mod programs;
mod projects;
mod scalars;
mod shell;
mod systemd;
mod templates;
mod unit_files;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Subcommand;
use importer::Importer;

use crate::schedule::Zone;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    source: Source,
    /// The scheduler's zone, for jobs that name none
    #[arg(short = 'z', long, value_name = "ZONE", global = true)]
    timezone: Option<Zone>,
    /// Put this before each name, to keep several imports apart
    #[arg(long, value_name = "TEXT", global = true)]
    prefix: Option<String>,
}

#[derive(Subcommand)]
enum Source {
    /// User and system crontabs
    Crontab {
        #[command(flatten)]
        owner: crontab::Owner,
        #[command(flatten)]
        from: Paths,
    },
    /// Timer units with their drop-ins, or the output of `systemctl cat`
    Systemd(Paths),
    /// CronJob manifests, OpenShift templates, or the output of `kubectl get cronjobs -o yaml`
    Kubernetes(Paths),
    /// The list of checks from the Healthchecks management API
    Healthchecks(Paths),
}

impl Source {
    fn input(&self) -> &'static str {
        match self {
            Self::Crontab { .. } => "a crontab with an entry that can be watched",
            Self::Systemd(_) => "a timer unit that repeats",
            Self::Kubernetes(_) => "a manifest with a CronJob",
            Self::Healthchecks(_) => "the list of a project that has checks",
        }
    }
}

#[derive(clap::Args)]
struct Paths {
    /// Files or folders, or `-` for standard input
    #[arg(default_value = "-", value_name = "PATH")]
    paths: Vec<PathBuf>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut importer = Importer::new(args.timezone, names::prefix(args.prefix.as_deref().unwrap_or_default()));
    match &args.source {
        Source::Crontab { owner, from } => crontab::import(&from.paths, owner, &mut importer),
        Source::Systemd(from) => systemd::import(&from.paths, &mut importer),
        Source::Kubernetes(from) => kubernetes::import(&from.paths, &mut importer),
        Source::Healthchecks(from) => healthchecks::import(&from.paths, &mut importer),
    }
    io::stderr().write_all(importer.report().as_bytes())?;
    // An empty list would pass for a config, and nothing would be watched.
    if importer.is_empty() {
        if !importer.has_unread_input() {
            writeln!(io::stderr(), "no jobs were found, so nothing is printed: give {}", args.source.input())?;
        }
        return Ok(ExitCode::from(2));
    }
    io::stdout().write_all(importer.yaml()?.as_bytes())?;
    Ok(ExitCode::from(if importer.has_unread_input() { 2 } else { 0 }))
}
